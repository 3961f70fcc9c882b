"""Takes the cache's path out of a copy of a conda prefix.

Installing a conda package writes the prefix's path into some of its files. As inputs of
an action, those would give each user other keys in a shared cache.
"""

import json
import re
import shutil
from pathlib import Path

# No path leads through this one, and it is shorter than that of any cache entry.
_NOWHERE = b"/dev/null"


def _without(prefix: bytes, contents: bytes, *, is_binary: bool) -> bytes:
    if not is_binary:
        return contents.replace(prefix, _NOWHERE)
    # Each C string keeps its length, or all that follows it would move.
    return re.sub(
        re.escape(prefix) + rb"[^\0]*",
        lambda old: old[0].replace(prefix, _NOWHERE).ljust(len(old[0]), b"\0"),
        contents,
    )


def forget_prefix(prefix: Path, copy: Path) -> None:
    """Rewrites the files of `copy` that name `prefix`, the same way for any prefix."""
    for record in (prefix / "conda-meta").glob("*.json"):
        for entry in json.loads(record.read_text())["paths_data"]["paths"]:
            original, file = prefix / entry["_path"], copy / entry["_path"]
            if "prefix_placeholder" not in entry or original.is_symlink():
                continue
            is_binary = entry.get("file_mode") == "binary"
            # The copy may share its bytes with the cache, so it is replaced.
            file.unlink()
            file.write_bytes(
                _without(bytes(prefix), original.read_bytes(), is_binary=is_binary)
            )
            shutil.copymode(original, file)
