"""Results take the memory of donated arrays, and still have the right values."""

import numpy as np
import pytest

import jax
import jax.numpy as jnp
from jax import lax
from jaxlib.runtime import native

# Each takes two square matrices, and gives two.
PROGRAMS = {
    "elementwise": lambda x, y: (2 * x + 1, y - x),
    "crossed": lambda x, y: (y + 1, x * 3),
    "transposed": lambda x, y: (x.T + 1, y.T - x),
    "reversed": lambda x, y: (x[::-1, ::-1], jnp.roll(y, 1, axis=1)),
    "products": lambda x, y: (x @ y, y @ x + x),
    "reductions": lambda x, y: (x - x.sum(0), y - x.max() + y[0]),
    "updates": lambda x, y: (x.at[1].set(y[0]), y.at[0, 1].add(x[1, 0])),
    "gathered": lambda x, y: (x[y[0].astype(np.int32)], lax.sort(y, dimension=0)),
    "repeated": lambda x, y: (x + y,) * 2,
    "constant": lambda x, y: (jnp.ones_like(x), x + y),
    "loop": lambda x, y: lax.fori_loop(0, 3, lambda _, c: (c[1].T, c[0] + x), (x, y)),
    "branch": lambda x, y: lax.cond(x[0, 0] > 0, lambda: (y, x), lambda: (x + y, y.T)),
}


def matrices(size, seed):
    rng = np.random.default_rng(seed)
    return list(rng.integers(-4, 5, (2, size, size)).astype(np.float32))


def addresses(arrays):
    return [x.unsafe_buffer_pointer() for x in arrays]


# Odd sizes leave a partial vector at the end of each row.
@pytest.mark.parametrize("size", [5, 131])
@pytest.mark.parametrize("name", PROGRAMS)
def test_results_lie_in_the_donated_memory(name, size):
    plain = jax.jit(PROGRAMS[name])
    donating = jax.jit(PROGRAMS[name], donate_argnums=(0, 1))
    for seed in range(3):
        values = matrices(size, seed)
        arrays = jax.device_put(values)
        before = addresses(arrays)
        results = donating(*arrays)
        assert addresses(results) == before
        np.testing.assert_array_equal(results, plain(*values))


def test_swap_ahead_of_time():
    values = matrices(5, 0)
    swap = jax.jit(lambda x, y: (y, x), donate_argnums=(0, 1)).lower(*values).compile()
    for _ in range(3):
        arrays = jax.device_put(values)
        before = addresses(arrays)
        results = swap(*arrays)
        assert addresses(results) == before
        np.testing.assert_array_equal(results, values[::-1])


def test_parallel_kernel_in_place():
    step = jax.jit(lambda x: 2 * x + 1, donate_argnums=0)
    expected = np.arange(1_000_003, dtype=np.float32)
    x = jax.device_put(expected)
    before = addresses([x])
    for _ in range(3):
        x, expected = step(x), 2 * expected + 1
        assert addresses([x]) == before
    np.testing.assert_array_equal(x, expected)


def test_update_allocates_nothing_of_the_arrays_size():
    used = []

    def record():
        used.append(native.memory_stats()["bytes_in_use"])

    def step(x):
        jax.debug.callback(record)
        return x + 1

    def growth(f):
        x = jax.device_put(np.zeros(1 << 20, np.float32))
        record()
        f(x)
        return used[-1] - used[-2]

    assert growth(jax.jit(step)) > 3 << 20
    assert growth(jax.jit(step, donate_argnums=0)) < 1 << 20


def test_executable_spares_buffers_that_are_not_given_up():
    x = jnp.zeros(4, np.float32)
    compiled = jax.jit(lambda x: x + 1, donate_argnums=0).lower(x).compile()
    (result,) = compiled.runtime_executable().execute([x._buffer])
    np.testing.assert_array_equal(result.numpy(), np.ones(4))
    np.testing.assert_array_equal(x, np.zeros(4))


@pytest.mark.parametrize("ties", [[(2, 0)], [(0, 2)], [(0, 1)], [(0, 0), (1, 0)]])
def test_program_refuses_bad_ties(ties):
    small, large = ((2,), np.dtype(np.int32)), ((3,), np.dtype(np.int32))
    with pytest.raises(ValueError, match="cannot be tied"):
        native.Program(
            1,
            argument_types=[small, large],
            result_types=[small, small],
            device=None,
            ties=ties,
        )
