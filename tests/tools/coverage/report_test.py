import os
import subprocess
import sys

import pytest

from tests import checkout
from tools import runfiles
from tools.coverage import lcov, report, summary
from tools.testing import pytest_main

FILES = {
    "pkg/sign.py": 'def sign(x):\n "Doc."\n if x < 0:\n  return -1\n return 1\n',
    "pkg/my dir/unused.py": "# A comment.\na = 1\nb = 2\n",
    "pkg/__init__.py": "",
    "tests/sign_test.py": "from pkg.sign import *\ndef test_a(): assert sign(2) > 0\n",
}


@pytest.fixture
def tree(tmp_path):
    """Links to the sources, as in a runfiles folder."""
    checkout.write(tmp_path / "real", FILES)
    for name in FILES:
        link = tmp_path / "runfiles" / name
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(tmp_path / "real" / name)
    return tmp_path / "runfiles"


def run_tests(tree, *options, **variables):
    variables["JAX_TEST_FILES"] = "tests/sign_test.py"
    variables["PYTHONPATH"] = os.pathsep.join([str(tree), *sys.path])
    command = [sys.executable, *options, pytest_main.__file__]
    return subprocess.run(
        command, cwd=tree, env=variables, check=True, capture_output=True, text=True
    )


def test_a_run_is_measured_collected_and_combined(tree, tmp_path):
    run_tests(tree, COVERAGE_DIR=str(tmp_path))
    collected = tmp_path / "coverage.dat"
    collect = runfiles.REPOSITORY / "tools/coverage/collect.sh"
    options = [f"--coverage_dir={tmp_path}", f"--output_file={collected}", "--other=1"]
    subprocess.run([collect, *options], check=True)
    baseline = tmp_path / "baseline"
    baseline.write_text("SF:pkg/my dir/unused.py\nend_of_record\n")
    assert report.combine(tree, [baseline, collected, collected]) == {
        "pkg/sign.py": {1: 2, 3: 2, 4: 0, 5: 2},
        "pkg/my dir/unused.py": {2: 0, 3: 0},
    }


def test_a_plain_run_does_not_import_coverage(tree):
    imports = run_tests(tree, "-X", "importtime").stderr.split()
    assert "pytest" in imports and "coverage" not in imports


def test_records_carry_their_totals():
    counts = {"a b.py": {3: 0, 1: 2}}
    text = lcov.render(counts)
    assert text == "SF:a b.py\nDA:1,2\nDA:3,0\nLH:1\nLF:2\nend_of_record\n"
    assert lcov.parse(text.splitlines(keepends=True)) == counts


def test_the_summary_has_a_row_for_each_folder():
    counts = {"a/x.py": {1: 5, 2: 0}, "a/y.py": {1: 0, 2: 0}, "a/b/z.py": {1: 1}}
    assert [row.split() for row in summary.table(counts).splitlines()[1:]] == [
        ["a", "4", "1", "25.0%"],
        ["a/b", "1", "1", "100.0%"],
        ["Total", "5", "2", "40.0%"],
    ]
    assert "a/y.py" in summary.table(counts, by_file=True)
    assert summary.table({}).split()[-4:] == ["Total", "0", "0", "-"]
