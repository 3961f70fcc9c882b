"""The audits that need no binary."""

import random
import re
import zipfile

import pytest

from tests.wheels.audit import samples
from wheels import archive, errors
from wheels.audit import run

INFO = "jax-1.0.dist-info/"


def refused(wheel, text):
    with pytest.raises(errors.ReleaseError, match=re.escape(text)) as caught:
        run.audit(wheel)
    assert wheel.name in str(caught.value)
    return str(caught.value)


def test_a_good_wheel_passes(tmp_path):
    passed = run.audit(samples.wheel(tmp_path, {}))
    assert passed == ["size", "record", "contents", "tags"]


@pytest.mark.parametrize(
    "changes, text",
    [
        ({"jax/py.typed": None}, "jax/py.typed is missing"),
        ({"jax/__init__.py": None}, "holds no package"),
        ({INFO + "licenses/LICENSE": None}, "LICENSE is missing"),
        ({INFO + "licenses/LICENSE": b""}, "LICENSE is missing or empty"),
        ({INFO + "sboms/jax.cdx.json": None}, "sboms/*.cdx.json is missing"),
        ({INFO + "WHEEL": b"Tag: py2-none-any\n"}, "WHEEL has ['py2-none-any']"),
        ({"../outside.txt": b""}, "../outside.txt would be installed outside"),
        ({"jax/native.so": b"text"}, "jax/native.so is not a shared object"),
        ({"jax/cut": b"\x7fELF\x02\x01"}, "jax/cut is not a shared object"),
    ],
)
def test_faulty_contents(tmp_path, changes, text):
    refused(samples.wheel(tmp_path, changes), text)


@pytest.mark.parametrize(
    "changes, text",
    [
        ({"jax/data": b"tow"}, "jax/data differs"),
        ({"jax/data": None}, "jax/data is in RECORD, but not in the wheel"),
        ({"jax/more": b""}, "jax/more is not in RECORD"),
        ({INFO + "RECORD": None}, "RECORD is missing"),
    ],
)
def test_changes_after_record_was_written(tmp_path, changes, text):
    wheel = samples.wheel(tmp_path, {"jax/data": b"two"})
    members = archive.read(wheel) | changes
    with zipfile.ZipFile(wheel, "w") as file:
        for name, content in members.items():
            if content is not None:
                file.writestr(name, content)
    refused(wheel, text)


def test_a_repeated_member(tmp_path):
    wheel = samples.wheel(tmp_path, {})
    with zipfile.ZipFile(wheel, "a") as file, pytest.warns(UserWarning):
        file.writestr("jax/py.typed", b"")
    refused(wheel, "jax/py.typed is in the archive 2 times")


@pytest.mark.parametrize("project", ["jax", "jaxlib"])
@pytest.mark.parametrize("fill", [bytes, random.Random(0).randbytes])
def test_twenty_more_megabytes(tmp_path, project, fill):
    wheel = samples.wheel(tmp_path, {f"{project}/blob": fill(20_000_000)}, project)
    message = refused(wheel, f"largest members:\n       20.00 MB  {project}/blob")
    assert ("MB packed is over" in message) == (fill is not bytes)


def test_a_project_without_a_budget(tmp_path):
    refused(samples.wheel(tmp_path, {}, "other"), "other has no size budget")


def test_a_truncated_wheel(tmp_path):
    wheel = samples.wheel(tmp_path, {})
    wheel.write_bytes(wheel.read_bytes()[:-30])
    refused(wheel, "not a zip file")
