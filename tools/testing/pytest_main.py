"""The main program of every `jax_test`: pytest, speaking Bazel's test protocol."""

import contextlib
import importlib
import os
import sys
from pathlib import Path

import pytest

from tools import runfiles
from tools.testing import selection


def _coverage() -> contextlib.AbstractContextManager[None]:
    folder = os.environ.get("COVERAGE_DIR")
    if not folder:
        return contextlib.nullcontext()
    # By name, since jax_test depends on it, and so fetches it, only in coverage runs.
    measure = importlib.import_module("tools.coverage.measure")
    return measure.recording(Path.cwd(), Path(folder, "python.dat"))


def main() -> int:
    environment = os.environ
    if status_file := environment.get("TEST_SHARD_STATUS_FILE"):
        Path(status_file).touch()
    chosen = selection.Selection(
        environment.get("TESTBRIDGE_TEST_ONLY", ""),
        shard=int(environment.get("TEST_SHARD_INDEX", 0)),
        shards=int(environment.get("TEST_TOTAL_SHARDS", 1)),
    )
    empty = selection.EmptyFiles()

    arguments = [
        "--import-mode=importlib",
        "--strict-markers",
        "-pno:cacheprovider",
        "-ra",
    ]
    arguments += [f"--config-file={os.devnull}", "--rootdir=.", "--confcutdir=."]
    if report := environment.get("XML_OUTPUT_FILE"):
        suite = environment.get("TEST_TARGET", "pytest")
        arguments += [f"--junitxml={report}", f"-ojunit_suite_name={suite}"]
    if scratch := environment.get("TEST_TMPDIR"):
        arguments += [f"--basetemp={scratch}/pytest"]
    arguments += [*sys.argv[1:], *environment["JAX_TEST_FILES"].splitlines()]
    environment |= runfiles.import_path()
    environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    sys.dont_write_bytecode = True
    with _coverage():
        status = pytest.main(arguments, plugins=[chosen, empty])

    problems = [f"{file} holds no tests. Name them test_*." for file in empty.files()]
    problems += filter(None, [chosen.problem])
    if problems:
        print(*problems, sep="\n", file=sys.stderr)
        return status or pytest.ExitCode.NO_TESTS_COLLECTED
    if status == pytest.ExitCode.NO_TESTS_COLLECTED and chosen.shard_is_empty:
        return pytest.ExitCode.OK
    return status


if __name__ == "__main__":
    sys.exit(main())
