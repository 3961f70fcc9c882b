"""Programs for `--run_under` that start a test on the hermetic GCC's sanitizer runtimes."""

def _sanitizer_launcher_impl(ctx):
    launcher = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.symlink(output = launcher, target_file = ctx.file.src, is_executable = True)
    links = {"sanitizer_runtimes/" + file.basename: file for file in ctx.files.runtimes}
    return DefaultInfo(executable = launcher, runfiles = ctx.runfiles(root_symlinks = links))

sanitizer_launcher = rule(
    implementation = _sanitizer_launcher_impl,
    doc = "A script that finds `runtimes` in $TEST_SRCDIR/sanitizer_runtimes.",
    executable = True,
    attrs = {
        "runtimes": attr.label(doc = "The shared libraries.", allow_files = True),
        "src": attr.label(doc = "The script.", allow_single_file = [".sh"]),
    },
)
