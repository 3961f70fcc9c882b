"""The C++ half of the example."""

def target() -> object:
    """A PyCapsule that holds the function."""
