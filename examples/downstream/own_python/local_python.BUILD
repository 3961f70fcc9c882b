load("@rules_cc//cc:cc_library.bzl", "cc_library")
load("@rules_python//python:py_exec_tools_toolchain.bzl", "py_exec_tools_toolchain")
load("@rules_python//python:py_library.bzl", "py_library")
load("@rules_python//python:py_runtime.bzl", "py_runtime")
load("@rules_python//python:py_runtime_pair.bzl", "py_runtime_pair")
load("@rules_python//python/cc:py_cc_toolchain.bzl", "py_cc_toolchain")

package(default_visibility = ["//visibility:public"])

py_library(
    name = "numpy",
    srcs = glob(["site/**/*.py"]),
    data = glob(
        ["site/**"],
        exclude = [
            "**/*.py",
            "**/tests/**",
        ],
    ),
    imports = ["site"],
)

py_runtime(
    name = "runtime",
    interpreter_path = "%{executable}",
    python_version = "PY3",
)

py_runtime_pair(
    name = "runtimes",
    py3_runtime = ":runtime",
)

toolchain(
    name = "runtime_toolchain",
    toolchain = ":runtimes",
    toolchain_type = "@rules_python//python:toolchain_type",
)

cc_library(
    name = "headers",
    hdrs = glob(["include/**/*.h"]),
    includes = ["include"],
)

cc_library(name = "no_libs")

py_cc_toolchain(
    name = "cc",
    headers = ":headers",
    libs = ":no_libs",
    python_version = "%{version}",
)

toolchain(
    name = "cc_toolchain",
    toolchain = ":cc",
    toolchain_type = "@rules_python//python/cc:toolchain_type",
)

py_exec_tools_toolchain(name = "exec_tools")

toolchain(
    name = "exec_tools_toolchain",
    toolchain = ":exec_tools",
    toolchain_type = "@rules_python//python:exec_tools_toolchain_type",
)
