"""What the IR knows about one kind of op, and the checks that type rules share."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from jaxlib.ir import types
from jaxlib.ir.errors import IrError
from jaxlib.ir.graph import Attributes, Region, Value
from jaxlib.ir.ops.attributes import AttributeKind
from jaxlib.ir.types import DtypeSet, TensorType

# Called with the operand types by position and the attributes by name. An op that has
# regions also gets them, as `regions`.
TypeRule = Callable[..., TensorType | tuple[TensorType, ...]]


@dataclasses.dataclass(frozen=True, slots=True)
class OpDefinition:
    """The signature of an op.

    Attributes:
      name: its name in StableHLO or CHLO.
      rule: infers the result types, and raises `IrError` for a malformed use.
      arity: the number of operands, or the least number if it is `variadic`.
      attributes: the kind of each attribute. All are required.
      dtypes: the element types it accepts in the operand at `data_operand`.
      more_regions: whether `region_count` is only the least number of regions.
      elementwise: whether a result element depends only on the operand elements at the
        same index. `table.is_elementwise` answers this for a particular op.
    """

    name: str
    rule: TypeRule
    arity: int
    attributes: Mapping[str, AttributeKind] = dataclasses.field(default_factory=dict)
    dtypes: DtypeSet = types.ALL_DTYPES
    data_operand: int = 0
    variadic: bool = False
    region_count: int = 0
    more_regions: bool = False
    elementwise: bool = False
    dialect: str = "stablehlo"

    def normalize(self, attributes: Attributes) -> Attributes:
        """Returns `attributes` in canonical form and order."""
        if attributes.keys() != self.attributes.keys():
            raise IrError(
                f"takes the attributes {list(self.attributes)}, "
                f"but got {list(attributes)}"
            )
        normalized = {}
        for name, kind in self.attributes.items():
            try:
                normalized[name] = kind(attributes[name])
            except (IrError, TypeError) as error:
                raise IrError(f"bad attribute {name}: {error}") from None
        return normalized

    def result_types(
        self,
        operands: Sequence[Value],
        attributes: Attributes,
        regions: Sequence[Region],
    ) -> tuple[TensorType, ...]:
        """Checks one use of the op, whose `attributes` are in canonical form."""
        count = len(operands)
        if count != self.arity and not (self.variadic and count > self.arity):
            least = "at least " if self.variadic else ""
            raise IrError(f"takes {least}{self.arity} operand(s), but got {count}")
        extra = len(regions) - self.region_count
        if extra < 0 or (extra and not self.more_regions):
            least = "at least " if self.more_regions else ""
            raise IrError(
                f"takes {least}{self.region_count} region(s), but got {len(regions)}"
            )
        operand_types = []
        for operand in operands:
            if not isinstance(operand, Value):
                raise IrError(f"operands are IR values, not {type(operand).__name__}")
            operand_types.append(operand.type)
        if operand_types:
            check_dtype(operand_types[self.data_operand].dtype, self.dtypes)
        if regions:
            result = self.rule(*operand_types, regions=regions, **attributes)
        else:
            result = self.rule(*operand_types, **attributes)
        return result if isinstance(result, tuple) else (result,)


def describe(tensor_types: Iterable[TensorType]) -> str:
    return f"({', '.join(map(str, tensor_types))})"


def check_dtype(dtype: np.dtype, allowed: DtypeSet, what: str = "operands") -> None:
    if dtype not in allowed:
        names = ", ".join(d.name for d in types.sorted_dtypes(allowed))
        raise IrError(f"does not accept {dtype.name} {what}, only {names}")


def check_same_dtype(*operands: TensorType) -> None:
    if any(operand.dtype != operands[0].dtype for operand in operands):
        raise IrError(f"needs operands of one dtype, but got {describe(operands)}")


def check_dimensions(name: str, dimensions: Sequence[int], rank: int) -> None:
    """Checks that `dimensions` are distinct axes of a tensor of `rank`."""
    if dimensions and (min(dimensions) < 0 or max(dimensions) >= rank):
        raise IrError(f"{name} {dimensions} is out of range for rank {rank}")
    if len(set(dimensions)) != len(dimensions):
        raise IrError(f"{name} {dimensions} repeats a dimension")


def check_lengths(operand: TensorType, **sequences: Sequence[object]) -> None:
    """Checks that each sequence has one entry for each dimension of `operand`."""
    for name, sequence in sequences.items():
        if len(sequence) != operand.rank:
            raise IrError(
                f"{name} needs one entry for each dimension of {operand}, "
                f"but has {len(sequence)}"
            )


def check_combiner(region: Region, dtypes: Sequence[np.dtype]) -> None:
    """Checks that `region` maps two tuples of scalars of `dtypes` to a third."""
    scalars = [TensorType((), dtype) for dtype in dtypes]
    parameters = [value.type for value in region.parameters]
    results = [value.type for value in region.results]
    if parameters != scalars * 2 or results != scalars:
        raise IrError(
            f"needs a region of type {describe(scalars * 2)} -> {describe(scalars)}, "
            f"but got {describe(parameters)} -> {describe(results)}"
        )


def other_dimensions(rank: int, *taken: Sequence[int]) -> tuple[int, ...]:
    """Returns, in order, the axes below `rank` that are in none of `taken`."""
    return tuple(d for d in range(rank) if not any(d in group for group in taken))
