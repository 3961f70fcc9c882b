"""Finds the running line of the user's program, cheaply enough for every equation."""

import os
import sys
import types

# The code object and bytecode offset. Turning them into a line number waits for an
# error.
SourceInfo = tuple[types.CodeType, int] | None

_OUR_FOLDER = os.path.dirname(__file__) + os.sep


def current() -> SourceInfo:
    """The innermost frame on the stack that is not jax's own."""
    frame = sys._getframe(1)
    while frame is not None:
        code = frame.f_code
        if not code.co_filename.startswith(_OUR_FOLDER):
            return code, frame.f_lasti
        frame = frame.f_back
    return None


def summarize(source_info: SourceInfo) -> str:
    """`file:line (function)`."""
    if source_info is None:
        return "an unknown line"
    code, offset = source_info
    lines = (line for start, end, line in code.co_lines() if start <= offset < end)
    return f"{code.co_filename}:{next(lines, code.co_firstlineno)} ({code.co_qualname})"
