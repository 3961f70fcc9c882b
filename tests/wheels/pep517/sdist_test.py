import datetime
import email
import io
import os
import shutil
import tarfile

import pytest

from tests import checkout
from tests.wheels.pep517 import trees
from wheels.pep517 import backend

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")
TOP = "jax-1.9+forge"
LITTER = dict.fromkeys(
    ["user.bazelrc", "env/lib.py", "dist/a.whl", "jax/__pycache__/a.pyc", "jax/a.so"],
    "",
)


@pytest.fixture
def build(tmp_path, monkeypatch):
    def build(root):
        monkeypatch.chdir(root)
        name = backend.build_sdist(str(tmp_path / "out"))
        assert name == f"{TOP}.tar.gz"
        return (tmp_path / "out" / name).read_bytes()

    return build


def stamp(text):
    node, date = text.decode().split()[1::2]
    return node, datetime.datetime.fromisoformat(date)


def opened(content):
    return tarfile.open(fileobj=io.BytesIO(content))


@pytest.mark.parametrize("git", [False, pytest.param(True, marks=needs_git)])
def test_holds_the_sources_alone(tmp_path, build, git):
    root = trees.make(tmp_path / "a tree")
    if git:
        trees.commit(root)
    checkout.write(root, LITTER)
    (root / "bazel-out").symlink_to(tmp_path)
    modes = {m.name.removeprefix(f"{TOP}/"): m.mode for m in opened(build(root))}
    expected = dict.fromkeys([*trees.FILES, "PKG-INFO"], 0o644)
    assert modes == expected | {"tools/bazel": 0o755}


def test_bytes_ignore_place_time_and_umask(tmp_path, build, monkeypatch):
    first = build(trees.make(tmp_path / "first"))
    second = trees.make(tmp_path / "second")
    for name in trees.FILES:
        os.utime(second / name, (5, 5))
        (second / name).chmod((second / name).stat().st_mode & 0o700)
    monkeypatch.setattr("time.time", lambda: 1e9)
    assert build(second) == first


@needs_git
def test_commit_is_recorded_as_git_archive_does_and_survives_repacking(tmp_path, build):
    root = trees.make(tmp_path / "tree")
    trees.commit(root)
    content = build(root)
    ours = opened(content).extractfile(f"{TOP}/.git_archival.txt").read()
    exported = opened(trees.git(root, "archive", "HEAD"))
    theirs = exported.extractfile(".git_archival.txt").read()
    assert stamp(ours) == stamp(theirs)
    assert ours.startswith(b"node: " + trees.git(root, "rev-parse", "HEAD"))

    # Unpacked inside another repository, whose commit is not ours.
    outer = trees.make(tmp_path / "outer")
    (outer / "other").touch()
    trees.commit(outer)
    opened(content).extractall(outer, filter="data")
    assert build(outer / TOP) == content

    (root / "MODULE.bazel").write_text("# changed")
    changed = opened(build(root)).extractfile(f"{TOP}/.git_archival.txt").read()
    assert stamp(changed)[0] == stamp(ours)[0] + "-dirty"


def test_requirements_are_left_to_the_build(tmp_path, build):
    content = build(trees.make(tmp_path / "tree"))
    info = email.message_from_binary_file(
        opened(content).extractfile(f"{TOP}/PKG-INFO")
    )
    assert (info["Name"], info["Version"]) == ("jax", "1.9+forge")
    assert "Requires-Dist" in info.get_all("Dynamic")


def test_link_is_refused(tmp_path, build):
    root = trees.make(tmp_path / "tree")
    (root / "jax/link").symlink_to(root / "MODULE.bazel")
    with pytest.raises(SystemExit, match="cannot hold the link jax/link"):
        build(root)
