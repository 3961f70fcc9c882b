"""A small workspace with the real rules, in which a test runs a Bazel of its own."""

import contextlib
import os
import subprocess

from tests import checkout


class Workspace:
    def __init__(self, root, output_base, jax_checkout=None):
        self.root, self.output_base = root, output_base
        self._launcher = (jax_checkout or root) / "tools/bazel"
        self.variables = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("PYTHON", "RUNFILES_", "TEST", "XML_", "COVERAGE"))
        }

    def write(self, files):
        checkout.write(self.root, files)

    def bazel(self, *arguments, **variables):
        """Returns the exit status and all that was printed."""
        startup = [
            f"--output_base={self.output_base}",
            "--nohome_rc",
            "--max_idle_secs=60",
        ]
        done = subprocess.run(
            [self._launcher, *startup, *arguments],
            cwd=self.root,
            env=self.variables | variables,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        return done.returncode, done.stdout

    def succeeds(self, *arguments, **variables):
        status, output = self.bazel(*arguments, **variables)
        assert status == 0, output
        return output

    def fails(self, *arguments, **variables):
        status, output = self.bazel(*arguments, **variables)
        assert status != 0, output
        return output


@contextlib.contextmanager
def create(folder, files):
    """The build system, with `files` in place of the product. Its paths have spaces."""
    workspace = Workspace(checkout.copy(folder / "my checkout"), folder / "output base")
    workspace.write(
        {"BUILD.bazel": "", "jaxlib/BUILD.bazel": "", "wheels/BUILD.bazel": ""}
    )
    workspace.write(files)
    try:
        yield workspace
    finally:
        workspace.bazel("clean", "--expunge")
