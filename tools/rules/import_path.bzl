"""Carries Python libraries as data, for a process with a `sys.path` of its own."""

load("@rules_python//python:py_info.bzl", "PyInfo")

def _import_path_impl(ctx):
    listing = ctx.actions.declare_file(ctx.label.name + ".path")
    roots = depset(transitive = [dep[PyInfo].imports for dep in ctx.attr.deps])
    ctx.actions.write(listing, "".join([root + "\n" for root in roots.to_list()]))
    runfiles = ctx.runfiles([listing]).merge_all([dep[DefaultInfo].default_runfiles for dep in ctx.attr.deps])
    return [DefaultInfo(files = depset([listing]), runfiles = runfiles)]

import_path = rule(
    implementation = _import_path_impl,
    doc = "Puts libraries into the runfiles, and their import roots into `name`.path.",
    attrs = {"deps": attr.label_list(doc = "The libraries.", providers = [PyInfo])},
)
