"""Draws docs/layers.svg: the layers of jax and jaxlib, as `bazel query` sees them.

An arrow leads from a layer to one that it imports, unless other arrows imply it.
"""

import argparse
import collections
import graphlib
import json
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tools import query, runfiles
from tools.fetch import cache, conda

# The colours of each distribution's frame and boxes.
_COLOURS = {"jax": ("#f3f7fd", "#d3e2f7"), "jaxlib": ("#fdf8ef", "#f7e3bd")}


class Box(NamedTuple):
    distribution: str
    layer: str


class Layers(NamedTuple):
    modules: Mapping[Box, int]
    imports: Mapping[Box, set[Box]]


def layers(targets: Sequence[query.Target]) -> Layers:
    """Groups the targets that have sources by their `layer`."""
    members = [t for t in targets if "layer" in t.attributes and t.attributes["srcs"]]
    boxes = {
        t.label: Box(query.package_of(t.label).split("/")[0], t.attributes["layer"][0])
        for t in members
    }
    modules: dict[Box, set[str]] = collections.defaultdict(set)
    imports: dict[Box, set[Box]] = collections.defaultdict(set)
    for target in members:
        box, attributes = boxes[target.label], target.attributes
        # A module and its stub count once.
        modules[box] |= {source.rpartition(".")[0] for source in attributes["srcs"]}
        imports[box] |= {boxes[d] for d in attributes["deps"] if d in boxes} - {box}
    return Layers({box: len(names) for box, names in modules.items()}, imports)


def reduced(edges: Mapping[Box, set[Box]]) -> dict[Box, set[Box]]:
    """The fewest edges with which each box still reaches the same boxes."""
    below: dict[Box, set[Box]] = {}
    kept = {}
    for box in graphlib.TopologicalSorter(edges).static_order():
        implied = {far for near in edges[box] for far in below[near]}
        kept[box] = edges[box] - implied
        below[box] = edges[box] | implied
    return kept


def dot_source(graph: Layers) -> str:
    def name(box: Box) -> str:
        return json.dumps(" ".join(box))

    lines = [
        "digraph layers {",
        'graph [fontname="Helvetica", ranksep=0.28, nodesep=0.3, pad=0.15]',
        'node [fontname="Helvetica", fontsize=12, shape=box, style="rounded,filled"]',
        'node [color="#667085", margin="0.2,0.05", width=1.5]',
        'edge [color="#667085", arrowsize=0.7]',
    ]
    for distribution, (frame, fill) in _COLOURS.items():
        lines += [
            f"subgraph cluster_{distribution} {{",
            f'graph [label="{distribution}", labeljust=l, fontsize=16, margin=14]',
            f'graph [style="rounded,filled", color="#c0c6d0", fillcolor="{frame}"]',
        ]
        for box, count in sorted(graph.modules.items()):
            if box.distribution == distribution:
                label = json.dumps(f"{box.layer}\n{count} module{'s' * (count != 1)}")
                lines.append(f'{name(box)} [label={label}, fillcolor="{fill}"]')
        lines.append("}")
    for box, imported in sorted(reduced(graph.imports).items()):
        for other in sorted(imported):
            # A longer arrow puts one frame under the other, and not beside it.
            length = " [minlen=2]" * (box.distribution != other.distribution)
            lines.append(f"{name(box)} -> {name(other)}{length}")
    return "\n".join([*lines, "}\n"])


def bare(svg: str) -> str:
    """Drops the comments and the document type, which name a version and a host."""
    return re.sub(r"(?s)<!--.*?-->\n?|<!DOCTYPE.*?>\n?", "", svg)


def _draw(checkout: Path) -> str:
    graph = layers(query.targets(checkout, "//jax/... + //jaxlib/..."))
    graphviz = conda.prefix(checkout / "third_party/graphviz/lock.json")
    done = subprocess.run(
        [graphviz / "bin/dot", "-Tsvg"],
        input=dot_source(graph),
        stdout=subprocess.PIPE,
        encoding="utf-8",
        check=True,
    )
    return bare(done.stdout)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    checkout = runfiles.checkout()
    try:
        picture = _draw(checkout)
    except (query.QueryError, cache.FetchError, subprocess.CalledProcessError) as error:
        sys.exit(f"layer_graph: {error}")
    (checkout / "docs/layers.svg").write_text(picture, encoding="utf-8")
    print("Wrote docs/layers.svg")


if __name__ == "__main__":
    main()
