"""Completes the targets that stand for whole distributions.

`//jax` offers the public modules, and carries everything that does not itself import
`jax`. `//jax:distribution` adds the rest, and is what the wheel holds. So for jaxlib.
"""

from tools.build_files import graph, sources


def _roots(targets: graph.Graph, labels: set[graph.Label]) -> set[graph.Label]:
    """Those of `labels` that no other one of them depends on."""
    return labels - {
        edge for label in labels for edge in targets.targets[label].edges()
    }


def _is_public(target: graph.Target) -> bool:
    if target.unit is None or target.unit.is_empty:
        return False
    return target.layer in ("api", "jaxlib_client", "version")


def _complete(targets: graph.Graph, umbrella: graph.Target) -> None:
    top = umbrella.label.top
    members = {
        label
        for label, target in targets.targets.items()
        if label.top == top and target.is_python and target.kind != "jax_test"
    }
    above = {label for label in members if umbrella.label in targets.reachable([label])}
    below = members - above
    umbrella.exports = {label for label in below if _is_public(targets.targets[label])}
    umbrella.runtime_deps = _roots(targets, below - targets.reachable([umbrella.label]))
    label = graph.Label(top, "distribution")
    targets.targets[label] = graph.Target(
        label, "pytype_strict_library", runtime_deps=_roots(targets, above)
    )


def complete(targets: graph.Graph) -> None:
    jax, jaxlib = (
        targets.targets.get(graph.Label(d, d)) for d in sources.DISTRIBUTIONS
    )
    for umbrella in filter(None, (jax, jaxlib)):
        _complete(targets, umbrella)
    if jax is None:
        return
    if jaxlib is not None and jax.runtime_deps is not None:
        jax.runtime_deps.add(jaxlib.label)
    # Users reach every public module through //jax, and so do our tests and examples.
    exported = jax.exports or set()
    for target in targets.targets.values():
        if target.label.top != "jax" and target.deps & exported:
            target.deps = target.deps - exported | {jax.label}
