"""The version of each kind of release, and the modules that state it."""

import dataclasses
import json
import re

from wheels import errors


@dataclasses.dataclass(frozen=True)
class Version:
    """`0.4.27.1` + `.dev0` + `+forge` + `.g1a2b3c4`, in its parts."""

    base: str
    suffix: str = ""
    local: str = "forge"
    revision: str = ""

    @classmethod
    def parse(cls, text: str) -> "Version":
        parts = re.fullmatch(
            r"(\d+(?:\.\d+)*)(rc\d+|\.dev\d+)?\+(\w+)(?:\.(\w+))?", text
        )
        if parts is None:
            raise errors.ReleaseError(f"{text} is not the version of one of our wheels")
        return cls(*parts.groups(""))

    def __str__(self) -> str:
        """As wheel names and metadata have it."""
        revision = self.revision and f".{self.revision}"
        return f"{self.base}{self.suffix}+{self.local}{revision}"

    @property
    def in_module(self) -> str:
        """As `__version__` has it."""
        return f"{self.base}{self.suffix}{self.revision and f'+{self.revision}'}"


def assign(text: str, **values: str | tuple[int, ...]) -> str:
    """Gives new values to one-line assignments in Python or Starlark source."""
    for name, value in values.items():
        literal = json.dumps(value) if isinstance(value, str) else repr(value)
        line = re.search(rf'^ *{name} = (".*"|\(.*\))', text, re.MULTILINE)
        if line is None:
            raise errors.ReleaseError(f"no line assigns {name}")
        text = text[: line.start(1)] + literal + text[line.end(1) :]
    return text


def jax_module(text: str, jax: Version, jaxlib: Version, commit: str = "") -> str:
    """jax/version.py with these values."""
    return assign(
        text,
        __version__=jax.in_module,
        __version_info__=tuple(map(int, jax.base.split("."))),
        jaxlib_version=jaxlib.in_module,
        commit=commit,
    )


def jaxlib_module(text: str, jaxlib: Version, commit: str = "") -> str:
    """jaxlib/version.py with these values."""
    return assign(text, __version__=jaxlib.in_module, commit=commit)
