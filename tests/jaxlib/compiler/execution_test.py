"""Compiled results equal interpreted ones, for each layout of a kernel."""

import itertools

import numpy as np
import pytest

from jaxlib.ir import types
from tests.jaxlib.compiler import harness, programs
from tests.jaxlib.compiler.harness import sample

WIDTHS = [np.bool_, np.uint8, types.BFLOAT16, np.float32, np.int64, np.complex64]


@pytest.fixture(params=["avx512", "avx2", "baseline"])
def check(request):
    if not harness.has_instruction_set(request.param):
        pytest.skip(f"This CPU has no {request.param}.")

    def check(function, *arguments, **options):
        module = harness.trace(function, *arguments)
        harness.check(module, list(arguments), instruction_set=request.param, **options)

    return check


@pytest.mark.parametrize("dtype", WIDTHS)
def test_tails_of_every_width(check, dtype):
    arrays = [sample((n,), dtype, n) for n in (1, 2, 3, 16, 17, 63, 131)]
    check(lambda b, *xs: [b.op("add", x, x) for x in xs], *arrays)


@pytest.mark.parametrize("dtype", WIDTHS)
def test_views(check, dtype):
    def views(b, x, row, column):
        return [
            b.op("transpose", x, permutation=(1, 0)),
            b.op("reverse", x, dimensions=(0, 1)),
            programs.cut(b, x, (1, 0), (19, 37), (3, 2)),
            programs.cut(b, x, (0, 5), (19, 6)),
            programs.broadcast(b, row, (19, 3), (1,)),
            programs.broadcast(b, column, (19, 3), (0,)),
        ]

    check(views, sample((19, 37), dtype), sample((3,), dtype), sample((19,), dtype))


@pytest.mark.parametrize("repeats", [2, 3, 5])
def test_doubling_shuffled_bytes(check, repeats):
    def double(b, x):
        repeated = programs.broadcast(b, x, (131, repeats), (0,))
        flat = b.op("reshape", repeated, shape=(131 * repeats,))
        views = [flat, b.op("reverse", x, dimensions=(0,))]
        return [b.op("add", view, view) for view in views]

    check(double, sample((131,), np.int8))


def test_doubling_the_tail_of_a_reduction_of_bytes(check):
    check(
        lambda b, x: programs.reduce(b, b.op("add", x, x), (0,), "maximum"),
        sample((4099,), np.uint8),
    )


def test_widening_product_of_shuffled_and_bitcast_floats(check):
    def product(b, x, y):
        bits = b.op("bitcast_convert", y, dtype=np.int32)
        return programs.dot(b, x, bits, ((1, 0), (0, 1)), dtype=np.int64)

    check(product, sample((7, 33), np.int32), sample((33, 7)))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_scalar_select_reads_only_its_operands(check, dtype):
    def choose(b, x, y, z):
        return b.op("select", b.op("compare", x, y, comparison_direction="GT"), z, y)

    check(choose, *(np.array(number, dtype) for number in (2, -2, 0.25)))


def test_irregular_index_in_a_tail_of_one_lane(check):
    def total(b, x):
        flat = b.op("reshape", b.op("transpose", x, permutation=(1, 0)), shape=(35,))
        return programs.reduce(b, programs.cut(b, flat, (1,), (34,)), (0,))

    check(total, sample((5, 7)))


def test_every_permutation(check):
    def transposes(b, x):
        orders = itertools.permutations(range(3))
        return [b.op("transpose", x, permutation=order) for order in orders]

    check(transposes, sample((18, 3, 21)), parallel_threshold=1)


def test_reshapes_that_need_divisions(check):
    def shuffle(b, x):
        for shape in [(10, 21), (14, 15), (35, 6), (7, 30), (42, 5), (3, 70)]:
            x = b.op("transpose", b.op("reshape", x, shape=shape), permutation=(1, 0))
        return x

    check(shuffle, np.arange(210, dtype=np.int32))


@pytest.mark.parametrize("shape", [(5, 3, 7), (37, 2, 19), (3, 70, 2)])
def test_sums_over_every_set_of_axes(check, shape):
    subsets = [s for n in range(4) for s in itertools.combinations(range(3), n)]
    check(
        lambda b, x: [programs.reduce(b, x, s, init=5) for s in subsets],
        sample(shape),
        parallel_threshold=1,
    )


@pytest.mark.parametrize(
    "shape, dimensions",
    [
        ((70_001,), (0,)),
        ((131_072,), (0,)),
        ((2, 66_003), (1,)),
        ((1_101, 250), (0,)),
        ((30_011, 3), (0,)),
        ((3, 2, 70_001), (0, 2)),
    ],
)
def test_split_reductions(check, shape, dimensions):
    def sum_and_keep(b, x):
        y = b.op("add", x, x)
        return y, b.op("negate", programs.reduce(b, y, dimensions, init=5))

    check(sum_and_keep, sample(shape, np.int32), parallel_threshold=1)


@pytest.mark.parametrize(
    "shape, dimension", [((9, 3), 1), ((9, 37), 1), ((37, 9), 0), ((1, 70_001), 1)]
)
def test_general_combiner(check, shape, dimension):
    check(lambda b, x: programs.argmax(b, x, dimension), sample(shape))


@pytest.mark.parametrize("dtype", [np.bool_, np.int8, np.uint64, np.float16])
def test_identities_of_known_combiners(check, dtype):
    names = ["add", "multiply", "maximum", "minimum"]
    names += [] if dtype == np.float16 else ["and", "or", "xor"]

    def reductions(b, *xs):
        return [programs.reduce(b, x, (0,), n, 1) for x in xs for n in names]

    check(reductions, np.ones(67, dtype), np.zeros(67, dtype))


@pytest.mark.parametrize("dtype", [np.bool_, np.float32, np.complex128])
def test_assembled_results(check, dtype):
    def assemble(b, x, y):
        return [
            b.op("concatenate", x, y, x, dimension=1),
            b.op("concatenate", y, y, y, dimension=1),
            programs.pad(b, x, (1, 2), (0, 1), (0, 0)),
            programs.pad(b, x, (-3, 1), (2, -4), (1, 2)),
            programs.pad(b, y, (0, -1), (0, 2), (0, 0)),
        ]

    check(assemble, sample((21, 5), dtype), sample((21, 1), dtype))


def test_large_padding(check):
    check(lambda b, x: programs.pad(b, x, (0, 2), (0, 1), (0, 0)), sample((130, 130)))


@pytest.mark.parametrize("dtype", [np.int8, np.int32, np.int64, np.uint64])
@pytest.mark.parametrize("shape", [(300,), (300, 3), (300, 37)])
def test_indices_out_of_range(check, dtype, shape):
    limits = np.iinfo(dtype)
    numbers = [limits.min, limits.max, -1, 0, 5, 5, 127, 299, 300, 2**32 + 1] * 2
    rows = np.array([n for n in numbers if limits.min <= n <= limits.max], dtype)

    def index(b, x, rows, updates):
        return [
            programs.take_rows(b, x, rows),
            programs.put_rows(b, x, rows, updates),
            programs.put_rows(b, x, rows, updates, "second"),
        ]

    check(index, sample(shape), rows, sample((len(rows), *shape[1:]), seed=1))


@pytest.mark.parametrize("start", [-(2**31), 3, 2**31 - 1])
def test_dynamic_windows(check, start):
    def shift(b, x, start):
        x = b.op("negate", x)
        zero = b.constant(np.int32(0))
        window = b.op("dynamic_slice", x, zero, zero, slice_sizes=(4, 19))
        moved = b.op("dynamic_update_slice", x, window, start, start)
        return moved, b.op("dynamic_slice", moved, start, start, slice_sizes=(2, 18))

    check(shift, sample((20, 23)), np.array(start, np.int32))


@pytest.mark.parametrize("wide", [np.uint64, np.float32])
@pytest.mark.parametrize("narrow", [np.int8, np.uint16])
def test_bitcasts_that_change_the_width(check, wide, narrow):
    x = np.random.default_rng(0).uniform(1, 2**60, 19).astype(wide)
    check(
        lambda b, x, y: [
            b.op("bitcast_convert", x, dtype=narrow),
            b.op("bitcast_convert", y, dtype=wide),
        ],
        x,
        x.view(narrow).reshape(19, -1),
    )


@pytest.mark.parametrize(
    "left, right, contracting, batch",
    [
        ((9, 11), (11, 13), ((1,), (0,)), ((), ())),
        ((11, 9), (13, 11), ((0,), (1,)), ((), ())),
        ((9, 2, 11), (2, 11, 13), ((2,), (1,)), ((1,), (0,))),
        ((9, 11, 2), (11, 13, 2), ((1,), (0,)), ((2,), (2,))),
        ((9, 3, 4), (4, 3, 13), ((2, 1), (0, 1)), ((), ())),
        ((3, 11, 3), (11, 13), ((1,), (0,)), ((), ())),
        ((40, 50), (50,), ((1,), (0,)), ((), ())),
        ((2, 3), (3, 2), ((1,), (0,)), ((), ())),
        ((40,), (50,), ((), ()), ((), ())),
    ],
)
def test_products(check, left, right, contracting, batch):
    dtypes = [(np.float32,) * 2, (np.complex128,) * 2, (np.bool_,) * 2]
    dtypes += [(np.int8, np.int32), (types.BFLOAT16,) * 2]
    arguments = [
        sample(s, d, n) for d, _ in dtypes for n, s in enumerate((left, right))
    ]

    def products(b, *xs):
        return [
            programs.dot(b, x, y, contracting, batch, result)
            for x, y, (_, result) in zip(xs[::2], xs[1::2], dtypes)
        ]

    check(products, *arguments)


def test_empty_arrays(check):
    def use(b, empty, x, rows):
        return [
            b.op("tanh", empty),
            programs.reduce(b, empty, (0,), init=3),
            programs.dot(b, empty, empty, ((0,), (0,))),
            b.op("concatenate", empty, x, empty, dimension=0),
            programs.pad(b, empty, (1, 0), (1, 0), (0, 0)),
            programs.take_rows(b, x, rows),
            programs.put_rows(b, x, rows, empty),
        ]

    check(use, sample((0, 4)), sample((2, 4)), sample((0,), np.int32))


def test_results_that_are_not_computed(check):
    def forward(b, x):
        y = b.op("negate", x)
        table = b.constant(np.arange(6))
        return x, y, y, b.op("reshape", y, shape=(6,)), table, b.constant(np.int8(3))

    check(forward, sample((2, 3)))


def test_kernel_in_place_with_a_tail(check):
    def scale(b, x, y):
        product = programs.dot(b, x, y)
        return b.op("add", product, product)

    check(scale, sample((101, 4)), sample((4, 103)), parallel_threshold=1)


@pytest.mark.parametrize("max_fusion_size", [1, 30, 400])
def test_cipher_rounds(check, max_fusion_size):
    words = [sample((37,), np.uint32, seed) for seed in range(2)]
    check(programs.mix_bits, *words, max_fusion_size=max_fusion_size)


def test_training_step(check):
    check(programs.training_step, *programs.training_arguments(), tolerance=1e-4)
