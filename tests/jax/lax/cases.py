"""One table of lax operations, each with a NumPy reference and an operand recipe."""

import dataclasses
import functools
import operator
import zlib
from collections.abc import Callable

import numpy as np
from scipy import special

from jax import lax


@dataclasses.dataclass(frozen=True)
class Operand:
    """Random values in `[low, high)`; complex ones also get an imaginary part."""

    shape: tuple[int, ...]
    dtype: str = "float64"
    low: float = -2
    high: float = 2

    def draw(self, rng):
        kind = np.dtype(self.dtype).kind
        if kind == "b":
            return np.asarray(rng.random(self.shape) < 0.5)
        if kind in "iu":
            return np.asarray(rng.integers(self.low, self.high, self.shape), self.dtype)
        values = rng.uniform(self.low, self.high, self.shape)
        if kind == "c":
            values = values + 1j * rng.uniform(0.2, 1, self.shape) * rng.choice(
                [-1, 1], self.shape
            )
        return np.asarray(values, self.dtype)


@dataclasses.dataclass(frozen=True)
class Case:
    name: str
    function: Callable
    reference: Callable
    operands: tuple[Operand, ...]
    smooth: bool = True

    def draw(self, seed=0):
        rng = np.random.default_rng([zlib.crc32(self.name.encode()), seed])
        return [operand.draw(rng) for operand in self.operands]


CASES: list[Case] = []


def case(name, function, reference, *operands, smooth=True):
    types = ",".join(f"{o.dtype}{list(o.shape)}".replace(" ", "") for o in operands)
    CASES.append(Case(f"{name}({types})", function, reference, operands, smooth))


def real(*shape, low=-2.0, high=2.0):
    return Operand(shape, "float64", low, high)


def cplx(*shape):
    return Operand(shape, "complex128")


def ints(*shape, low=-9, high=9, dtype="int32"):
    return Operand(shape, dtype, low, high)


def bools(*shape):
    return Operand(shape, "bool")


def same(name, reference, *operands, **options):
    case(name, getattr(lax, name), reference, *operands, **options)


def fixed(name, arguments, reference, *operands, **options):
    """The lax function `name`, with `arguments` after the operands."""
    function = getattr(lax, name)
    case(
        f"{name}{arguments}".replace(" ", ""),
        lambda *xs: function(*xs, *arguments),
        reference,
        *operands,
        **options,
    )


# Elementwise operations.

for name, reference, low, high in [
    ("sqrt", np.sqrt, 0.2, 3),
    ("rsqrt", lambda x: 1 / np.sqrt(x), 0.2, 3),
    ("exp", np.exp, -2, 2),
    ("exp2", np.exp2, -2, 2),
    ("expm1", np.expm1, -2, 2),
    ("log", np.log, 0.2, 3),
    ("log1p", np.log1p, -0.8, 3),
    ("logistic", lambda x: 1 / (1 + np.exp(-x)), -2, 2),
    ("sin", np.sin, -2, 2),
    ("cos", np.cos, -2, 2),
    ("tan", np.tan, -1, 1),
    ("asin", np.arcsin, -0.9, 0.9),
    ("acos", np.arccos, -0.9, 0.9),
    ("atan", np.arctan, -2, 2),
    ("sinh", np.sinh, -2, 2),
    ("cosh", np.cosh, -2, 2),
    ("tanh", np.tanh, -2, 2),
    ("asinh", np.arcsinh, -2, 2),
    ("acosh", np.arccosh, 1.2, 3),
    ("atanh", np.arctanh, -0.9, 0.9),
    ("neg", np.negative, -2, 2),
    ("abs", np.abs, -2, 2),
    ("sign", lambda x: x / np.abs(x), -2, 2),
    ("reciprocal", np.reciprocal, 0.2, 3),
    ("conj", lambda x: np.conj(x).astype(np.result_type(x, np.complex64)), -2, 2),
]:
    same(name, reference, real(5, low=low, high=high))
    same(name, reference, cplx(5))

for name, reference in [
    ("cbrt", np.cbrt),
    ("erf", special.erf),
    ("erfc", special.erfc),
    ("erf_inv", special.erfinv),
    ("floor", np.floor),
    ("ceil", np.ceil),
    ("round", np.round),
    ("is_finite", np.isfinite),
]:
    same(name, reference, real(2, 3, low=-0.9, high=0.9))

for name, reference in [
    ("add", np.add),
    ("sub", np.subtract),
    ("mul", np.multiply),
    ("max", np.maximum),
    ("min", np.minimum),
]:
    same(name, reference, real(2, 1), real(1, 3))
    same(name, reference, cplx(), cplx(3))
    same(name, reference, ints(3), ints())

same("div", np.divide, real(2, 1), real(2, 3, low=0.5))
same("div", np.divide, cplx(3), cplx())
same("div", lambda x, y: np.trunc(x / y).astype(x.dtype), ints(5), ints(5, low=1))
same("rem", np.fmod, real(5, low=-9, high=9), real(low=0.5))
same("rem", np.fmod, ints(5), ints(5, low=1))
same("atan2", np.arctan2, real(2, 3), real(1, 3))
same("nextafter", np.nextafter, real(3), real())
same("pow", np.power, real(2, 1, low=0.3), real(1, 3))
same("pow", np.power, cplx(3), cplx())
same(
    "pow",
    lambda x, y: np.power(x, y.astype(x.dtype)),
    real(low=-2, high=-0.5),
    ints(6, low=-3, high=4),
)
same("square", np.square, cplx(3))
for power in (-3, 0, 1, 2, 11):
    fixed("integer_pow", (power,), lambda x, power=power: x**power, real(3, low=0.5))
fixed("integer_pow", (3,), lambda x: x**3, ints(4))
same("sign", np.sign, ints(6, low=0, high=3, dtype="uint8"))
same("abs", np.abs, ints(6))
same("max", np.maximum, bools(6), bools(6))
same(
    "clamp",
    lambda low, x, high: np.clip(x, low, high),
    real(2, 4),
    real(2, 4),
    real(2, 4),
)
same(
    "clamp",
    lambda low, x, high: np.clip(x, low, high),
    real(high=0),
    real(8),
    real(low=0),
)
same("real", np.real, cplx(3))
same("imag", np.imag, cplx(3))
same("complex", lambda x, y: x + 1j * y, real(2, 1), real(2, 3))

for name in ("eq", "ne", "lt", "le", "gt", "ge"):
    same(name, getattr(operator, name), ints(8, low=0, high=3), ints(low=0, high=3))
for name in ("bitwise_and", "bitwise_or", "bitwise_xor"):
    same(name, getattr(np, name), ints(4), ints(4))
same("bitwise_not", np.invert, bools(4))
same("shift_left", np.left_shift, ints(4), ints(4, low=0))
same("shift_right_arithmetic", np.right_shift, ints(4), ints(4, low=0))
same(
    "shift_right_logical",
    lambda x, y: (x.view("u4") >> y.view("u4")).view("i4"),
    ints(4),
    ints(4, low=0),
)
same("population_count", np.bitwise_count, ints(6, low=0, high=256, dtype="uint8"))
same(
    "clz",
    lambda x: np.uint8([8 - int(v).bit_length() for v in x]),
    ints(6, low=0, high=40, dtype="uint8"),
)

same("select", np.where, bools(2, 3), real(2, 3), real(2, 3))
same("select", np.where, bools(), cplx(3), cplx(3))
same(
    "select_n",
    lambda i, *xs: np.choose(i, xs, mode="clip"),
    ints(8, low=-1, high=4),
    real(8),
    real(8),
    real(8),
)

# Conversions.

fixed(
    "convert_element_type",
    (complex,),
    lambda x: x.astype(np.result_type(x, np.complex64)),
    real(3),
)
fixed(
    "convert_element_type",
    ("int8",),
    lambda x: x.astype("int8"),
    real(5, low=-9, high=9),
)
fixed(
    "bitcast_convert_type", ("uint8",), lambda x: x.view("uint8").reshape(3, 4), ints(3)
)
fixed(
    "bitcast_convert_type",
    ("int32",),
    lambda x: x.view("int32")[:, 0],
    ints(3, 2, dtype="int16"),
)
case("copy", lax.copy_p.bind, np.copy, real(3))
same("stop_gradient", np.copy, real(3), smooth=False)

# Reductions.

for name, reference in [
    ("sum", np.sum),
    ("prod", np.prod),
    ("max", np.max),
    ("min", np.min),
]:
    fixed(
        f"reduce_{name}",
        ((2, 0),),
        functools.partial(reference, axis=(0, 2)),
        real(3, 2, 2),
    )
    fixed(f"reduce_{name}", ((0,),), functools.partial(reference, axis=0), cplx(5))
fixed("reduce_prod", ((0,),), functools.partial(np.prod, axis=0), real(0, 2))
fixed("reduce_sum", ((),), np.copy, real(2))
fixed("reduce_max", ((1,),), functools.partial(np.max, axis=1), ints(2, 3, high=0))
fixed("reduce_min", ((1,),), functools.partial(np.min, axis=1), bools(4, 2))
for name in ("and", "or", "xor"):
    fold = functools.partial(getattr(np, f"bitwise_{name}").reduce, axis=1)
    fixed(f"reduce_{name}", ((1,),), fold, ints(2, 3, low=0, high=256, dtype="uint8"))
    fixed(f"reduce_{name}", ((1,),), fold, bools(4, 2))
fixed(
    "argmax",
    (1, "int32"),
    lambda x: np.argmax(x, 1).astype("int32"),
    ints(4, 5, low=0, high=3),
)
fixed("argmin", (0, "uint8"), lambda x: np.argmin(x, 0).astype("uint8"), real(4, 3))

# Shapes.


def _pad(x, value, config):
    for axis, (low, high, interior) in enumerate(config):
        x = np.moveaxis(x, axis, 0)
        blank = np.full(x.shape[1:], value)
        rows = [item for row in x for item in [*[blank] * interior, row]][interior:]
        rows = [blank] * low + rows + [blank] * high
        x = np.stack(rows[max(-low, 0) : len(rows) - max(-high, 0)], axis)
    return x


fixed("broadcast", ((2,),), lambda x: np.stack([x, x]), real(3))
fixed(
    "broadcast_in_dim",
    ((2, 4, 3, 1), (0, 2)),
    lambda x: np.broadcast_to(x[:, None, :, None], (2, 4, 3, 1)),
    real(1, 3),
)
fixed("broadcast_to_rank", (3,), lambda x: x[None, None], real(3))
fixed("expand_dims", ((-1, 0),), lambda x: x[None, :, None], real(3))
fixed("reshape", ((3, 2),), lambda x: x.reshape(3, 2), real(2, 3))
fixed(
    "reshape",
    ((6, 4), (1, 2, 0)),
    lambda x: x.transpose(1, 2, 0).reshape(6, 4),
    real(2, 3, 4),
)
fixed("collapse", (1,), lambda x: x.reshape(2, 6), real(2, 3, 2))
fixed("squeeze", ((0, -1),), np.squeeze, real(1, 3, 1))
fixed("transpose", ((1, 2, 0),), lambda x: x.transpose(1, 2, 0), real(2, 3, 4))
fixed("rev", ((0, 2),), lambda x: x[::-1, :, ::-1], real(2, 3, 2))
case(
    "concatenate",
    lambda *xs: lax.concatenate(xs, 1),
    lambda *xs: np.concatenate(xs, 1),
    real(2, 1),
    real(2, 0),
    real(2, 3),
)
for config in [((1, 2, 1), (0, 0, 2)), ((-1, 1, 0), (2, -2, 1))]:
    fixed("pad", (config,), functools.partial(_pad, config=config), real(2, 3), real())
case("full", lambda x: lax.full((2, 3), x), lambda x: np.full((2, 3), x), real())
case(
    "iota",
    lambda x: lax.add(x, lax.broadcasted_iota("int32", (2, 3), 1)),
    lambda x: x + np.int32([0, 1, 2]),
    ints(2, 3),
)

# Slices.


def _block(shape, starts, sizes):
    starts = [int(s) + n if s < 0 else int(s) for s, n in zip(starts, shape)]
    starts = np.clip(starts, 0, np.subtract(shape, sizes))
    return tuple(slice(start, start + size) for start, size in zip(starts, sizes))


def _update(x, update, starts):
    x = x.copy()
    x[_block(x.shape, starts, update.shape)] = update
    return x


fixed("slice", ((1, 0), (5, 3), (2, 3)), lambda x: x[1:5:2, 0:3:3], real(6, 4))
fixed("slice", ((1,), (1,), (2,)), lambda x: x[1:1], real(3))
fixed("slice_in_dim", (-2, None, 1, -1), lambda x: x[:, -2:], real(2, 4))
fixed("index_in_dim", (-1, 1, False), lambda x: x[:, -1], real(2, 4))
fixed(
    "dynamic_slice",
    ((2, 3),),
    lambda x, i: x[_block(x.shape, i, (2, 3))],
    real(4, 5),
    ints(2, low=-6, high=6),
)
fixed(
    "dynamic_index_in_dim",
    (1, False),
    lambda x, i: x[:, min(i, 3)],
    real(2, 4),
    ints(low=0, high=6, dtype="uint8"),
)
same("dynamic_update_slice", _update, real(4, 5), real(2, 3), ints(2, low=-6, high=6))
fixed(
    "dynamic_update_index_in_dim",
    (1,),
    lambda x, u, i: _update(x, u[:, None], (0, i)),
    real(2, 4),
    real(2),
    ints(low=-4, high=4, dtype="int8"),
)
case(
    "index_take",
    lambda x, i, j: lax.index_take(x, (i, j), (2, 0)),
    lambda x, i, j: x[j % 2, :, i % 4],
    real(2, 3, 4),
    ints(5),
    ints(5),
)

# Gathers and scatters of blocks `x[i : i + 2, :2, j]`, whose coordinates are `(j, i)`.

_AXES = ((0, 2), (2,), (2, 0))


def _blocks(indices, mode):
    for position, (j, i) in enumerate(indices):
        if mode == "clip":
            j, i = np.clip(j, 0, 2), np.clip(i, 0, 2)
        if 0 <= j <= 2 and 0 <= i <= 2:
            yield position, np.s_[i : i + 2, :2, j]


def _gather(x, indices, mode):
    out = np.full((2, len(indices), 2), 7, x.dtype)
    for position, block in _blocks(indices, mode):
        out[:, position] = x[block]
    return out


def _scatter(x, indices, updates, combine, mode):
    x = x.copy()
    for position, block in _blocks(indices, mode):
        x[block] = combine(x[block], updates[:, position])
    return x


for mode, indices in [
    ("clip", ints(6, 2, low=-1, high=4)),
    ("fill", ints(6, 2, low=-1, high=4, dtype="int8")),
    ("promise_in_bounds", ints(6, 2, low=0, high=3)),
]:
    case(
        f"gather-{mode}",
        functools.partial(
            lax.gather,
            dimension_numbers=lax.GatherDimensionNumbers(*_AXES),
            slice_sizes=(2, 2, 1),
            mode=mode,
            fill_value=7,
        ),
        functools.partial(_gather, mode=mode),
        real(4, 3, 3),
        indices,
    )
    for name, combine in [
        ("scatter", lambda old, new: new),
        ("scatter_add", np.add),
        ("scatter_mul", np.multiply),
        ("scatter_min", np.minimum),
        ("scatter_max", np.maximum),
    ]:
        if mode != "promise_in_bounds":
            case(
                f"{name}-{mode}",
                functools.partial(
                    getattr(lax, name),
                    dimension_numbers=lax.ScatterDimensionNumbers(*_AXES),
                    mode=mode,
                ),
                functools.partial(_scatter, combine=combine, mode=mode),
                real(4, 3, 3),
                indices,
                real(2, 6, 2),
                smooth=name != "scatter_mul",
            )

_APART = np.int32([[0, 0], [0, 2], [1, 1], [5, 0]])
case(
    "scatter_mul-unique",
    lambda x, u: lax.scatter_mul(
        x, _APART, u, lax.ScatterDimensionNumbers(*_AXES), unique_indices=True
    ),
    lambda x, u: _scatter(x, _APART, u, np.multiply, "drop"),
    real(4, 3, 3),
    real(2, 4, 2),
)

# Contractions.

same("dot", np.dot, real(2, 3), real(3, 4))
same("dot", np.dot, cplx(3), cplx(3))
same("dot", np.dot, real(2, 3), cplx(3))
same("dot", np.dot, ints(2, 3), ints(3))
same("dot", lambda x, y: np.dot(x.astype(y.dtype), y), ints(3), real(3, 2))
same("batch_matmul", np.matmul, real(2, 3, 4), real(2, 4, 2))
fixed(
    "dot_general",
    ((((3, 0), (0, 2)), ((2,), (3,))),),
    functools.partial(np.einsum, "aibc,cjab->bij"),
    real(2, 3, 4, 5),
    real(5, 6, 2, 4),
)
fixed("dot_general", ((((), ()), ((), ())),), np.outer, real(2), real(3))
fixed(
    "dot",
    (None, "int32"),
    lambda x, y: x.astype("int32") @ y,
    ints(2, 3, low=90, high=127, dtype="int8"),
    ints(3, low=90, high=127, dtype="int8"),
)

# Running totals and sorting.

for name, reference in [
    ("cumsum", np.cumsum),
    ("cumprod", np.cumprod),
    ("cummax", np.maximum.accumulate),
    ("cummin", np.minimum.accumulate),
    ("cumlogsumexp", np.logaddexp.accumulate),
]:
    fixed(name, (1,), functools.partial(reference, axis=1), real(2, 3))
fixed("cumsum", (0, True), lambda x: np.cumsum(x[::-1])[::-1], cplx(5))
fixed("cumprod", (0, True), lambda x: np.cumprod(x[::-1])[::-1], real(4))
same("cumlogsumexp", lambda x: np.log(np.cumsum(np.exp(x))), cplx(2))

fixed("sort", (0,), functools.partial(np.sort, axis=0), real(4, 2))
case(
    "sort_key_val",
    lambda keys, values: lax.sort_key_val(keys, values)[1],
    lambda keys, values: values[np.argsort(keys, kind="stable")],
    ints(5, low=0, high=3),
    cplx(5),
)
case("top_k", lambda x: lax.top_k(x, 2)[0], lambda x: -np.sort(-x)[:, :2], real(3, 4))
fixed(
    "reduce_precision",
    (5, 10),
    lambda x: x.astype("float16").astype(x.dtype),
    real(2, 3),
    smooth=False,
)

# Windows and general reductions.

for operand in (real, cplx):
    fixed(
        "conv",
        ((2,), "VALID"),
        lambda x, w: np.einsum("ncpk,ock->nop", x.reshape(1, 2, 2, 2), w),
        operand(1, 2, 4),
        operand(3, 2, 2),
    )
for name, start, reference in [
    ("add", 0.0, np.add),
    ("max", -np.inf, np.maximum),
    ("min", np.inf, np.minimum),
]:
    case(
        f"reduce_window_{name}",
        lambda x, start=start, name=name: lax.reduce_window(
            x, start, getattr(lax, name), (2,), (1,), "VALID"
        ),
        lambda x, reference=reference: reference(x[:-1], x[1:]),
        real(4),
    )
case(
    "reduce",
    lambda x: lax.reduce(x, 0.0, lambda a, b: a + b + a * b, (0,)),
    lambda x: np.prod(1 + x, 0) - 1,
    real(3, 2, low=-0.5, high=0.5),
)

# Special functions. Parameters without second derivatives are held fixed.

for name, reference, parameters in [
    ("lgamma", special.gammaln, ()),
    ("digamma", special.digamma, ()),
    ("bessel_i0e", special.i0e, ()),
    ("bessel_i1e", special.i1e, ()),
    ("polygamma", special.polygamma, (1,)),
    ("zeta", special.zeta, (2,)),
    ("igamma", special.gammainc, (2,)),
    ("igammac", special.gammaincc, (2,)),
    ("betainc", special.betainc, (2, 3)),
]:
    case(
        name,
        lambda x, name=name, parameters=parameters: getattr(lax, name)(
            *(lax.full_like(x, p) for p in parameters), x
        ),
        lambda x, reference=reference, parameters=parameters: reference(
            *parameters, x
        ).astype(x.dtype),
        real(2, low=0.3, high=0.9),
    )


def _gamma_slope(a, x, quantile=False):
    """The power series of the lower tail, differentiated term by term."""
    n, wide = np.arange(60.0)[:, None] + a, x.astype(float)
    terms = np.exp(n * np.log(wide) - wide - special.gammaln(n + 1))
    slope = np.sum(terms * (np.log(wide) - special.digamma(n + 1)), 0)
    return (-slope * wide / (terms[0] * a) if quantile else slope).astype(x.dtype)


for name, quantile in [("igamma_grad_a", False), ("random_gamma_grad", True)]:
    same(
        name,
        functools.partial(_gamma_slope, quantile=quantile),
        *[real(2, low=0.5, high=3)] * 2,
        smooth=False,
    )
