"""What `custom_jvp` and `custom_vjp` share: the arguments and results of one call."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from jax._src import util
from jax._src.higher_order import flattening
from jax._src.higher_order.custom import call
from jax._src.lib import native
from jax._src.tracing import avals, trace


class SymbolicZero:
    """A zero tangent or cotangent, as rules with `symbolic_zeros=True` receive it."""

    def __init__(self, aval: avals.ShapedArray) -> None:
        self.aval = aval
        self.shape = aval.shape
        self.dtype = aval.dtype
        self.ndim = aval.ndim
        self.size = aval.size

    def __repr__(self) -> str:
        return f"SymbolicZero({self.aval})"


def positional(
    fun: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], place: str
) -> tuple[Any, ...]:
    """Every argument by position, defaults included, which is how rules take them."""
    try:
        bound = inspect.signature(fun).bind(*args, **kwargs)
    except ValueError:
        unplaced = kwargs
    else:
        bound.apply_defaults()
        args, unplaced = bound.args, kwargs.keys() & bound.kwargs.keys()
    if unplaced:
        raise TypeError(
            f"In {place}, the keyword arguments {sorted(unplaced)} could not be "
            "resolved to positions, and rules take their arguments by position."
        )
    return args


class Call:
    """One call, flattened.

    Attributes:
      num_fixed: how many operands are tracers from non-differentiable arguments. The
        leaves of the other arguments follow them.
      in_tree: the structure of the tuple of those other arguments.
    """

    def __init__(
        self,
        fun: Callable[..., Any],
        nondiff_argnums: Sequence[int],
        args: Sequence[Any],
        place: str,
    ) -> None:
        count = len(args)
        if any(not -count <= index < count for index in nondiff_argnums):
            raise ValueError(
                f"In {place}, nondiff_argnums is {tuple(nondiff_argnums)}, but the "
                f"call has {count} arguments."
            )
        chosen = {index % count for index in nondiff_argnums}
        self._fun = fun
        self.place = place
        self._is_fixed = [index in chosen for index in range(count)]
        varying, fixed = util.partition_list(self._is_fixed, args)
        self._fixed = [_Template(arg) for arg in fixed]
        traced = [leaf for template in self._fixed for leaf in template.take_tracers()]
        leaves, self.in_tree = native.flatten(tuple(varying))
        self.num_fixed = len(traced)
        self._operands = [*traced, *leaves]
        self._out_tree: native.PyTreeDef | None = None

    def run(self, rule: call.Rule) -> Any:
        """Makes the call. Rules outlive it, so the operands are not kept for them."""
        operands, self._operands = self._operands, []
        results = call.call(self._evaluate, rule, operands, self.place)
        return self.out_tree.unflatten(results)

    def fixed_arguments(self, operands: Sequence[Any]) -> list[Any]:
        remaining = iter(operands)
        return [template.fill(remaining) for template in self._fixed]

    def varying_arguments(self, operands: Sequence[Any]) -> tuple[Any, ...]:
        return self.in_tree.unflatten(operands[self.num_fixed :])

    def arguments(self, operands: Sequence[Any]) -> list[Any]:
        return util.merge_lists(
            self._is_fixed,
            self.varying_arguments(operands),
            self.fixed_arguments(operands),
        )

    def _evaluate(self, *operands: Any) -> list[Any]:
        return self.flatten_result(self._fun(*self.arguments(operands)))

    def flatten_result(self, result: Any) -> list[Any]:
        """The leaves of what the function, or a rule in its place, computed."""
        leaves, tree = native.flatten(result)
        if self._out_tree is not None and tree != self._out_tree:
            raise TypeError(
                f"In {self.place}, the rule's result must have the structure of the "
                f"function's, {self._out_tree}, but has {tree}."
            )
        self._out_tree = tree
        for index, leaf in enumerate(leaves):
            if not avals.valid_jaxtype(leaf):
                raise TypeError(
                    f"In {self.place}, the result{flattening.leaf_paths(result)[index]}"
                    f" is {leaf!r}, which is not a valid JAX type."
                )
        return leaves

    @property
    def out_tree(self) -> native.PyTreeDef:
        assert self._out_tree is not None
        return self._out_tree

    def unpack_pair(self, value: Any, rule: str, parts: str) -> tuple[Any, Any]:
        if not isinstance(value, tuple | list) or len(value) != 2:
            raise TypeError(
                f"In {self.place}, the {rule} must return a pair ({parts}), but "
                f"returned {value!r}."
            )
        return value[0], value[1]


class _Template:
    """A non-differentiable argument, whose tracers travel as operands."""

    def __init__(self, value: Any) -> None:
        self._value = value
        self._is_traced: list[bool] = []

    def take_tracers(self) -> list[Any]:
        leaves, self._tree = native.flatten(self._value)
        self._is_traced = [isinstance(leaf, trace.Tracer) for leaf in leaves]
        self._others, tracers = util.partition_list(self._is_traced, leaves)
        if tracers:
            self._value = None
        return tracers

    def fill(self, values: Any) -> Any:
        if not any(self._is_traced):
            return self._value
        leaves = util.merge_lists(self._is_traced, self._others, values)
        return self._tree.unflatten(leaves)
