"""What the checks know about a Python target, whether ours or not."""

load("@bazel_skylib//lib:paths.bzl", "paths")
load("@rules_python//python:py_info.bzl", "PyInfo")

ModuleInfo = provider(
    doc = "The modules of a Python target.",
    fields = {
        "layer": "A layer of layers.bzl, or None for a target that another rule built.",
        "modules": "The names that a direct dependent may import. `a.*` is a whole package.",
        "owners": "A depset of 'module label' lines for the target and all below it.",
        "search_path": "A depset of the folders that `type_files` are imported from.",
        "type_files": "A depset of the sources and stubs that a type checker may read.",
    },
)

ForeignModuleInfo = provider(
    doc = "The `ModuleInfo` of a target that another rule built.",
    fields = {"info": "A `ModuleInfo`."},
)

def label_text(label):
    """A label as a user would type it."""
    return str(label) if label.workspace_name else "//{}:{}".format(label.package, label.name)

def _runfiles_path(ctx, file):
    if file.short_path.startswith("../"):
        return file.short_path.removeprefix("../")
    return ctx.workspace_name + "/" + file.short_path

def import_roots(ctx, imports):
    """The runfiles folders that a target's `imports` name, then its repository's root."""
    repository = ctx.label.workspace_name or ctx.workspace_name
    return [paths.normalize(paths.join(repository, ctx.label.package, path)) for path in imports] + [repository]

def locate(ctx, file, roots):
    """Finds a source's module name.

    Args:
      ctx: a rule's or an aspect's context.
      file: a .py or .pyi file.
      roots: the result of `import_roots`.

    Returns:
      The dotted name, and the folder that it is imported from when an action runs.
    """
    path = _runfiles_path(ctx, file)
    for root in roots:
        if path.startswith(root + "/"):
            path = path.removeprefix(root + "/")
            break
    module = paths.split_extension(path)[0].replace("/", ".").removesuffix(".__init__")
    return module, file.path.removesuffix(path).rstrip("/") or "."

def module_info(target):
    """The `ModuleInfo` of a dependency that `foreign_modules` has visited."""
    return target[ModuleInfo] if ModuleInfo in target else target[ForeignModuleInfo].info

def new_module_info(ctx, layer, modules, folders, files, below):
    """Combines a target's own modules, folders and files with the `ModuleInfo`s below it."""
    return ModuleInfo(
        layer = layer,
        modules = modules,
        owners = depset(
            ["{} {}".format(module, label_text(ctx.label)) for module in modules],
            transitive = [info.owners for info in below],
        ),
        search_path = depset(folders, transitive = [info.search_path for info in below]),
        type_files = depset(files, transitive = [info.type_files for info in below]),
    )

def _foreign_modules_impl(target, ctx):
    if ModuleInfo in target or PyInfo not in target:
        return []
    imports = getattr(ctx.rule.attr, "imports", [])
    roots = import_roots(ctx, imports)
    candidates = [file for name in ("srcs", "pyi_srcs", "data") for file in getattr(ctx.rule.files, name, [])]
    files = [file for file in candidates if file.extension in ("py", "pyi") or file.basename == "py.typed"]
    located = [locate(ctx, file, roots) for file in files if file.extension != "typed"]

    # A library with an import root of its own is an installed package, compiled parts and all.
    modules = {module.partition(".")[0] + ".*" if imports else module: None for module, _ in located}
    below = [module_info(dep) for dep in getattr(ctx.rule.attr, "deps", []) if PyInfo in dep]
    if not files:
        modules = {module: None for info in below for module in info.modules}
    folders = [folder for _, folder in located]
    return [ForeignModuleInfo(info = new_module_info(ctx, None, modules.keys(), folders, files, below))]

foreign_modules = aspect(
    implementation = _foreign_modules_impl,
    doc = "Describes plain Python libraries, so that checked targets can depend on them.",
    attr_aspects = ["deps"],
)
