import random
from xml.etree import ElementTree

import pytest

from tools import layer_graph, query
from tools.layer_graph import Box


def library(label, layer, suffixes=(".py",), deps=(), runtime_deps=()):
    attributes = {
        "layer": [layer],
        "srcs": [label + suffix for suffix in suffixes],
        "deps": list(deps),
        "runtime_deps": list(runtime_deps),
    }
    return query.Target(label, "_checked_library", [], attributes)


TARGETS = [
    library("//jaxlib/ir:ops", "ir", (".py", ".pyi"), deps=["//third_party:numpy"]),
    library("//jax/_src:a", "low", deps=["//jaxlib/ir:ops"], runtime_deps=["//jax:c"]),
    library("//jax/_src:b", "low", deps=["//jax/_src:a"]),
    library("//jax:c", "api", deps=["//jax/_src:b", "//jaxlib/ir:ops"]),
    library("//jax:distribution", "user", (), deps=["//jax:c"]),
    query.Target("//jaxlib:pool", "cc_library", [], {"srcs": ["//jaxlib:pool.cc"]}),
]
IR, LOW, API = Box("jaxlib", "ir"), Box("jax", "low"), Box("jax", "api")


def test_modules_and_imports_are_grouped_by_layer():
    graph = layer_graph.layers(TARGETS)
    assert graph.modules == {IR: 1, LOW: 2, API: 1}
    assert graph.imports == {IR: set(), LOW: {IR}, API: {LOW, IR}}


def test_the_drawing_has_clusters_counts_and_no_implied_arrow():
    text = layer_graph.dot_source(layer_graph.layers(TARGETS))
    _, jax, jaxlib = text.split("subgraph")
    assert r'"low\n2 modules"' in jax and r'"ir\n1 module"' in jaxlib
    assert [line for line in text.splitlines() if "->" in line] == [
        '"jax api" -> "jax low"',
        '"jax low" -> "jaxlib ir" [minlen=2]',
    ]
    assert text == layer_graph.dot_source(layer_graph.layers(TARGETS[::-1]))


def reach(edges, node):
    return edges[node].union(*(reach(edges, other) for other in edges[node]))


@pytest.mark.parametrize("seed", range(10))
def test_reduction_keeps_every_path_and_no_spare_edge(seed):
    rng = random.Random(seed)
    edges = {n: {m for m in range(n) if rng.random() < 0.4} for n in range(9)}
    kept = layer_graph.reduced(edges)
    for node in edges:
        assert reach(kept, node) == reach(edges, node)
        for other in kept[node]:
            assert other not in reach(kept | {node: kept[node] - {other}}, node)


def test_the_picture_loses_its_comments_and_document_type():
    svg = (
        '<!DOCTYPE svg PUBLIC "a"\n "b">\n<!-- by\n dot -->\n<svg><!-- x --><g/></svg>'
    )
    assert layer_graph.bare(svg) == "<svg><g/></svg>"
    assert ElementTree.fromstring(layer_graph.bare(svg)).tag == "svg"
