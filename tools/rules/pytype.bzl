"""Python libraries and programs whose imports, layers and types are checked."""

load("@rules_python//python:py_binary.bzl", "py_binary")
load(":checked_library.bzl", "checked_library")

def pytype_library(name, **kwargs):
    """A library that fails to build on a wrong type, or unless `deps` equal its imports.

    Args:
      name: the target's name.
      **kwargs: `srcs`, `deps`, `layer`, `exports`, `runtime_deps`, `data` and `imports`,
        as checked_library.bzl describes them, and the common attributes.
    """
    checked_library(name = name, types = "on", **kwargs)

def pytype_strict_library(name, **kwargs):
    """As `pytype_library`, and every parameter and result must be annotated."""
    checked_library(name = name, types = "strict", **kwargs)

def pytype_strict_binary(name, srcs, args = [], data = [], env = {}, **kwargs):
    """A program. Other targets import its module from the library `name`.lib.

    Args:
      name: the target's name.
      srcs: the main module.
      args: as for py_binary.
      data: as for py_binary. The library does not carry these.
      env: as for py_binary.
      **kwargs: as for `pytype_strict_library`.
    """
    pytype_strict_library(name = name + ".lib", srcs = srcs, **kwargs)
    py_binary(
        name = name,
        srcs = srcs[:1],
        main = srcs[0],
        args = args,
        data = data,
        env = env,
        legacy_create_init = 0,
        deps = [name + ".lib"],
        **{key: kwargs[key] for key in ("tags", "target_compatible_with", "testonly", "visibility") if key in kwargs}
    )
