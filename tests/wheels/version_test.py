import re

from jax import version as jax_version
from jaxlib import version as jaxlib_version
from tools import runfiles, starlark_data


def test_the_wheels_the_packages_and_the_module_have_one_version():
    version = starlark_data.read(runfiles.REPOSITORY / "wheels/version.bzl", "VERSION")
    module = (runfiles.REPOSITORY / "MODULE.bazel").read_text()
    assert re.findall(r'^    version = "(.*)"', module, re.MULTILINE) == [version]
    assert jax_version.__version__ == jaxlib_version.__version__ == version
    assert jax_version.__version_info__ == tuple(map(int, version.split(".")))
