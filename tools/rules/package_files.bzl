"""Gathers the checkout's files, so that lint and BUILD-file tests see new ones too."""

# The project's top-level folders. Users keep others beside them, such as environments.
FOLDERS = ["benchmarks", "ci", "docs", "examples", "jax", "jaxlib", "plugins", "tests", "third_party", "tools", "wheels"]

_NOT_SOURCES = ["**/*.so", "**/*.pyc", "**/.pytest_cache/**", "**/.ruff_cache/**", "user.bazelrc", ".git"]

def package_files(name = "package_files"):
    """Every file in this package and below it. sync_build ends each BUILD file with this.

    Args:
      name: leave it.
    """
    here = native.package_name()
    below = ["**"] if here else [folder + "/**" for folder in FOLDERS + [".ci", ".github"]]
    native.filegroup(
        name = name,
        srcs = native.glob(["*"] + below, exclude = _NOT_SOURCES, allow_empty = True) + [
            "//{}:{}".format(here + "/" + package if here else package, name)
            for package in native.subpackages(include = below, allow_empty = True)
        ],
        tags = ["manual"],
        visibility = [Label("//:__subpackages__")],
    )
