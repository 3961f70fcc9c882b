"""The build rules of jaxforge, for this module and for those that depend on it."""

load("//third_party/pypi:defs.bzl", _py_deps = "py_deps")
load("//tools/rules:jax_test.bzl", _jax_test = "jax_test", _jax_test_library = "jax_test_library")
load("//tools/rules:jaxlib_source.bzl", _if_building_jaxlib = "if_building_jaxlib")
load("//tools/rules:pybind.bzl", _pybind_extension = "pybind_extension", _pybind_library = "pybind_library")
load(
    "//tools/rules:pytype.bzl",
    _pytype_library = "pytype_library",
    _pytype_strict_binary = "pytype_strict_binary",
    _pytype_strict_library = "pytype_strict_library",
)
load("//tools/rules:visibility.bzl", "EXTRA_USERS", _jax_visibility = "jax_visibility")

if_building_jaxlib = _if_building_jaxlib
jax_test = _jax_test
jax_test_library = _jax_test_library
jax_visibility = _jax_visibility
py_deps = _py_deps
pybind_extension = _pybind_extension
pybind_library = _pybind_library
pytype_library = _pytype_library
pytype_strict_binary = _pytype_strict_binary
pytype_strict_library = _pytype_strict_library

jax_extend_internal_users = EXTRA_USERS["jax_extend_users"]
jax_internal_packages = EXTRA_USERS["internal"]
mosaic_gpu_internal_users = EXTRA_USERS["mosaic_gpu_users"]
mosaic_internal_users = EXTRA_USERS["mosaic_users"]
pallas_gpu_internal_users = EXTRA_USERS["pallas_gpu_users"]
pallas_tpu_internal_users = EXTRA_USERS["pallas_tpu_users"]
