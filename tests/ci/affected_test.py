import json
import subprocess
import sys

import pytest

from ci import affected_tests
from tests import checkout
from tools import query


def source(name):
    return {"sourceFile": {"name": name}}


def rule(kind, name, *inputs, visibility=()):
    attributes = [{"name": "visibility", "stringListValue": visibility}]
    fields = {"ruleClass": kind, "ruleInput": inputs, "attribute": attributes}
    return {"rule": {"name": name, **fields}}


ODD = 'odd/it\'s a "$(name)" + 1.txt'
MESSAGES = [
    source("//:BUILD.bazel"),
    source("//:README.md"),
    source("//lib:BUILD.bazel"),
    source("//lib:a.py"),
    source("//lib:data/b.txt"),
    rule("py_library", "//lib:a", "//lib:a.py", "@pypi//:numpy"),
    rule("genrule", "//lib:make", "//lib:data/b.txt", visibility=["//who:friends"]),
    {"generatedFile": {"name": "//lib:b.py", "generatingRule": "//lib:make"}},
    source("//lib/inner:BUILD.bazel"),
    source("//rules:BUILD.bazel"),
    source("//rules:inner.bzl"),
    source("//who:BUILD.bazel"),
    {"packageGroup": {"name": "//who:friends"}},
    source("//odd:BUILD.bazel"),
    source("//" + ODD.replace("/", ":")),
    source("//flags:BUILD.bazel"),
    source("//flags:wrapper.sh"),
    rule("sh_binary", "//flags:wrapper", "//flags:wrapper.sh"),
    source("//t:BUILD.bazel"),
    rule("py_test", "//t:a", "//lib:a"),
    rule("py_test", "//t:b", "//lib:b.py"),
    rule("cc_test", "//t:odd", "//" + ODD.replace("/", ":"), "//gone:library"),
    rule("py_test", "//t:rules", "//rules:inner.bzl"),
]
LINES = [json.dumps(message) for message in MESSAGES]
LOADS = {
    "lib/BUILD.bazel": 'load("@x//:y.bzl", "y")\nload(\n # Why.\n "//rules:outer.bzl")',
    "rules/outer.bzl": 'load(":inner.bzl", "a")',
    "rules/inner.bzl": "load('@jax//rules:deep/last.bzl', 'b')",
    "rules/deep/last.bzl": "",
}
ALL = "a b odd rules"


@pytest.mark.parametrize(
    "path, status, expected",
    [
        ("lib/a.py", "M", "a"),
        ("lib/data/b.txt", "A", "b"),
        ("README.md", "M", ""),
        (ODD, "M", "odd"),
        ("lib/data/was_in_a_glob.txt", "D", "a b"),
        ("docs/old.md", "D", ""),
        ("lib/BUILD.bazel", "M", "a b"),
        ("lib/inner/BUILD.bazel", "M", ""),
        ("lib/inner/BUILD.bazel", "A", "a b"),
        ("lib/merged/BUILD.bazel", "D", "a b"),
        ("gone/BUILD.bazel", "D", "odd"),
        ("who/BUILD.bazel", "M", "b"),
        ("rules/outer.bzl", "M", "a b"),
        ("rules/inner.bzl", "M", "a b rules"),
        ("rules/deep/last.bzl", "M", "a b"),
        ("rules/BUILD.bazel", "M", "rules"),
        ("flags/wrapper.sh", "M", ALL),
        ("lib/no_target.txt", "A", ALL),
        ("third_party/pypi/lock_3.12.json", "D", ALL),
        ("tools/fetch/gone.py", "D", ALL),
        ("tools/testing/variants.bazelrc", "D", ALL),
        ("MODULE.bazel", "D", ALL),
        (".bazelrc", "D", ALL),
        (".bazelversion", "D", ALL),
    ],
)
def test_a_change_reaches_its_tests(tmp_path, path, status, expected):
    checkout.write(tmp_path, LOADS)
    graph = affected_tests.Graph(tmp_path, query.parse(LINES))
    answer = affected_tests.affected(graph, {path: status}, {"//flags:wrapper"})
    assert answer.tests == ["//t:" + name for name in expected.split()]
    assert bool(answer.why_all) == (expected == ALL)


def test_setup_follows_extensions_and_imported_options(tmp_path):
    files = {
        "MODULE.bazel": 'use_extension("//e:one.bzl", "e")\n# //not:this',
        "e/one.bzl": 'load(":two.bzl", "x")\nload("@other//a:b.bzl", "y")',
        "e/two.bzl": 'Label("//jax:setting")',
        ".bazelrc": "common --//flags:on\nimport %workspace%/more/x.bazelrc",
        "more/x.bazelrc": "test --run_under=//run:it\ncoverage --x=//only:coverage",
    }
    checkout.write(tmp_path, files)
    assert affected_tests.setup_labels(tmp_path) == {
        "//e:one.bzl",
        "//e:two.bzl",
        "//jax:setting",
        "//flags:on",
        "//run:it",
    }


def git(*arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@invalid"]
    subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)


@pytest.fixture
def root(tmp_path, monkeypatch):
    """A repository on a branch that main has since left, with a canned Bazel."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    files = {
        "tools/bazel": "#!/bin/sh\nexec cat targets",
        "targets": "\n".join(LINES),
        ".gitignore": "targets\n*.log",
        "lib/a.py": "a",
        "lib/data/b.txt": "b",
    }
    checkout.write(tmp_path, files)
    (tmp_path / "tools/bazel").chmod(0o755)
    git("init", "--initial-branch=main")
    git("add", ".")
    git("commit", "-m", "First")
    git("branch", "topic")
    (tmp_path / "lib/data/b.txt").write_text("later")
    git("commit", "-am", "Later")
    git("checkout", "topic")
    return tmp_path


@pytest.fixture
def run(root, monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["affected", *arguments])
        return affected_tests.main(), *capsys.readouterr()

    return run


def test_changes_hold_both_ends_of_a_rename_and_odd_names(root):
    git("mv", "lib/a.py", "lib/new\nline\t.py")
    git("commit", "-m", "Rename")
    checkout.write(root, {ODD: "", "lib/data/b.txt": "edited", "ignored.log": ""})
    assert affected_tests.changes(root, affected_tests.base(root, None)) == {
        "lib/a.py": "D",
        "lib/new\nline\t.py": "A",
        "lib/data/b.txt": "M",
        ODD: "A",
    }


def test_the_default_is_the_merge_base(root, run):
    assert run() == (0, "", "")
    (root / "lib/a.py").write_text("edited")
    assert run() == (0, "//t:a\n", "")
    assert run("main") == (0, "//t:a\n//t:b\n", "")


@pytest.mark.parametrize("revision", ["typo", "", "--output=x", "HEAD:lib", "$(x) 'y"])
def test_a_bad_revision_is_refused_by_name(run, revision):
    status, out, errors = run("--", revision)
    assert (status, out) == (2, "")
    assert f"{revision!r} names no commit" in errors


def test_without_main_it_asks_for_a_revision(run):
    git("branch", "-D", "main")
    status, _, errors = run()
    assert status == 2 and "name a revision" in errors


def test_a_failed_query_is_no_empty_answer(root, run):
    (root / "tools/bazel").write_text("#!/bin/sh\necho syntax error >&2; exit 7")
    status, out, errors = run()
    assert (status, out) == (2, "") and "syntax error" in errors
