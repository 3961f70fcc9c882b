"""Lets the root module join jax's package groups, which cannot name another repository.

    access = use_extension("@jax//jax:extensions.bzl", "access")
    access.join(group = "jax_extend_users")
"""

load("//third_party:fetch.bzl", "files_repository")

_GROUPS = ["jax_extend_users", "mosaic_gpu_users", "mosaic_users", "pallas_gpu_users", "pallas_tpu_users"]

def _access_impl(ctx):
    joined = [tag.group for module in ctx.modules if module.is_root for tag in module.tags.join]
    groups = [
        "package_group(name = {}, packages = {})\n".format(repr(group), ["public"] if group in joined else [])
        for group in _GROUPS
    ]
    files_repository(name = "jax_users", files = {"BUILD.bazel": "".join(groups)})
    return ctx.extension_metadata(reproducible = True)

access = module_extension(
    implementation = _access_impl,
    doc = "Opens package groups of //jax to the whole build.",
    tag_classes = {
        "join": tag_class(
            doc = "Opens one group. Only the root module's tags count.",
            attrs = {"group": attr.string(doc = "The group's name.", mandatory = True, values = _GROUPS)},
        ),
    },
)
