import json

from tools.fetch import cache, relocation


def relocated(prefix):
    """Installs a toy package as conda would, and returns the files of its copy."""
    path = bytes(prefix)
    files = {
        "binary": b"\x7fELF"
        + (path + b"/a:" + path + b"/b").ljust(999, b"\0")
        + b"end",
        "text": b"root = '" + path + b"/lib'\n",
    }
    (prefix / "conda-meta").mkdir(parents=True)
    for name, contents in files.items():
        (prefix / name).write_bytes(contents)
    (prefix / "binary").chmod(0o755)
    paths = [{"_path": n, "file_mode": n, "prefix_placeholder": "/x"} for n in files]
    record = {"paths_data": {"paths": [*paths, {"_path": "plain"}]}}
    (prefix / "conda-meta/toy.json").write_text(json.dumps(record))

    copy = prefix.with_name(prefix.name + "-copy")
    cache.link_tree(prefix, copy)
    relocation.forget_prefix(prefix, copy)
    assert {name: (prefix / name).read_bytes() for name in files} == files
    assert (copy / "binary").stat().st_mode & 0o777 == 0o755
    return {name: (copy / name).read_bytes() for name in files}


def test_copies_from_any_two_caches_are_equal(tmp_path):
    expected = {
        "binary": b"\x7fELF" + b"/dev/null/a:/dev/null/b".ljust(999, b"\0") + b"end",
        "text": b"root = '/dev/null/lib'\n",
    }
    assert relocated(tmp_path / "a") == expected
    assert relocated(tmp_path / "a longer (c++) name") == expected
