"""The action of the `wheel` rule. See wheel.bzl."""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

from wheels import archive, errors, manylinux, metadata


def build(request: dict[str, Any], folder: Path, patchelf: Path) -> None:
    name, version, python = request["name"], request["version"], request["python"]
    members = {
        member: Path(path).read_bytes() for member, path in request["members"].items()
    }
    if python is None and (binaries := [m for m in members if m.endswith(".so")]):
        raise errors.ReleaseError(f"the pure wheel {name} holds {', '.join(binaries)}")
    info = f"{name}-{version}.dist-info"
    members[f"{info}/licenses/LICENSE"] = Path(request["license"]).read_bytes()
    members[f"{info}/WHEEL"] = metadata.wheel(python)
    members[f"{info}/METADATA"] = metadata.core(
        name,
        version,
        request["summary"],
        request["requires"],
        request["pythons"],
        Path(request["readme"]).read_text(encoding="utf-8"),
    )
    file = f"{name}-{version}-{metadata.tag(python)}.whl"
    if python is None:
        archive.write(folder / file, members)
        return
    with tempfile.TemporaryDirectory() as scratch:
        archive.write(Path(scratch, file), members)
        manylinux.tag(Path(scratch, file), folder, patchelf)


def main() -> None:
    request, folder, patchelf = map(Path, sys.argv[1:])
    try:
        build(json.loads(request.read_bytes()), folder, patchelf)
    except errors.ReleaseError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
