"""Pytrees: flattening, mapping, key paths, registration and prefixes."""

import collections
import dataclasses
import functools
import operator

import pytest

from jax import tree
from jax import tree_util as trees
from jax._src import tree_util

Point = collections.namedtuple("Point", "x y")


@trees.register_pytree_node_class
@dataclasses.dataclass
class Tagged:
    value: object
    tag: str

    def tree_flatten(self):
        return (self.value,), self.tag

    @classmethod
    def tree_unflatten(cls, tag, children):
        return cls(*children, tag)


@trees.register_pytree_with_keys_class
@dataclasses.dataclass
class Box:
    item: object

    def tree_flatten_with_keys(self):
        return [(trees.GetAttrKey("item"), self.item)], None

    @classmethod
    def tree_unflatten(cls, _, children):
        return cls(*children)


@trees.register_dataclass
@dataclasses.dataclass
class Layer:
    weight: object
    name: str = dataclasses.field(metadata={"static": True})
    bias: object = None


@trees.register_static
@dataclasses.dataclass(frozen=True)
class Setting:
    depth: int


@pytest.mark.parametrize(
    ("value", "paths"),
    [
        (1, {"": 1}),
        ((None, [], Setting(3)), {}),
        ({"b": 1, "a": [2, (3,)]}, {"['a'][0]": 2, "['a'][1][0]": 3, "['b']": 1}),
        (Point(1, 2), {".x": 1, ".y": 2}),
        (collections.OrderedDict(b=1, a=2), {"['b']": 1, "['a']": 2}),
        (collections.defaultdict(list, b=1, a=2), {"['a']": 2, "['b']": 1}),
        (Tagged([1], "t"), {"[<flat index 0>][0]": 1}),
        (Box(Layer(1, "dense", 2)), {".item.weight": 1, ".item.bias": 2}),
    ],
)
def test_flattening_order_paths_and_round_trip(value, paths):
    leaves, structure = tree.flatten(value)
    assert leaves == list(paths.values())
    rebuilt = tree.unflatten(structure, leaves)
    assert rebuilt == value and type(rebuilt) is type(value)
    pairs, keyed_structure = trees.tree_flatten_with_path(value)
    assert [(trees.keystr(path), leaf) for path, leaf in pairs] == list(paths.items())
    assert keyed_structure == structure


def test_map_takes_further_trees_up_to_the_first():
    assert tree.map(operator.mul, {"a": 2}, {"a": [1]}) == {"a": [1, 1]}
    assert tree.map(len, [(1, 2), ()], is_leaf=lambda x: isinstance(x, tuple)) == [2, 0]
    named = trees.tree_map_with_path(
        lambda path, x, y: (trees.keystr(path), x + y), [1], [2]
    )
    assert named == [("[0]", 3)]
    for other in ([1, 2], (1,), 1):
        with pytest.raises(ValueError):
            tree.map(operator.add, [1], other)


def test_folds():
    assert tree.reduce(operator.sub, [10, (1, 2)]) == 7
    assert tree.reduce(operator.add, None, 5) == 5
    assert tree.all([1, {"a": True}]) and not tree.all([1, (0,)])
    assert trees.all_leaves([1, "a"]) and not trees.all_leaves([1, None])


def test_transpose():
    rows = [{"a": 1, "b": 2}, {"a": 3, "b": 4}]
    outer = tree.structure([0, 0])
    for inner in (tree.structure(rows[0]), None):
        assert tree.transpose(outer, inner, rows) == {"a": [1, 3], "b": [2, 4]}
    with pytest.raises(TypeError, match="expected"):
        tree.transpose(outer, tree.structure((0,)), rows)


def test_structures_compose():
    structure = tree.structure(([1, 2], 3))
    assert trees.treedef_tuple(trees.treedef_children(structure)) == structure
    assert trees.build_tree(structure, [(4, 5), 6]) == ([4, 5], 6)
    assert trees.treedef_is_leaf(tree.structure(1)) and not trees.treedef_is_leaf(
        structure
    )
    assert tree.structure(Layer(1, "a")) != tree.structure(Layer(1, "b"))


def test_partial_exposes_only_its_own_arguments():
    inner = functools.partial(lambda a, b, c: (a, b, c), 1)
    bound = trees.Partial(inner, 2, c=3)
    assert tree.leaves(bound) == [2, 3]
    assert tree.map(operator.neg, bound)() == (1, -2, -3)
    assert tree.structure(bound) == tree.structure(trees.Partial(inner, 0, c=0))


def test_a_class_is_registered_once():
    with pytest.raises(ValueError):
        trees.register_pytree_node_class(Tagged)


def test_axes_spread_over_subtrees():
    structure = tree.structure(({"a": 1, "b": 2}, [3, None, 4]))
    assert tree_util.flatten_axes("in_axes", structure, (None, 1)) == [None, None, 1, 1]


@pytest.mark.parametrize(
    ("prefix", "full", "message"),
    [
        (
            (0, [0]),
            (1, [1, 2]),
            r"axes\[1\] is a list of length 1, .* list of length 2",
        ),
        ({"a": (0,)}, {"a": 1}, r"axes\['a'\] is a tuple .* a leaf"),
        ({"a": 0}, {"b": 1}, r"\['a'\], .* \['b'\]"),
        (Tagged(0, "x"), Tagged(1, "y"), "metadata 'x', .* 'y'"),
        ([None], [1], "None"),
    ],
)
def test_a_bad_prefix_is_located(prefix, full, message):
    with pytest.raises(ValueError, match=message):
        tree_util.broadcast_prefix(prefix, full, name="axes")
