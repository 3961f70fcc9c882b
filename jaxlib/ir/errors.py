"""The error that building, verifying or interpreting a malformed program raises."""


class IrError(ValueError):
    """A program breaks a rule of the IR."""


def op_error(name: str, location: str | None, problem: object) -> IrError:
    """Returns an error that says which op has `problem`, and where the op came from."""
    where = f" at {location}" if location else ""
    return IrError(f"{name}{where}: {problem}")
