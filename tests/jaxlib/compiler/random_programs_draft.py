"""A random program under construction, and the random data that goes into it."""

import math
import random

import ml_dtypes
import numpy as np

from jaxlib.interpreter import conversion, floats
from jaxlib.ir import types
from jaxlib.ir.builder import Builder
from tests.jaxlib.compiler import random_programs_tolerances as tolerances

# Sizes on both sides of every vector width.
_SIZES = (1, 1, 2, 2, 3, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 33, 64, 67)
_LARGE_SHAPES = (
    (131_101,), (521, 257), (3, 45_007), (45_007, 3), (37, 65, 57), (256, 512),
    (2, 260, 1, 259),
)  # fmt: skip


def edge_values(dtype):
    """Returns the values of a real `dtype` at which ops most often go wrong."""
    if dtype in types.INTEGERS:
        info = np.iinfo(dtype)
        values = [0, 1, 2, info.bits - 1, info.bits, info.max - 1, info.max, info.min]
        return np.array(values + ([-1, -2] if info.min else [info.max // 2 + 1]), dtype)
    info = ml_dtypes.finfo(dtype)
    sizes = [0, 0.5, 1, 1.5, 2.5, 128, 256, 2**31, 2**32, 2**63, 2**64, np.inf, np.nan]
    sizes += map(float, [info.max, info.tiny, info.smallest_subnormal, info.eps])
    with np.errstate(over="ignore"):
        return np.array(sizes + [-float(size) for size in sizes], float).astype(dtype)


def random_array(rng, shape, dtype):
    """Small round numbers or arbitrary ones, at times with edge values mixed in."""
    if dtype == types.BOOL:
        return np.asarray(rng.random(shape) < rng.choice([0.05, 0.5, 0.5, 0.95]))
    if dtype in types.COMPLEXES:
        part = types.real_dtype(dtype)
        return floats.make_complex(
            random_array(rng, shape, part), random_array(rng, shape, part)
        )
    small = rng.random() < 0.6
    if dtype in types.INTEGERS:
        info = np.iinfo(dtype)
        low, high = (max(info.min, -9), 9) if small else (info.min, info.max)
        array = rng.integers(low, high, shape, dtype, endpoint=True)
    else:
        wide = rng.integers(-12, 13, shape) / 4 if small else rng.normal(0, 2, shape)
        array = conversion.convert(np.asarray(wide), dtype=dtype)
    if rng.random() < 0.2:
        array = np.where(
            rng.random(shape) < 0.2, rng.choice(edge_values(dtype), shape), array
        )
    return np.asarray(array)


class Draft:
    """Runs each op as it is added, so `expected` holds the result of every value."""

    def __init__(self, seed, large):
        self.random = random.Random(seed)
        self.data = np.random.default_rng(seed)
        self.builder = Builder()
        self.expected = {}
        self.max_size = 300_000 if large else 3000
        # A program keeps to a few shapes and dtypes, so that its values can meet.
        self._shapes = [self._new_shape() for _ in range(2)]
        if large:
            self._shapes = [self.random.choice(_LARGE_SHAPES)]
        self._dtypes = [
            types.FLOAT32,
            *self.random.sample(types.sorted_dtypes(types.ALL_DTYPES), 2),
        ]

    def chance(self, probability):
        return self.random.random() < probability

    def size(self):
        return 0 if self.chance(0.03) else self.random.choice(_SIZES)

    def _new_shape(self):
        rank = self.random.choice([0, 1, 1, 2, 2, 2, 3, 3, 4])
        while not self.fits(shape := tuple(self.size() for _ in range(rank))):
            pass
        return shape

    def fits(self, shape):
        return len(shape) <= 5 and math.prod(max(n, 1) for n in shape) <= self.max_size

    def dtype(self, dtypes):
        usual = [dtype for dtype in self._dtypes if dtype in dtypes]
        return self.random.choice(
            usual if usual and self.chance(0.9) else types.sorted_dtypes(dtypes)
        )

    def subset(self, items, probability=0.5):
        return [item for item in items if self.chance(probability)]

    def shuffled(self, items):
        return self.random.sample(list(items), len(items))

    def is_exact(self, value):
        return self.expected[value].tolerance is None

    def add(self, name, *operands, **attributes):
        """Adds an op and returns its first result."""
        self.builder.location = f"op {len(self.expected)}"
        results = self.builder.multi_op(name, *operands, **attributes)
        op = self.builder.region([]).ops[-1]
        known = tolerances.propagate(op, [self.expected[value] for value in operands])
        self.expected.update(zip(results, known))
        return results[0]

    def constant(self, value, dtype):
        return self.add("constant", value=np.asarray(value, dtype))

    def input(self, array):
        """Adds `array` as a parameter or as a constant."""
        if self.chance(0.2):
            return self.add("constant", value=array)
        value = self.builder.parameter(types.TensorType(array.shape, array.dtype))
        self.expected[value] = tolerances.Expected(array)
        return value

    def pick(self, dtypes=types.ALL_DTYPES, shape=None, exact=False):
        """A value of one of `dtypes`: most often a recent one, else a new one."""
        candidates = [
            value
            for value in self.expected
            if value.type.dtype in dtypes
            and shape in (None, value.type.shape)
            and (not exact or self.is_exact(value))
        ]
        if candidates and self.chance(0.85 if shape is None else 0.6):
            return self.random.choice(
                candidates[-2:] if self.chance(0.6) else candidates
            )
        if shape is None:
            shape = self.random.choice(self._shapes)
        return self._new_value(tuple(shape), self.dtype(dtypes), exact)

    def pick_like(self, value, shape=None, exact=False):
        shape = value.type.shape if shape is None else tuple(shape)
        return self.pick({value.type.dtype}, shape, exact)

    def _new_value(self, shape, dtype, exact):
        if shape and self.chance(0.3):
            kept = self.subset(range(len(shape)))
            source = self.pick({dtype}, tuple(shape[d] for d in kept), exact)
            return self.add(
                "broadcast_in_dim", source, shape=shape, broadcast_dimensions=kept
            )
        if self.chance(0.1):
            return self.add("convert", self.pick(shape=shape, exact=True), dtype=dtype)
        return self.input(random_array(self.data, shape, dtype))

    def indices(self, shape, limit, dtype):
        """Integers that mostly lie from 0 to `limit`, and are sometimes wild."""
        if self.chance(0.15):
            return self.pick({dtype}, tuple(shape))
        slack = self.random.choice([0, 2])
        array = self.data.integers(-slack, limit + slack, shape, endpoint=True)
        return self.input(np.asarray(array).astype(dtype))
