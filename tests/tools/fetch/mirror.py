"""Tiny conda packages and wheels, for mirrors that the tests make in a folder."""

import hashlib
import io
import json
import tarfile

from wheels import archive


def conda_package(channel, name, text):
    """Adds a package that installs `share/NAME.txt`, and returns its lock entry."""
    content = text.encode()
    path = {"_path": f"share/{name}.txt", "path_type": "hardlink"}
    path |= {
        "sha256": hashlib.sha256(content).hexdigest(),
        "size_in_bytes": len(content),
    }
    index = {
        "name": name,
        "version": "1",
        "build": "0",
        "build_number": 0,
        "depends": [],
    }
    members = {
        "info/index.json": json.dumps(index).encode(),
        "info/paths.json": json.dumps({"paths": [path], "paths_version": 1}).encode(),
        path["_path"]: content,
    }
    file = channel / "conda-forge/linux-64" / f"{name}-1-0.tar.bz2"
    file.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(file, "w:bz2") as package:
        for member, data in members.items():
            info = tarfile.TarInfo(member)
            info.size = len(data)
            package.addfile(info, io.BytesIO(data))
    return {
        "name": name,
        "version": "1",
        "build": "0",
        "subdir": "linux-64",
    } | _identity(file)


def wheel(folder, name, members):
    """Adds a pure wheel, and returns its lock entry."""
    info = f"{name}-1.dist-info"
    file = folder / f"{name}-1-py3-none-any.whl"
    metadata = {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n".encode(),
        f"{info}/WHEEL": b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    archive.write(file, members | metadata)
    return {"name": name, "version": "1", "deps": []} | _identity(file)


def _identity(file):
    data = file.read_bytes()
    return {
        "file": file.name,
        "sha256": hashlib.sha256(data).hexdigest(),
        "size": len(data),
    }
