"""Which values `checkpoint` may keep: `policy(primitive, *avals, **params) -> bool`."""

import types
from collections.abc import Callable
from typing import Any

from jax._src import tree_util
from jax._src.interpreters import ad, batching, lowering
from jax._src.tracing.primitive import Primitive

Policy = Callable[..., bool]

name_p = Primitive("name")
name_p.def_impl(lambda x, *, name: x)
name_p.def_abstract_eval(lambda x, *, name: x)
lowering.register_lowering(name_p, lambda ctx, x, *, name: [x])
ad.defjvp(name_p, lambda tangent, x, *, name: tangent)
ad.primitive_transposes[name_p] = lambda cotangent, x, *, name: [cotangent]
batching.defvectorized(name_p)


def checkpoint_name(x: Any, name: str) -> Any:
    """`x` unchanged, with a name by which a policy can choose it."""
    return tree_util.tree_map(lambda leaf: name_p.bind(leaf, name=name), x)


def everything_saveable(*_: Any, **__: Any) -> bool:
    return True


def nothing_saveable(*_: Any, **__: Any) -> bool:
    return False


def dots_saveable(prim: Primitive, *_: Any, **__: Any) -> bool:
    """Keeps matrix products and convolutions."""
    return prim.name in ("dot_general", "conv_general_dilated")


def dots_with_no_batch_dims_saveable(prim: Primitive, *_: Any, **params: Any) -> bool:
    return prim.name == "dot_general" and not any(params["dimension_numbers"][1])


def save_anything_except_these_names(*names_not_to_save: str) -> Policy:
    """Keeps every value, named or not, but for those with these names."""
    return lambda prim, *_, **params: (
        prim is not name_p or params["name"] not in names_not_to_save
    )


def save_any_names_but_these(*names_not_to_save: str) -> Policy:
    """Keeps only named values, but for those with these names."""
    return lambda prim, *_, **params: (
        prim is name_p and params["name"] not in names_not_to_save
    )


def save_only_these_names(*names_which_can_be_saved: str) -> Policy:
    return lambda prim, *_, **params: (
        prim is name_p and params["name"] in names_which_can_be_saved
    )


def save_from_both_policies(policy_1: Policy, policy_2: Policy) -> Policy:
    """Keeps what either keeps."""
    return lambda *args, **params: (
        policy_1(*args, **params) or policy_2(*args, **params)
    )


checkpoint_policies = types.SimpleNamespace(
    everything_saveable=everything_saveable,
    nothing_saveable=nothing_saveable,
    dots_saveable=dots_saveable,
    checkpoint_dots=dots_saveable,
    dots_with_no_batch_dims_saveable=dots_with_no_batch_dims_saveable,
    checkpoint_dots_with_no_batch_dims=dots_with_no_batch_dims_saveable,
    save_anything_except_these_names=save_anything_except_these_names,
    save_any_names_but_these=save_any_names_but_these,
    save_only_these_names=save_only_these_names,
    save_from_both_policies=save_from_both_policies,
)
