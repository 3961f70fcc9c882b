"""Fetches from mirrors that the tests serve themselves, sound and damaged."""

import functools
import http.server
import os
import threading

import pytest

from tests.tools.fetch import mirror
from tools.fetch import cache, conda_installer, debian, pypi, rule_sets


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A folder that conda and pip both take as their only source."""
    folder = tmp_path / "mirror"
    folder.mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv(
            "CONDA_CHANNEL_ALIAS", f"http://127.0.0.1:{server.server_port}"
        )
        monkeypatch.setenv("JAXFORGE_CACHE", str(tmp_path / "my cache"))
        monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
        monkeypatch.setenv("PIP_NO_INDEX", "1")
        monkeypatch.setenv("PIP_FIND_LINKS", folder.as_uri())
        yield folder
        server.shutdown()


@pytest.fixture
def prefix(tmp_path):
    (tmp_path / "my prefix").mkdir()
    return tmp_path / "my prefix"


def test_conda_packages_come_from_the_users_mirror(served, prefix, capsys):
    lock = [mirror.conda_package(served, name, name.upper()) for name in ("one", "two")]
    conda_installer.install("tools", lock, prefix)
    assert (prefix / "share/two.txt").read_text() == "TWO"
    assert "tools: 100%" in capsys.readouterr().err


def test_a_conda_package_with_other_bytes_is_refused_by_name(served, prefix):
    lock = [mirror.conda_package(served, name, "locked") for name in ("one", "two")]
    mirror.conda_package(served, "two", "swapped")
    with pytest.raises(cache.FetchError, match="refusing two-1-0.tar.bz2: its SHA-256"):
        conda_installer.install("tools", lock, prefix)
    assert not (prefix / "share").exists()


def test_a_missing_conda_package_is_named(served, prefix):
    lock = [mirror.conda_package(served, "one", "") | {"file": "gone-1-0.conda"}]
    with pytest.raises(cache.FetchError, match="gone-1-0.conda"):
        conda_installer.install("tools", lock, prefix)


def test_a_wheel_is_unpacked_and_then_needs_no_mirror(served):
    lock = [
        mirror.wheel(served, "tool", {"tool.py": b"", "tool-1.data/scripts/run": b""})
    ]
    (folder,) = pypi.unpacked(lock, "3.12")
    assert (folder / "site/tool.py").exists() and os.access(folder / "bin/run", os.X_OK)
    (served / lock[0]["file"]).unlink()
    assert pypi.unpacked(lock, "3.12") == [folder]


def test_a_wheel_with_other_bytes_is_refused_by_name_and_the_next_run_works(served):
    lock = [mirror.wheel(served, "tool", {"tool.py": b"locked"})]
    mirror.wheel(served, "tool", {"tool.py": b"swapped"})
    with pytest.raises(
        cache.FetchError, match=r"(?s)tool-1-py3-none-any.whl.*DO NOT MATCH"
    ):
        pypi.unpacked(lock, "3.12")
    mirror.wheel(served, "tool", {"tool.py": b"locked"})
    assert (pypi.unpacked(lock, "3.12")[0] / "site/tool.py").read_text() == "locked"


def test_a_damaged_file_in_the_cache_is_downloaded_again(served):
    lock = [mirror.wheel(served, "tool", {"tool.py": b""})]
    pypi.download(lock, "3.12")[0].write_text("damaged")
    assert cache.sha256(pypi.download(lock, "3.12")[0]) == lock[0]["sha256"]


@pytest.mark.parametrize(
    "version, refusal",
    [
        ("1.2-3", "its SHA-256"),
        ("1.2-4", None),
        ("1.3-1", "the lock has version 1.2-3"),
    ],
)
def test_debian_may_offer_only_a_later_revision(tmp_path, capsys, version, refusal):
    deb = tmp_path / "rules.deb"
    deb.write_text("other bytes")
    locked = {"name": "rules", "version": "1.2-3", "sha256": "0" * 64}
    if refusal:
        with pytest.raises(cache.FetchError, match=f"refusing rules.deb: {refusal}"):
            debian.check(deb, locked | {"version": version}, locked)
    else:
        debian.check(deb, locked | {"version": version}, locked)
        assert "signed revision of 1.2-3" in capsys.readouterr().err


@pytest.mark.parametrize(
    "choice, on_machine, expected",
    [
        ("", "archive", "archive"),
        ("", None, None),
        ("registry", "archive", None),
        ("debian", "archive", "archive"),
    ],
)
def test_the_route_of_the_rule_sets(monkeypatch, choice, on_machine, expected):
    monkeypatch.setenv("JAXFORGE_RULE_SETS", choice)
    monkeypatch.setattr(debian, "mirror", lambda: on_machine)
    assert rule_sets.choose_archive() == expected


@pytest.mark.parametrize(
    "choice, message", [("debian", "needs apt-get"), ("bcr", "'bcr'")]
)
def test_an_impossible_route_is_refused(monkeypatch, choice, message):
    monkeypatch.setenv("JAXFORGE_RULE_SETS", choice)
    monkeypatch.setattr(debian, "mirror", lambda: None)
    with pytest.raises(cache.FetchError, match=message):
        rule_sets.choose_archive()
