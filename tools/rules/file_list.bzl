"""Names a set of source files, so that a test can tell them from its other runfiles."""

def _file_list_impl(ctx):
    listing = ctx.actions.declare_file(ctx.label.name + ".txt")
    ctx.actions.write(listing, "".join([file.short_path + "\n" for file in ctx.files.srcs]))
    return [DefaultInfo(files = depset([listing]), runfiles = ctx.runfiles(ctx.files.srcs + [listing]))]

file_list = rule(
    implementation = _file_list_impl,
    doc = "A text file with the paths of `srcs`, which come along as runfiles.",
    attrs = {"srcs": attr.label_list(doc = "The files.", allow_files = True)},
)
