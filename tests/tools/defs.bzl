"""Attributes shared by the tests that start a Bazel of their own."""

# They use the user's download cache, and fetch into it what it lacks.
NESTED_BAZEL_TAGS = ["local", "nested_bazel", "requires-network"]

NESTED_BAZEL_VARIABLES = [
    "CONDA_CHANNEL_ALIAS",
    "HOME",
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "JAXFORGE_CACHE",
    "JAXFORGE_RULE_SETS",
    "NO_PROXY",
    "PATH",
    "PIP_CERT",
    "PIP_CONFIG_FILE",
    "PIP_EXTRA_INDEX_URL",
    "PIP_INDEX_URL",
    "PYENV_ROOT",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
    "XDG_CONFIG_HOME",
    "http_proxy",
    "https_proxy",
    "no_proxy",
]
