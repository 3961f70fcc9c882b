"""Toolchains and NumPy from the interpreter that the variable OUR_PYTHON names."""

_QUERY = """
import json, numpy, pathlib, sys, sysconfig
print(json.dumps({
    "executable": sys.executable,
    "headers": sysconfig.get_path("include"),
    "site": str(pathlib.Path(numpy.__file__).parents[1]),
    "version": sysconfig.get_python_version(),
}))
"""

def _local_python_impl(ctx):
    python = ctx.getenv("OUR_PYTHON", "python3")
    result = ctx.execute([python, "-I", "-c", _QUERY])
    if result.return_code:
        fail("Set OUR_PYTHON to a Python 3.11 that has NumPy. {} said:\n{}".format(python, result.stderr))
    found = json.decode(result.stdout)
    ctx.symlink(found["headers"], "include")
    for folder in ["numpy", "numpy.libs"]:
        ctx.symlink(found["site"] + "/" + folder, "site/" + folder)
    ctx.template("BUILD.bazel", Label("//:local_python.BUILD"), {
        '"%{executable}"': repr(found["executable"]),
        "%{version}": found["version"],
    })

local_python = repository_rule(_local_python_impl, doc = "An installed Python, with its headers and NumPy.")
