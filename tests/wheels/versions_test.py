import datetime
import shutil
import subprocess

import pytest
from packaging import version as packaging

from tests import checkout
from tools.build_files import version_files
from wheels import archive, errors, provenance, reproduce, stamping, versions

BASE = versions.Version("0.4.27.3")
COMMIT = provenance.Commit(
    "ab" * 20, datetime.datetime(2026, 1, 2, tzinfo=datetime.UTC)
)
KINDS = [
    (
        stamping.Kind(dev=True),
        "0.4.27.3.dev0+forge.gababababab",
        "0.4.27.3.dev0+gababababab",
    ),
    (stamping.Kind(nightly=True), "0.4.27.3.dev20260102+forge", "0.4.27.3.dev20260102"),
    (stamping.Kind(candidate=1), "0.4.27.3rc1+forge", "0.4.27.3rc1"),
    (stamping.Kind(), "0.4.27.3+forge", "0.4.27.3"),
]


@pytest.mark.parametrize("kind, in_wheel, in_module", KINDS)
def test_each_kind_has_a_normalised_version(kind, in_wheel, in_module):
    version = kind.apply(BASE, COMMIT)
    assert (str(version), version.in_module) == (in_wheel, in_module)
    assert str(packaging.Version(in_wheel)) == in_wheel
    assert versions.Version.parse(in_wheel) == version


def test_the_kinds_sort_towards_the_release():
    texts = ["0.4.27.2+forge", *(in_wheel for _, in_wheel, _ in KINDS)]
    assert sorted(texts, key=packaging.Version) == texts


def test_a_nightly_needs_a_commit():
    with pytest.raises(errors.ReleaseError, match="neither a git checkout"):
        stamping.Kind(nightly=True).apply(BASE, None)


def test_one_source_sets_every_copy(tmp_path):
    names = [
        "MODULE.bazel",
        "jax/version.py",
        "jaxlib/version.py",
        "wheels/version.bzl",
    ]
    source = checkout.copy(tmp_path, *names) / "wheels/version.bzl"
    assert not version_files.changes(tmp_path)
    source.write_text('JAX_VERSION = "0.4.27.91"\nJAXLIB_VERSION = "0.4.27.90"\n')
    module, jax, jaxlib = version_files.changes(tmp_path).values()
    assert 'name = "jax",\n    version = "0.4.27.91",' in module and '"1.8.5"' in module
    assert "(0, 4, 27, 91)" in jax and 'jaxlib_version = "0.4.27.90"' in jax
    assert '__version__ = "0.4.27.90"' in jaxlib


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_the_commit_comes_from_git_or_an_archive(tmp_path):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        command = ["git", *identity, *arguments]
        return subprocess.check_output(command, cwd=tmp_path, text=True).strip()

    git("init", "-q")
    assert provenance.find(tmp_path) is None
    checkout.write(tmp_path, {"file": "", "unpacked/other": ""})
    git("add", "file")
    git("commit", "-qm", "First")
    assert str(provenance.find(tmp_path)) == git("rev-parse", "HEAD")
    (tmp_path / "file").write_text("changed")
    modified = provenance.find(tmp_path)
    assert str(modified).endswith("-dirty")

    archive_file = tmp_path / "unpacked" / provenance.ARCHIVE_FILE
    archive_file.write_text("node: $Format:%H$\nnode-date: $Format:%cI$\n")
    assert provenance.find(archive_file.parent) is None
    archive_file.write_text(modified.archive_text(), newline="\r\n")
    assert provenance.find(archive_file.parent) == modified


def test_a_difference_between_two_releases_is_named(tmp_path):
    for side, text in (("a", b"1"), ("b", b"2")):
        checkout.write(tmp_path / side, {"same": "", f"only_{side}": ""})
        archive.write(
            tmp_path / side / "p-1-py3-none-any.whl", {"p.py": text, "q.py": b""}
        )
    assert list(reproduce.differences(tmp_path / "a", tmp_path / "b")) == [
        "only_a is in only one of the releases",
        "only_b is in only one of the releases",
        "p-1-py3-none-any.whl differs p-1.dist-info/RECORD p.py",
    ]
