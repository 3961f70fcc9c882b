import json
import re

import pytest
from packaging import requirements, utils

from tools import runfiles, starlark_data
from tools.locks import pypi_locks

THIRD_PARTY = runfiles.REPOSITORY / "third_party"
PYTHONS = starlark_data.read(THIRD_PARTY / "python/versions.bzl", "PYTHON_VERSIONS")


@pytest.mark.parametrize("python", PYTHONS)
def test_the_lock_satisfies_the_requirements(python):
    lock = json.loads((THIRD_PARTY / f"pypi/lock_{python}.json").read_text())
    locked = {
        wheel["name"]: wheel["version"] for group in lock.values() for wheel in group
    }
    groups = starlark_data.read(THIRD_PARTY / "pypi/requirements.bzl", "GROUPS")
    assert list(lock) == list(groups), "run tools/update_locks pypi"
    for text in (text for group in groups.values() for text in group.values()):
        wanted = requirements.Requirement(text)
        assert locked[utils.canonicalize_name(wanted.name)] in wanted.specifier


def test_every_entry_has_a_checksum_and_no_host():
    locks = list(THIRD_PARTY.glob("*/lock*.json"))
    assert len(locks) > 10
    for lock in locks:
        text = lock.read_text()
        assert "://" not in text
        assert text.count('"name"') == len(
            re.findall(r'"sha256": "[0-9a-f]{64}"', text)
        )


def test_dependencies_are_read_from_annotations():
    text = "a==1\nb==2   # via a\nc-d==3  # via a, b\n"
    assert pypi_locks.dependencies(text) == {"a": ["b", "c-d"], "b": ["c-d"], "c-d": []}


def test_the_best_wheel_runs_on_glibc_2_28():
    tags = [
        "py3-none-any",
        "cp312-cp312-manylinux_2_34_x86_64",
        "cp313-cp313-manylinux1_x86_64",
    ]
    tags += ["cp312-cp312-manylinux_2_17_x86_64", "cp312-cp312-manylinux_2_28_aarch64"]
    wheels = [{"url": f"x/p-1-{tag}.whl", "hashes": {"sha256": tag}} for tag in tags]
    package = {"name": "p", "wheels": wheels}
    assert pypi_locks.best_wheel(package, "3.12")[1] == tags[3]
    assert pypi_locks.best_wheel(package, "3.11")[1] == tags[0]
