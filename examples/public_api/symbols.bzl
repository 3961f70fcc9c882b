"""Loads every public Starlark symbol, so that renaming one or its file is an error."""

load("//jax:extensions.bzl", "access")
load(
    "//jaxlib:jax.bzl",
    "if_building_jaxlib",
    "jax_extend_internal_users",
    "jax_internal_packages",
    "jax_test",
    "jax_test_library",
    "jax_visibility",
    "mosaic_gpu_internal_users",
    "mosaic_internal_users",
    "pallas_gpu_internal_users",
    "pallas_tpu_internal_users",
    "py_deps",
    "pybind_extension",
    "pybind_library",
    "pytype_library",
    "pytype_strict_binary",
    "pytype_strict_library",
)
load("//third_party:extension.bzl", "locked")

SYMBOLS = [
    access,
    if_building_jaxlib,
    jax_extend_internal_users,
    jax_internal_packages,
    jax_test,
    jax_test_library,
    jax_visibility,
    locked,
    mosaic_gpu_internal_users,
    mosaic_internal_users,
    pallas_gpu_internal_users,
    pallas_tpu_internal_users,
    py_deps,
    pybind_extension,
    pybind_library,
    pytype_library,
    pytype_strict_binary,
    pytype_strict_library,
]
