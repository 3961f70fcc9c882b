"""Pytrees: nested containers of arrays, and how to register new kinds."""

from jax._src.tree_util import DictKey as DictKey
from jax._src.tree_util import FlattenedIndexKey as FlattenedIndexKey
from jax._src.tree_util import GetAttrKey as GetAttrKey
from jax._src.tree_util import Partial as Partial
from jax._src.tree_util import PyTreeDef as PyTreeDef
from jax._src.tree_util import SequenceKey as SequenceKey
from jax._src.tree_util import all_leaves as all_leaves
from jax._src.tree_util import build_tree as build_tree
from jax._src.tree_util import keystr as keystr
from jax._src.tree_util import register_dataclass as register_dataclass
from jax._src.tree_util import register_pytree_node as register_pytree_node
from jax._src.tree_util import register_pytree_node_class as register_pytree_node_class
from jax._src.tree_util import register_pytree_with_keys as register_pytree_with_keys
from jax._src.tree_util import (
    register_pytree_with_keys_class as register_pytree_with_keys_class,
)
from jax._src.tree_util import register_static as register_static
from jax._src.tree_util import tree_all as tree_all
from jax._src.tree_util import tree_flatten as tree_flatten
from jax._src.tree_util import tree_flatten_with_path as tree_flatten_with_path
from jax._src.tree_util import tree_leaves as tree_leaves
from jax._src.tree_util import tree_leaves_with_path as tree_leaves_with_path
from jax._src.tree_util import tree_map as tree_map
from jax._src.tree_util import tree_map_with_path as tree_map_with_path
from jax._src.tree_util import tree_reduce as tree_reduce
from jax._src.tree_util import tree_structure as tree_structure
from jax._src.tree_util import tree_transpose as tree_transpose
from jax._src.tree_util import tree_unflatten as tree_unflatten
from jax._src.tree_util import treedef_children as treedef_children
from jax._src.tree_util import treedef_is_leaf as treedef_is_leaf
from jax._src.tree_util import treedef_tuple as treedef_tuple
