"""C++ libraries and tests that need nothing of Python."""

load("@rules_cc//cc:cc_library.bzl", "cc_library")
load("@rules_cc//cc:cc_test.bzl", "cc_test")
load(":jaxlib_source.bzl", "FROM_SOURCE")

# Spelled out for consumers, whose toolchains and modes have other defaults.
CXX_OPTIONS = ["-std=c++20", "-O2", "-fvisibility=hidden"]

def jax_cc_library(name, copts = [], **kwargs):
    """A cc_library in the project's dialect."""
    cc_library(name = name, copts = CXX_OPTIONS + copts, linkstatic = True, target_compatible_with = FROM_SOURCE, **kwargs)

def jax_cc_test(name, copts = [], **kwargs):
    """A cc_test with its own `main`. It is skipped when jaxlib is prebuilt."""
    cc_test(
        name = name,
        copts = CXX_OPTIONS + copts,
        target_compatible_with = FROM_SOURCE,
        **kwargs
    )
