"""A target that stands for a component which is not available."""

load("@rules_python//python:py_info.bzl", "PyInfo")

not_built = rule(
    implementation = lambda ctx: fail(ctx.attr.message),
    doc = "Fails at analysis with a plain message. Tag it `manual`.",
    provides = [PyInfo],
    attrs = {"message": attr.string(doc = "What is missing, and what to do.", mandatory = True)},
)
