"""The compiler's exception."""


class CompileError(Exception):
    """A valid module that cannot be compiled, or not with the given options."""
