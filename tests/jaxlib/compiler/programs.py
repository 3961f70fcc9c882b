"""Shorthands for writing IR, and the programs that several tests share."""

import numpy as np

from jaxlib.ir.builder import Builder
from jaxlib.ir.types import TensorType


def broadcast(b, x, shape, dimensions=()):
    return b.op("broadcast_in_dim", x, shape=shape, broadcast_dimensions=dimensions)


def like(b, x, number):
    return broadcast(b, b.constant(np.array(number, x.type.dtype)), x.type.shape)


def combiner(name, dtype):
    b = Builder()
    x, y = (b.parameter(TensorType((), dtype)) for _ in range(2))
    return b.region([y if name == "second" else b.op(name, x, y)])


def reduce(b, x, dimensions, name="add", init=0):
    init = b.constant(np.array(init, x.type.dtype))
    regions = [combiner(name, x.type.dtype)]
    return b.op("reduce", x, init, regions=regions, dimensions=dimensions)


def dot(b, x, y, contracting=((1,), (0,)), batch=((), ()), dtype=None):
    return b.op(
        "dot_general",
        x,
        y,
        lhs_contracting_dimensions=contracting[0],
        rhs_contracting_dimensions=contracting[1],
        lhs_batching_dimensions=batch[0],
        rhs_batching_dimensions=batch[1],
        dtype=dtype or x.type.dtype,
    )


def cut(b, x, starts, limits, strides=None):
    strides = strides or (1,) * len(starts)
    return b.op("slice", x, start_indices=starts, limit_indices=limits, strides=strides)


def pad(b, x, low, high, interior):
    return b.op(
        "pad",
        x,
        b.constant(np.ones((), x.type.dtype)),
        edge_padding_low=low,
        edge_padding_high=high,
        interior_padding=interior,
    )


def take_rows(b, x, rows):
    return b.op(
        "gather",
        x,
        rows,
        offset_dims=tuple(range(1, x.type.rank)),
        collapsed_slice_dims=(0,),
        start_index_map=(0,),
        index_vector_dim=1,
        slice_sizes=(1, *x.type.shape[1:]),
    )


def put_rows(b, x, rows, updates, name="add"):
    return b.op(
        "scatter",
        x,
        rows,
        updates,
        regions=[combiner(name, x.type.dtype)],
        update_window_dims=tuple(range(1, x.type.rank)),
        inserted_window_dims=(0,),
        scatter_dims_to_operand_dims=(0,),
        index_vector_dim=1,
    )


def argmax(b, x, dimension):
    inner = Builder()
    scalars = [TensorType((), x.type.dtype), TensorType((), np.int32)]
    old, old_at, new, new_at = map(inner.parameter, scalars * 2)

    def compare(left, direction, right):
        return inner.op("compare", left, right, comparison_direction=direction)

    tied = inner.op("and", compare(old, "EQ", new), compare(old_at, "LT", new_at))
    keep = inner.op("or", compare(old, "GT", new), tied)
    region = inner.region(
        [inner.op("select", keep, old, new), inner.op("select", keep, old_at, new_at)]
    )
    at = b.op("iota", shape=x.type.shape, dtype=np.int32, iota_dimension=dimension)
    inits = b.constant(np.array(-1, x.type.dtype)), b.constant(np.int32(0))
    return b.multi_op(
        "reduce", x, at, *inits, regions=[region], dimensions=(dimension,)
    )


def softmax(b, x):
    shape = x.type.shape
    top = broadcast(b, reduce(b, x, (1,), "maximum", -np.inf), shape, (0,))
    powers = b.op("exponential", b.op("subtract", x, top))
    return b.op("divide", powers, broadcast(b, reduce(b, powers, (1,)), shape, (0,)))


def mix_bits(b, x, y, rounds=20):
    """Add, rotate and xor rounds, shaped like a block cipher's."""
    for n in range(rounds):
        turn = 3 + 7 * n % 26
        x = b.op("add", x, y)
        left = b.op("shift_left", y, like(b, y, turn))
        right = b.op("shift_right_logical", y, like(b, y, 32 - turn))
        y = b.op("xor", b.op("or", left, right), x)
    return x, y


def adam(b, weight, mean, variance, gradient):
    def mix(old, new, rate):
        kept = b.op("multiply", old, like(b, old, rate))
        return b.op("add", kept, b.op("multiply", new, like(b, new, 1 - rate)))

    mean = mix(mean, gradient, 0.9)
    variance = mix(variance, b.op("multiply", gradient, gradient), 0.999)
    scale = b.op("add", b.op("sqrt", variance), like(b, variance, 1e-3))
    return b.op("subtract", weight, b.op("divide", mean, scale)), mean, variance


def training_step(b, x, labels, w1, w2, m1, v1, m2, v2):
    """One Adam step of a two-layer classifier."""
    hidden = b.op("tanh", dot(b, x, w1))
    error = b.op("subtract", softmax(b, dot(b, hidden, w2)), labels)
    slope = b.op("subtract", like(b, hidden, 1), b.op("multiply", hidden, hidden))
    back = b.op("multiply", dot(b, error, w2, ((1,), (1,))), slope)
    g1, g2 = (
        b.op("transpose", dot(b, after, before, ((0,), (0,))), permutation=(1, 0))
        for before, after in ((x, back), (hidden, error))
    )
    return [*adam(b, w1, m1, v1, g1), *adam(b, w2, m2, v2, g2)]


def training_arguments(batch=50, features=24, hidden=40, classes=10):
    rng = np.random.default_rng(0)
    first, second = (features, hidden), (hidden, classes)
    shapes = [(batch, features), (batch, classes), first, second]
    shapes += [first, first, second, second]
    return [rng.uniform(0, 0.2, shape).astype(np.float32) for shape in shapes]
