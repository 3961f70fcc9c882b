"""A small source tree for the tests of source archives."""

import subprocess

from tests import checkout

FILES = {
    ".bazelrc": "".join(
        f"common:py3{n} --//third_party/python:version=3.{n}\n" for n in range(11, 15)
    ),
    ".git_archival.txt": "node: $Format:%H$\nnode-date: $Format:%cI$\n",
    ".gitattributes": "/.git_archival.txt export-subst\n",
    "MODULE.bazel": 'module(name = "jax", version = "1.9")\n',
    "jax/a module é.py": "x = 1\n",
    "tools/bazel": "#!/bin/bash\n",
    "tools/rules/package_files.bzl": 'FOLDERS = ["jax", "tools", "wheels"]\n',
    "wheels/version.bzl": 'JAX_VERSION = "1.9"\nLOCAL_VERSION = "forge"\n',
}


def make(root):
    checkout.write(root, FILES)
    (root / "tools/bazel").chmod(0o755)
    return root


def git(root, *arguments):
    who = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return subprocess.check_output(["git", *who, *arguments], cwd=root)


def commit(root):
    for command in ("init -q", "add .", "commit -q --no-gpg-sign -m Sources"):
        git(root, *command.split())
