"""Builds regions and modules op by op, inferring each result's type.

    builder = Builder()
    x = builder.parameter(TensorType((3,), np.float32))
    module = builder.module("square", [builder.op("multiply", x, x)])

A region that an op carries, such as the body of `reduce`, comes from a builder of its
own.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from jaxlib.ir.errors import IrError, op_error
from jaxlib.ir.graph import Module, Op, Region, Value
from jaxlib.ir.ops import table
from jaxlib.ir.types import TensorType


class Builder:
    """Collects the parameters and ops of one region.

    Attributes:
      location: where the ops added from now on come from, for errors and printed text.
    """

    def __init__(self, location: str | None = None) -> None:
        self.location = location
        self._parameters: list[Value] = []
        self._ops: list[Op] = []

    def parameter(self, type: TensorType) -> Value:
        """Adds a parameter after the existing ones."""
        value = Value(type)
        self._parameters.append(value)
        return value

    def constant(self, value: np.ndarray | np.generic) -> Value:
        """Adds a constant.

        A writable array is copied. A read-only contiguous one is shared, so its memory
        must not change afterwards.
        """
        return self.op("constant", value=value)

    def op(
        self,
        name: str,
        /,
        *operands: Value,
        regions: Iterable[Region] = (),
        **attributes: Any,
    ) -> Value:
        """Adds an op that has one result, or raises `IrError` and adds nothing."""
        op = self._make_op(name, operands, tuple(regions), attributes)
        if len(op.results) != 1:
            problem = f"has {len(op.results)} results; add it with multi_op"
            raise op_error(name, self.location, problem)
        self._ops.append(op)
        return op.results[0]

    def multi_op(
        self,
        name: str,
        /,
        *operands: Value,
        regions: Iterable[Region] = (),
        **attributes: Any,
    ) -> tuple[Value, ...]:
        """Adds an op that has any number of results."""
        op = self._make_op(name, operands, tuple(regions), attributes)
        self._ops.append(op)
        return op.results

    def region(self, results: Iterable[Value]) -> Region:
        """Returns everything added so far as a region that yields `results`."""
        return Region(tuple(self._parameters), tuple(self._ops), tuple(results))

    def module(self, name: str, results: Iterable[Value]) -> Module:
        """Returns everything added so far as a program that returns `results`."""
        return Module(name, self.region(results))

    def _make_op(
        self,
        name: str,
        operands: tuple[Value, ...],
        regions: tuple[Region, ...],
        attributes: dict[str, Any],
    ) -> Op:
        try:
            definition = table.lookup(name)
            attributes = definition.normalize(attributes)
            types = definition.result_types(operands, attributes, regions)
        except IrError as error:
            raise op_error(name, self.location, error) from None
        results = tuple(map(Value, types))
        return Op(name, operands, results, attributes, regions, self.location)
