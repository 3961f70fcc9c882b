"""The files that release.py works on, for its target and for its test."""

load("//third_party/pypi:defs.bzl", "locked_wheels")
load("//tools/rules:locations.bzl", "locations")

_INPUTS = {
    "INSTALLED_CHECK": [Label("//wheels:installed_check.py")],
    "PIP_WHEEL": [Label("@pypi//:pip.whl")],
    "REQUIRED_WHEELS": locked_wheels("runtime"),
    "WHEELS": [Label("//wheels/jax:wheel"), Label("//wheels/jaxlib:wheel")],
}

RELEASE_DATA = [label for labels in _INPUTS.values() for label in labels]

RELEASE_ENV = {variable: locations(labels) for variable, labels in _INPUTS.items()}
