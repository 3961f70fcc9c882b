"""ci/matrix from the outside, in a checkout whose tools/bazel is a fake."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from xml.etree import ElementTree

import pytest

from ci import poison, processes
from tests import checkout
from tools import runfiles

# The last target says what happens. Events have the shapes that Bazel 7 writes.
FAKE = """
import json, os, pathlib, sys, time

arguments = sys.argv[2:]
with open("calls", "a") as calls:
    print(json.dumps([sys.argv[1], arguments, dict(os.environ)]), file=calls)
label = [a for a in arguments if a.startswith("//")][-1]
print("output of", label, "\\x1b[0m", flush=True)
if label == "//hang":
    pathlib.Path("started").touch()
    time.sleep(600)

def ran(status, *cases, shard=1):
    report = pathlib.Path(f"test {shard}.xml").absolute()
    body = "".join(f"<testcase name='c' time='1'>{case}</testcase>" for case in cases)
    report.write_text(f"<testsuites><testsuite>{body}</testsuite></testsuites>")
    files = [{"name": "test.xml", "uri": report.as_uri()}]
    result = {"status": status, "cachedLocally": True, "testActionOutput": files}
    subject = {"label": label, "shard": shard}
    return {"id": {"testResult": subject}, "testResult": result}

def lost():
    event = ran("PASSED", "")
    os.remove("test 1.xml")
    return event

target = {"id": {"targetCompleted": {"label": "//other"}}}
skipped = target | {"aborted": {"reason": "SKIPPED"}}
status, events = {
    "//pass": lambda: (
        0, [ran("PASSED", "", "<skipped/>"), ran("PASSED", "", shard=2)]
    ),
    "//fail": lambda: (3, [ran("FAILED", "", "<failure message='1 != 2'/>")]),
    "//timeout": lambda: (3, [ran("TIMEOUT", "")]),
    "//retried": lambda: (0, [ran("FAILED", "<error/>"), ran("PASSED", "")]),
    "//unbuilt": lambda: (1, [ran("PASSED", ""), target | {"completed": {}}]),
    "//crash": lambda: (37, [ran("PASSED", "")]),
    "//some-skipped": lambda: (0, [ran("PASSED", ""), skipped]),
    "//all-skipped": lambda: (0, [skipped]),
    "//lost": lambda: (0, [lost()]),
    "//nothing": lambda: (0, []),
    "//usage": lambda: (2, []),
}[label]()
if arguments[0] == "coverage":
    pathlib.Path("lcov").write_text("SF:a.py")
    log = {"name": "coverage_report.lcov", "uri": f"file://{os.getcwd()}/lcov"}
    events.append({"id": {"buildToolLogs": {}}, "buildToolLogs": {"log": [log]}})
for argument in arguments:
    option, _, path = argument.partition("=")
    if option == "--build_event_json_file" and events:
        text = "".join(json.dumps(event) + "\\n" for event in events)
        pathlib.Path(path).write_text(text + '{"id": {"progr')
sys.exit(status)
"""


class Checkout:
    def __init__(self, folder):
        self.root, self.elsewhere = folder / "my checkout", folder
        self.out = self.root / "reports"
        modules = [f"ci/{f.name}" for f in (runfiles.REPOSITORY / "ci").glob("*.py")]
        host = "tools/fetch/host.sh"
        checkout.copy(self.root, *modules, "ci/matrix", "tools/runfiles.py", host)
        self.use_python(sys.executable)
        checkout.write(self.root, {"fake.py": FAKE})
        for name in ["tools/bazel", "bazelisk"]:
            self.script(name, f'exec "{sys.executable}" -E -S fake.py {name} "$@"')
        self.script("tools/fetch/run", 'echo "$PWD/$1"')

    def use_python(self, python):
        with (self.root / "tools/fetch/host.sh").open("a") as host:
            print(
                f"find_host_python() {{ echo {shlex.quote(str(python))}; }}", file=host
            )

    def script(self, name, text):
        (self.root / name).write_text(f"#!/bin/sh\n{text}\n")
        (self.root / name).chmod(0o755)

    def cells(self, **cells):
        head = '[[cell]]\nname = "{}"\ndescription = "d"\ntiers = ["presubmit"]\n{}\n'
        text = "".join(head.format(*item) for item in cells.items())
        (self.root / "ci/matrix.toml").write_text(text)

    def start(self, *arguments, **variables):
        return subprocess.Popen(
            [self.root / "ci/matrix", *arguments],
            cwd=self.elsewhere,
            env={"PATH": os.defpath, "HOME": str(self.elsewhere)} | variables,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )

    def run(self, *arguments, **variables):
        process = self.start(*arguments, **variables)
        output, _ = process.communicate()
        return process.returncode, output

    def calls(self):
        return list(map(json.loads, (self.root / "calls").read_text().splitlines()))

    def suites(self):
        keys = ["tests", "failures", "skipped"]
        return {
            suite.get("name"): tuple(int(suite.get(key)) for key in keys)
            for suite in ElementTree.parse(self.out / "junit.xml").iter("testsuite")
        }


@pytest.fixture
def repo(tmp_path):
    return Checkout(tmp_path)


def test_every_kind_of_result_is_counted(repo):
    expected = {
        "fail": (2, 1, 0),
        "timeout": (2, 1, 0),
        "retried": (1, 0, 0),
        "unbuilt": (2, 1, 0),
        "crash": (2, 1, 0),
        "some-skipped": (2, 0, 1),
        "all-skipped": (2, 1, 1),
        "lost": (1, 1, 0),
        "nothing": (1, 1, 0),
        "usage": (1, 1, 0),
        "pass": (3, 0, 1),
    }
    repo.cells(**{name: f"test = ['//{name}']" for name in expected})
    status, output = repo.run()
    assert (status, output.splitlines()[-1]) == (1, "8 passed, 8 failed")
    assert repo.suites() == expected
    assert "fail: //fail c: 1 != 2" in output
    assert "timeout: //timeout target: TIMEOUT" in output
    assert "nothing: bazel test //nothing: no test ran" in output


def test_reports_go_where_the_user_says(repo):
    repo.cells(a="run = '//nothing'\ntest = ['//pass']", b="test = ['//fail']")
    step = repo.elsewhere / "step.md"
    step.write_text("before\n")
    status, output = repo.run("a", "--out", "my out", GITHUB_STEP_SUMMARY=str(step))
    assert (status, output.splitlines()[-1]) == (0, "3 passed, 0 failed")
    summary = (repo.elsewhere / "my out/summary.md").read_text()
    assert "| a | passed | 3 | 0 | 1 |" in summary
    assert step.read_text() == "before\n" + summary
    assert "output of //pass" in (repo.elsewhere / "my out/a.log").read_text()


def test_the_coverage_report_is_kept_in_place_of_the_last(repo):
    repo.cells(a="coverage = ['//pass']")
    checkout.write(repo.out, {"a.files/stale": ""})
    assert repo.run()[0] == 0
    kept = {file.name: file.read_text() for file in (repo.out / "a.files").iterdir()}
    assert kept == {"coverage.lcov": "SF:a.py"}


def test_a_failed_command_ends_its_cell(repo):
    repo.cells(a="run = '//usage'\ntest = ['//pass']")
    assert repo.run()[0] == 1
    assert (len(repo.calls()), repo.suites()) == (1, {"a": (2, 1, 1)})


def test_arguments_stay_text_and_reach_bazelisk(repo):
    text = "$(touch x); `y` *"
    repo.cells(a=f"bazelisk = true\nrun = '//nothing'\narguments = ['{text}']")
    assert repo.run()[0] == 0
    ((program, arguments, _),) = repo.calls()
    assert (program, arguments) == ("bazelisk", ["run", "//nothing", "--", text])


def test_poison_is_given_to_bazel_and_its_actions_in_one_cell_only(repo):
    repo.cells(a="poisoned = true\ntest = ['//pass']", b="test = ['//pass']")
    assert repo.run()[0] == 0
    (_, arguments, variables), (_, _, clean) = repo.calls()
    for name in ["PYTHONPATH", "CC"]:
        assert f"--action_env={name}={variables[name]}" in arguments
        assert f"--test_env={name}={variables[name]}" in arguments
        assert name not in clean
    assert variables["PATH"] == f"{os.path.dirname(variables['CC'])}:{clean['PATH']}"


@pytest.mark.parametrize("command", [["gcc"], ["python3"], [sys.executable, "-c", ""]])
def test_poison_is_deadly(tmp_path, command):
    poison.write(tmp_path)
    variables = poison.variables(tmp_path, os.defpath)
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert done.returncode == poison.STATUS
    assert "Not hermetic" in done.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_still_reports(repo, number):
    repo.cells(a="test = ['//pass']", b="test = ['//hang']", c="test = ['//pass']")
    process = repo.start()
    while not (repo.root / "started").exists() and process.poll() is None:
        time.sleep(0.02)
    process.send_signal(number)
    output, _ = process.communicate()
    assert (process.returncode, output.splitlines()[-1]) == (130, "2 passed, 1 failed")
    assert repo.suites() == {"a": (3, 0, 1), "b": (1, 1, 0), "c": (1, 0, 1)}
    summary = (repo.out / "summary.md").read_text()
    assert "| b | interrupted |" in summary and "| c | not run |" in summary


def test_a_command_is_stopped_at_its_deadline(tmp_path):
    with (tmp_path / "log").open("w") as log:
        problem = processes.run(
            ["sleep", "600"],
            folder=tmp_path,
            variables={"PATH": os.defpath},
            output=log,
            errors=log,
            deadline=time.monotonic(),
            caught=processes.Interruptions(),
            tick=lambda: None,
        )
    assert problem == "timed out"


def test_listings_and_refusals_run_nothing(repo):
    repo.cells(first="run = '//a'", second="build = ['//b']")
    assert repo.run("--json", "presubmit") == (0, '["first", "second"]\n')
    assert repo.run("--list")[1].splitlines()[2].split() == ["second", "presubmit", "d"]
    assert repo.run("--dry-run", "first") == (0, "# first: d\ntools/bazel run //a\n")
    status, output = repo.run("first", "secnd")
    assert status == 2
    assert "unknown cell or tier 'secnd'. Did you mean 'second'?" in output
    assert not (repo.root / "calls").exists() and not repo.out.exists()


def test_a_python_without_tomllib_hands_over_to_the_hermetic_one(repo):
    repo.cells(a="run = '//a'")
    repo.script(
        "old", f'case "$*" in *hermetic*) echo "{sys.executable}";; *) false;; esac'
    )
    repo.use_python(repo.root / "old")
    assert repo.run("--json") == (0, '["a"]\n')
