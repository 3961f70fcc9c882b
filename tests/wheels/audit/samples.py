"""Small wheels that pass the audit until a test changes them."""

from wheels import archive

PURE = "py3-none-any"


def members(project, tag):
    python, abi, platforms = tag.split("-")
    tags = "".join(f"Tag: {python}-{abi}-{one}\n" for one in platforms.split("."))
    purity = "true" if tag == PURE else "false"
    info = f"{project}-1.0.dist-info"
    return {
        f"{project}/__init__.py": b"",
        f"{project}/py.typed": b"",
        f"{info}/METADATA": f"Name: {project}\n".encode(),
        f"{info}/WHEEL": f"Root-Is-Purelib: {purity}\n{tags}".encode(),
        f"{info}/licenses/LICENSE": b"Terms",
        f"{info}/sboms/{project}.cdx.json": b"{}",
    }


def wheel(folder, changes, project="jax", tag=PURE):
    """`changes` adds members, or with None removes them."""
    changed = members(project, tag) | changes
    path = folder / f"{project}-1.0-{tag}.whl"
    archive.write(path, {name: v for name, v in changed.items() if v is not None})
    return path
