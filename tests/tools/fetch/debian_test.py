import json

import pytest

from tools.fetch import cache, debian


def test_libraries_are_picked_from_a_simulated_installation():
    simulation = (
        "Inst libc6 (2.42-1 Debian:unstable [amd64])\n"
        "Conf libc6 (2.42-1 Debian:unstable [amd64])\n"
        "Inst mount (2.41-1 Debian:unstable [amd64])\n"
        "Inst zlib1g (1:1.3-1 Debian:unstable [amd64])\n"
    )
    assert debian.libraries(simulation) == ["libc6", "zlib1g"]


@pytest.mark.parametrize(
    "archive, version, refusal",
    [
        (None, "1-1", "toy comes from Debian"),
        ("mirror", "1-1", "its SHA-256"),
        ("mirror", "2-1", "Run tools/update_locks toy"),
    ],
)
def test_only_locked_packages_are_unpacked(
    tmp_path, monkeypatch, archive, version, refusal
):
    locked = {"name": "libtoy", "version": "1-1", "sha256": "0" * 64}
    lock, deb = tmp_path / "toy/lock.json", tmp_path / "toy.deb"
    lock.parent.mkdir()
    lock.write_text(json.dumps([locked]))
    deb.write_text("other bytes")
    monkeypatch.setenv("JAXFORGE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(debian, "mirror", lambda: archive)
    offered = {deb: locked | {"version": version}}
    monkeypatch.setattr(debian, "download", lambda *_: offered)
    with pytest.raises(cache.FetchError, match=refusal):
        debian.unpacked(lock)
