"""Flattening, and the operations of `PyTreeDef`."""

import collections
import copy
import dataclasses
import gc
import pickle
import random
import sys
import weakref

import pytest

from jaxlib.runtime import native

Point = collections.namedtuple("Point", "x y")
Pair = collections.namedtuple("Pair", "x y")


@dataclasses.dataclass
class Box:
    items: list
    tag: object = None


native.register_node(
    Box, lambda box: (iter(box.items), box.tag), lambda tag, xs: Box(list(xs), tag)
)


def structure(tree):
    return native.flatten(tree)[1]


def random_tree(rng, depth, leaves):
    """Appends the tree's leaves to `leaves` in the order that flattening gives."""
    kind = rng.randrange(7 if depth else 2)
    if kind == 0:
        leaves.append(f"leaf{len(leaves)}")
        return leaves[-1]
    if kind == 1:
        return None
    count = 2 if kind == 2 else rng.randrange(4)
    items = [random_tree(rng, depth - 1, leaves) for _ in range(count)]
    if kind == 2:
        return Point(*items)
    if kind == 3:
        return dict(reversed(list(enumerate(items))))
    return (tuple(items), items, Box(items, "tag"))[kind - 4]


def test_random_trees_round_trip():
    rng = random.Random(0)
    for _ in range(500):
        expected = []
        tree = random_tree(rng, 4, expected)
        leaves, treedef = native.flatten(tree)
        assert leaves == expected == treedef.flatten_up_to(tree)
        assert treedef.num_leaves == len(leaves)
        assert treedef.unflatten(iter(leaves)) == tree
        children = treedef.children()
        assert treedef.num_nodes == 1 + sum(child.num_nodes for child in children)
        for same in (
            native.make_treedef(treedef.node_data(), children),
            structure(treedef.unflatten(range(len(leaves)))),
            copy.deepcopy(treedef),
            treedef.compose(structure(0)),
        ):
            assert same == treedef and hash(same) == hash(treedef)
        inner = {"a": 1, "b": [2]}
        assert treedef.compose(structure(inner)) == structure(
            treedef.unflatten([inner] * len(leaves))
        )


@pytest.mark.parametrize(
    ("tree", "text", "node_data"),
    [
        (1, "*", None),
        (None, "None", (type(None), None)),
        ((), "()", (tuple, None)),
        ((1,), "(*,)", (tuple, None)),
        ([1, [], 2], "[*, [], *]", (list, None)),
        ({"é": 1, "a": None}, "{'a': None, 'é': *}", (dict, ["a", "é"])),
        (Point(1, (2, 3)), "CustomNode(namedtuple[Point], [*, (*, *)])", (Point, None)),
        (Box([1, 2], "m"), "CustomNode(Box[m], [*, *])", (Box, "m")),
    ],
)
def test_repr_and_node_data(tree, text, node_data):
    assert repr(structure(tree)) == f"PyTreeDef({text})"
    assert structure(tree).node_data() == node_data


def test_different_structures_are_unequal():
    trees = [0, None, (), [], {}, (0, 0), [0, 0], Point(0, 0), Pair(0, 0), {"a": 0}]
    trees += [{"b": 0}, Box([0], [1]), Box([0], [2]), ((0,), 0), (0, (0,))]
    for i, a in enumerate(trees):
        assert [structure(a) == structure(b) for b in trees] == [
            i == j for j in range(len(trees))
        ]
        assert structure(a) != "text"
    assert len(set(map(structure, trees))) == len(trees)


def test_subclasses_of_containers_are_leaves():
    for base in (tuple, list, dict):
        value = type("Derived", (base,), {})()
        assert native.flatten(value)[0][0] is value


def test_is_leaf_stops_the_descent():
    leaves, treedef = native.flatten(
        [None, (1, 2), [3]], lambda x: x is None or isinstance(x, tuple)
    )
    assert (leaves, treedef) == ([None, (1, 2), 3], structure([0, 0, [0]]))


def test_flatten_one_level():
    assert native.flatten_one_level({"b": [1], "a": 2}) == ([2, [1]], ["a", "b"])
    assert native.flatten_one_level(Box([(1,)], "m")) == ([(1,)], "m")
    assert native.flatten_one_level(None) == ([], None)
    assert native.flatten_one_level(1) is None


def test_flatten_up_to_keeps_subtrees():
    treedef = structure({"a": 0, "b": (0, None)})
    assert treedef.flatten_up_to({"b": ([1], 7), "a": (2, 3)}) == [(2, 3), [1]]


@pytest.mark.parametrize(
    ("prefix", "tree", "message"),
    [
        ((1, 2), [1, 2], "Expected tuple, got"),
        ((1, 2), Point(1, 2), "Expected tuple, got"),
        ([1], [1, 2], "list with 1 children, got 2"),
        ({"a": 1}, {"b": 1}, r"keys \['a'\], got \['b'\]"),
        (Point(1, 2), Pair(1, 2), "Expected Point"),
        (Box([1], 1), Box([1], 2), "metadata 1, got 2"),
        (Box([1]), Box([]), "Box with 1 children, got 0"),
    ],
)
def test_flatten_up_to_names_the_mismatch(prefix, tree, message):
    with pytest.raises(ValueError, match=message):
        structure([prefix]).flatten_up_to([tree])


def test_walk_and_from_iterable_tree():
    treedef = structure({"a": (0, 0), "b": Box([0], "m")})
    assert treedef.walk(lambda xs, data: [xs, data], str, range(3)) == [
        ([("0", "1"), None], [("2",), "m"]),
        ["a", "b"],
    ]
    assert treedef.walk(lambda xs, _: sum(xs), None, [1, 2, 4]) == 7
    built = treedef.from_iterable_tree([iter([1, 2]), [3]])
    assert built == {"a": (1, 2), "b": Box([3], "m")}
    with pytest.raises(ValueError, match="iterable of 2 items"):
        treedef.from_iterable_tree([[1], [3]])


def test_pickling():
    treedef = structure({"a": [1, None, (2,)], "b": {3: 4}})
    for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
        assert pickle.loads(pickle.dumps(treedef, protocol)) == treedef


@pytest.mark.parametrize(
    "nodes",
    [
        [],
        [(None, 0), (None, 0)],
        [((list, None), 1)],
        [((list, None), -1)],
        [(None, 0), (None, 1)],
        [(None, 0), ((dict, ["a", "b"]), 1)],
        [((set, None), 0)],
    ],
)
def test_a_damaged_pickle_is_refused(nodes):
    restore, _ = structure(0).__reduce__()
    with pytest.raises(ValueError):
        restore(nodes)


def test_misuse_is_explained():
    with pytest.raises(ValueError, match="Too few leaves.* has 2, but got 1"):
        structure((1, 2)).unflatten([1])
    with pytest.raises(ValueError, match="Too many leaves"):
        structure((1, 2)).unflatten([1, 2, 3])
    with pytest.raises(ValueError, match="cannot be compared"):
        native.flatten({1: 1, "a": 2})
    for registered in (Box, dict, type(None)):
        with pytest.raises(ValueError, match="already"):
            native.register_node(registered, id, id)
    with pytest.raises(TypeError, match="a class and two functions"):
        native.register_node(1, id, id)
    with pytest.raises(TypeError, match="Expected a PyTreeDef"):
        structure(0).compose(0)
    with pytest.raises(TypeError):
        native.PyTreeDef()


@pytest.mark.parametrize("result", [None, ([], 1, 2), (3, None)])
def test_a_bad_flatten_function_is_named(result):
    broken = type("Broken", (), {})
    native.register_node(broken, lambda _: result, id)
    with pytest.raises(ValueError, match="flatten function of .*Broken"):
        native.flatten(broken())


def test_a_container_emptied_while_flattening():
    items = [[1], [2], [3]]
    leaves, _ = native.flatten(items, lambda x: x == [1] and items.clear())
    assert leaves == [1, 2, 3]


def test_a_cyclic_tree_is_a_recursion_error():
    box = Box([])
    box.items.append({"a": [box]})
    with pytest.raises(RecursionError, match="contains itself"):
        native.flatten(box)


def test_depth_is_bounded_by_the_recursion_limit_alone():
    depth, tree = 100_000, 0
    for _ in range(depth):
        tree = [tree]
    with pytest.raises(RecursionError):
        native.flatten(tree)
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(depth)
    try:
        treedef = structure(tree)
    finally:
        sys.setrecursionlimit(limit)
    assert treedef.flatten_up_to(treedef.unflatten([5])) == [5]
    assert repr(treedef) == f"PyTreeDef({'[' * depth}*{']' * depth})"
    assert pickle.loads(pickle.dumps(treedef)) == treedef


def test_a_cycle_through_metadata_is_collected():
    tag = Box([])
    tag.items.append(structure(Box([], tag)))
    alive = weakref.ref(tag)
    del tag
    gc.collect()
    assert alive() is None


def test_no_references_leak():
    watched = leaf, tag, key = object(), object(), frozenset([1])
    tree = {key: [Box([leaf, None], tag), Point(leaf, (leaf,))]}

    def use():
        leaves, treedef = native.flatten(tree, lambda _: False)
        treedef.compose(treedef).children()[0].node_data()
        treedef.flatten_up_to(treedef.unflatten(leaves))
        treedef.walk(lambda *args: args, lambda x: x, leaves)
        repr(copy.copy(treedef))
        with pytest.raises(ValueError):
            treedef.flatten_up_to({key: [leaf, Point(leaf, (leaf,))]})
        with pytest.raises(ValueError):
            native.flatten([leaf, Box([{1: leaf, key: leaf}], tag)])

    use()
    gc.collect()
    before = list(map(sys.getrefcount, watched)), sys.getallocatedblocks()
    for _ in range(1000):
        use()
    gc.collect()
    assert list(map(sys.getrefcount, watched)) == before[0]
    assert sys.getallocatedblocks() - before[1] < 500
