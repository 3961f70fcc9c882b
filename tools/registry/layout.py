"""The files that describe one version of a module in a Bazel registry."""

import ast
import base64
import dataclasses
import hashlib
import json
import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

# The central registry builds these targets from an empty module that depends on ours.
_PRESUBMIT = """\
tasks:
  public_targets:
    name: Build jax as a dependency
    platform: ubuntu2204
    bazel: 7.x
    build_targets:
      - "@jax//jax"
"""


class RegistryError(Exception):
    """The entry cannot be written. The message is meant for the user."""


@dataclasses.dataclass(frozen=True)
class Entry:
    """A version of the module. An absent homepage or maintainers keep the registry's."""

    module_file: bytes
    url: str
    archive: bytes
    strip_prefix: str
    homepage: str | None = None
    maintainers: Sequence[Mapping[str, str | int]] = ()


def identity(module_file: bytes) -> tuple[str, str]:
    """The name and the version that a MODULE.bazel declares. Nothing is executed."""
    for statement in ast.parse(module_file).body:
        match statement:
            case ast.Expr(ast.Call(func=ast.Name(id="module"), keywords=keywords)):
                given = {k.arg: getattr(k.value, "value", "") for k in keywords}
                name, version = (str(given.get(key, "")) for key in ("name", "version"))
                if all(re.fullmatch(r"\w[\w.+-]*", text) for text in (name, version)):
                    return name, version
    raise RegistryError("MODULE.bazel must give its name and version as plain strings")


def _order(version: str) -> tuple[object, ...]:
    """Bazel's order: numbers by value, and a pre-release before its release."""

    def parts(text: str) -> list[tuple[int, int, str]]:
        return [
            (0, int(p), "") if p.isdecimal() else (1, 0, p) for p in text.split(".")
        ]

    release, _, prerelease = version.partition("+")[0].partition("-")
    return parts(release), not prerelease, parts(prerelease)


def _read(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    try:
        value = json.loads(path.read_bytes())
    except ValueError as error:
        raise RegistryError(f"{path} is not JSON: {error}") from None
    if not isinstance(value, dict):
        raise RegistryError(f"{path} must hold a JSON object")
    return value


def _json(value: Mapping[str, Any]) -> bytes:
    return (json.dumps(value, indent=4, ensure_ascii=False) + "\n").encode()


def _metadata(path: Path, entry: Entry, version: str) -> dict[str, Any]:
    empty = {"maintainers": [], "repository": [], "versions": [], "yanked_versions": {}}
    metadata: dict[str, Any] = empty | _read(path)
    for key in ("repository", "versions"):
        value = metadata[key]
        if not isinstance(value, list) or not all(isinstance(v, str) for v in value):
            raise RegistryError(f"{path}: `{key}` must be a list of strings")
    if entry.homepage:
        metadata["homepage"] = entry.homepage
    if entry.maintainers:
        metadata["maintainers"] = list(entry.maintainers)
    # `repository` lists the places that source archives may come from.
    if not any(
        entry.url.startswith(p.rstrip("/") + "/") for p in metadata["repository"]
    ):
        metadata["repository"].append(entry.url.rpartition("/")[0])
    metadata["versions"] = sorted({*metadata["versions"], version}, key=_order)
    return dict(sorted(metadata.items()))


def files(registry: Path, entry: Entry) -> dict[Path, bytes]:
    """What to write, with metadata.json last. Refuses to change a version's sources."""
    name, version = identity(entry.module_file)
    module = registry / "modules" / name
    digest = base64.b64encode(hashlib.sha256(entry.archive).digest()).decode()
    source = {
        "integrity": f"sha256-{digest}",
        "strip_prefix": entry.strip_prefix,
        "url": entry.url,
    }
    earlier = _read(module / version / "source.json")
    if earlier and earlier.get("integrity") != source["integrity"]:
        raise RegistryError(
            f"{name} {version} is in {registry} already, with other sources. Raise the "
            f"version, or delete {module / version} if nobody has used it."
        )
    metadata = module / "metadata.json"
    return {
        module / version / "MODULE.bazel": entry.module_file,
        module / version / "presubmit.yml": _PRESUBMIT.encode(),
        module / version / "source.json": _json(source),
        metadata: _json(_metadata(metadata, entry, version)),
    }


def write(contents: Mapping[Path, bytes]) -> None:
    """Writes each file whole or not at all, in order."""
    for path, content in contents.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            staged = Path(scratch, path.name)
            staged.write_bytes(content)
            staged.replace(path)
