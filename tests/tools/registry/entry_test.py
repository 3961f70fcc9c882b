import base64
import hashlib
import json
import tarfile

import pytest

from tests.wheels.pep517 import trees
from tools.registry import entry

URL = "https://files.example.invalid/jax/sources%20one.tar.gz"


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("BUILD_WORKSPACE_DIRECTORY", str(trees.make(tmp_path / "tree")))
    monkeypatch.setenv("BUILD_WORKING_DIRECTORY", str(tmp_path))
    return tmp_path


def run(*more):
    entry.main(["--registry", "a registry", "--url", URL, *more])


def read(home, name):
    return json.loads((home / "a registry/modules/jax" / name).read_text())


def set_version(home, version):
    (home / "tree/MODULE.bazel").write_text(f'module(name="jax", version="{version}")')


def snapshot(home):
    return {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}


def test_entry_describes_its_archive(home):
    run()
    archive, source = home / "dist/sources one.tar.gz", read(home, "1.9/source.json")
    algorithm, digest = source["integrity"].split("-")
    assert (
        base64.b64decode(digest)
        == hashlib.new(algorithm, archive.read_bytes()).digest()
    )
    assert source["url"] == URL
    folder = home / "a registry/modules/jax/1.9"
    with tarfile.open(archive) as tar:
        packed = tar.extractfile(f"{source['strip_prefix']}/MODULE.bazel").read()
    assert packed == (folder / "MODULE.bazel").read_bytes()
    assert "@jax//jax" in (folder / "presubmit.yml").read_text()
    assert read(home, "metadata.json") == {
        "maintainers": [],
        "repository": ["https://files.example.invalid/jax"],
        "versions": ["1.9"],
        "yanked_versions": {},
    }


def test_other_versions_and_their_metadata_are_kept(home):
    run("--homepage=page", "--maintainer", 'name=a "b"', "github_user_id=7")
    first, before = read(home, "1.9/source.json"), read(home, "metadata.json")
    assert before["maintainers"] == [{"name": 'a "b"', "github_user_id": 7}]
    assert before["homepage"] == "page"
    before["yanked_versions"] = {"1.9": "broken"}
    (home / "a registry/modules/jax/metadata.json").write_text(json.dumps(before))
    for version in ("1.10", "1.10-rc.1", "1.2"):
        set_version(home, version)
        run()
    versions = ["1.2", "1.9", "1.10-rc.1", "1.10"]
    assert read(home, "metadata.json") == before | {"versions": versions}
    assert read(home, "1.9/source.json") == first


def test_a_version_can_be_repeated_and_not_changed(home):
    run()
    before = snapshot(home)
    run()
    assert snapshot(home) == before
    (home / "tree/jax/new.py").touch()
    before = snapshot(home)
    with pytest.raises(SystemExit, match="already, with other sources"):
        run()
    assert snapshot(home) == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--url=https://me:secret@example.invalid/a.tar.gz"], "no credentials"),
        (["--url=https://example.invalid/a.tar.gz?token=secret"], "no credentials"),
        (["--url=https://example.invalid/a.zip"], "of a .tar.gz"),
        (["--url=file:///a b.tar.gz"], "%20"),
        (["--url=a.tar.gz"], "https, http or file"),
        (["--url=https://[/a.tar.gz"], "not a URL"),
        (["--maintainer", "nick=a"], "Keys: name"),
        (["--maintainer", "github_user_id=a"], "is a number"),
    ],
)
def test_bad_arguments_write_nothing(home, arguments, message):
    with pytest.raises(SystemExit, match=message) as refusal:
        run(*arguments)
    assert "secret" not in str(refusal.value)
    assert [path.name for path in home.iterdir()] == ["tree"]


@pytest.mark.parametrize("text", ["{", "[]", '{"versions": "1"}'])
def test_damaged_metadata_is_refused_by_name(home, text):
    run()
    (home / "a registry/modules/jax/metadata.json").write_text(text)
    with pytest.raises(SystemExit, match="metadata.json"):
        run()


def test_version_cannot_name_another_folder(home):
    set_version(home, "../../x")
    with pytest.raises(SystemExit, match="plain strings"):
        run()
