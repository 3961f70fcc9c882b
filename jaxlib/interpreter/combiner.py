"""A scalar region, as the kernels of `reduce` and `scatter` see it."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

from jaxlib.ir.graph import Region

_MONOIDS = frozenset(["add", "multiply", "maximum", "minimum", "and", "or", "xor"])


@dataclasses.dataclass(frozen=True)
class Combiner:
    """`apply` runs `region` at every index of arrays that all have one shape."""

    region: Region
    apply: Callable[[Sequence[np.ndarray]], list[np.ndarray]]

    @property
    def monoid(self) -> str | None:
        """The op's name, if the region is one associative op of its two parameters."""
        region = self.region
        if len(region.ops) != 1:
            return None
        (op,) = region.ops
        plain = op.results == region.results and {*op.operands} == {*region.parameters}
        return op.name if plain and op.name in _MONOIDS else None

    @property
    def overwrites(self) -> bool:
        """Whether the region returns its second parameter."""
        return self.region.results == self.region.parameters[1:]
