"""The native cache of jit calls, under a small front end made of NumPy."""

import concurrent.futures
import copy
import dataclasses
import functools
import gc
import os
import subprocess
import sys
import threading
import time
import weakref

import ml_dtypes
import numpy as np
import pytest

from jaxlib.runtime import native
from tests.jaxlib.runtime import programs
from tests.jaxlib.runtime.programs import DEVICE

F32 = np.dtype(np.float32)
SLOW = "slow path"
LEAF = native.flatten(0)[1]


@dataclasses.dataclass(eq=False)
class Aval:
    shape: tuple
    dtype: np.dtype


aval_of = functools.cache(Aval)


class Plain:
    pass


class Array(Plain, native.ArrayBase):
    pass


@dataclasses.dataclass
class Tagged:
    tag: object


native.register_node(Tagged, lambda x: ((), x.tag), lambda tag, _: Tagged(tag))


def array(value, device=DEVICE, committed=False):
    buffer = native.Buffer(np.asarray(value, F32), device)
    return Array(aval_of(buffer.shape, F32), buffer, committed)


def read(result):
    return result._buffer.numpy()


def fast_path(program=None, out_avals=(), out_tree=None, **options):
    return native.FastPath(
        program,
        array_type=Array,
        device=DEVICE,
        out_tree=out_tree or native.flatten([0] * len(out_avals))[1],
        out_avals=out_avals,
        **options,
    )


def cached(path=None, **options):
    """A function that gives `SLOW` on a miss; by default, `[]` on a hit."""
    path = path or fast_path()
    return native.JitFunction("f", lambda *_, **__: (SLOW, path), **options)


def identity(shape, dtype, **options):
    types = [(shape, dtype)]
    program = programs.from_numpy(lambda x: [x], types, types, **options)
    return fast_path(program, [Aval(shape, dtype)], LEAF)


def warm(function, *args, **kwargs):
    assert function(*args, **kwargs) is SLOW
    return function(*args, **kwargs)


def assert_all_distinct(function, calls):
    for expected in (SLOW, []):
        results = [function(*args, **kwargs) for args, kwargs in calls]
        assert results == [expected] * len(calls)
    assert function._cache_size() == len(calls)


@pytest.mark.parametrize("slots", [{}, {"__slots__": ()}])
@pytest.mark.parametrize("order", [1, -1])
def test_array_base_mixes_with_a_plain_class(slots, order):
    bases = (native.ArrayBase, type("Base", (), slots))[::order]
    derived = type("Derived", bases, slots)
    aval, buffer = Aval((), F32), native.Buffer(np.float32(1), DEVICE)
    value = aval.owner = derived(aval, buffer, True)
    assert (value.aval, value._buffer, value._committed) == (aval, buffer, True)
    alive = weakref.ref(value)
    del value, aval
    gc.collect()
    assert alive() is None


def test_array_base_guards_its_fields():
    value = array(1)
    with pytest.raises(AttributeError):
        value._buffer = None
    with pytest.raises(TypeError, match="immutable"):
        value.__init__(None, value._buffer, False)
    with pytest.raises(TypeError, match="Expected a Buffer"):
        Array(None, np.ones(1), False)
    assert warm(cached(), Array.__new__(Array)) is SLOW


def test_a_hit_runs_the_program_on_the_chosen_inputs():
    scalar, aval = ((), F32), Aval((), F32)
    program = programs.from_numpy(
        lambda a, c, x: [100 * a + 10 * c + x, -x], [scalar] * 3, [scalar] * 2
    )
    path = fast_path(
        program,
        [aval] * 4,
        native.flatten({"p": (0, 0), "q": [0, None, 0]})[1],
        committed=True,
        constants=[array(7)._buffer],
        kept_inputs=[3, 0, 1],
        forwarded=[None, 4, None, 0],
    )
    function = cached(path, static_argnums=[1], static_argnames=["b"])
    x, unused, a, z = map(array, [1, 2, 3, 4])
    result = warm(function, [x, unused], "static", z=z, b="static", a=a)
    leaves, tree = native.flatten(result)
    assert repr(tree) == "PyTreeDef({'p': (*, *), 'q': [*, None, *]})"
    assert [read(leaf) for leaf in leaves] == [371, 4, -1, 7]
    assert all(type(y) is Array and y.aval is aval and y._committed for y in leaves)
    leaves[0].note = "has a __dict__"

    assert leaves[1]._buffer.unsafe_buffer_pointer() == read(z).ctypes.data
    for leaf in leaves:
        leaf._buffer.delete()
    again = function([x, unused], "static", a=a, b="static", z=z)
    assert [read(leaf) for leaf in native.flatten(again)[0]] == [371, 4, -1, 7]


def test_each_type_of_leaf_and_structure_has_its_own_entry():
    x = array(1)
    leaves = [x, array([1]), array(1, "other"), array(1, committed=True)]
    leaves += [Array(Aval((), F32), x._buffer, False), True, 1, 1 << 40, 1.0, 1j]
    leaves += [np.float64(1), np.float32(1), np.ones(2), np.ones((2, 1))]
    leaves += [np.ones(2, ">f8"), np.ones(2, ml_dtypes.bfloat16), None, (x,), [x]]
    leaves += [{"a": x}, {"b": x}, Tagged([1]), Tagged([2]), Tagged([3])]
    calls = [((leaf,), {}) for leaf in leaves]
    calls += [((), {}), ((x, x), {}), ((), {"a": x}), ((), {"b": x}), ((x,), {"a": x})]
    assert_all_distinct(cached(), calls)


def test_values_of_leaves_are_not_in_the_key():
    function = cached()
    function(array(1), 1, 1.0, np.ones((2, 2)), np.int8(1))
    assert function(array(2), -5, 2.5, np.eye(2).T, np.array(3, np.int8)) == []


def test_static_arguments_are_compared_by_type_and_equality():
    values = [1, 1.0, True, 0.0, -0.0, float("nan"), (1,), (1.0,), ((1,),), "a", None]
    values += [-1, -2, frozenset([1]), (1, (2,)), ((1,), 2)]
    calls = [((1, value), {}) for value in values]
    calls += [((), {"k": value}) for value in values]
    function = cached(static_argnums=[-1, 9, -9], static_argnames=["k"])
    assert_all_distinct(function, calls)
    assert function(2, float("nan")) == function(k=frozenset([1])) == []


def test_an_unhashable_static_argument_is_named():
    function = cached(static_argnums=[1], static_argnames=["k"])
    with pytest.raises(ValueError, match="static argument 1 of f.*list") as caught:
        function(0, [])
    assert isinstance(caught.value.__cause__, TypeError)
    with pytest.raises(ValueError, match="static argument 'k' of f"):
        function(k=(1, {}))


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        *[(True, d) for d in (bool, np.int32, np.float32)],
        *[(-3, d) for d in (np.int8, np.int32, np.int64, np.float32)],
        (1 << 40, np.int64),
        *[(0.1, d) for d in (np.float32, np.float64, ml_dtypes.bfloat16)],
        *[(1 + 2j, d) for d in (np.complex64, np.complex128)],
        (np.float64(0.1), np.float32),
        (ml_dtypes.bfloat16(1.5), ml_dtypes.bfloat16),
        (np.linspace(0, 1, 6).reshape(2, 3), np.float32),
        (np.linspace(0, 1, 6).reshape(2, 3).T, np.float32),
        (np.array([1, -1, (1 << 32) + 5]), np.int32),
        (np.arange(4, dtype=">u8"), np.uint32),
        (np.array([1 + 1j]), np.complex64),
    ],
    ids=str,
)
def test_host_leaves_take_the_dtype_of_the_argument(value, dtype):
    expected = np.asarray(value).astype(dtype)
    forwarding = fast_path(None, [Aval(expected.shape, dtype)], LEAF, forwarded=[0])
    for path in (identity(expected.shape, dtype), forwarding):
        result = read(warm(cached(path), value))
        np.testing.assert_array_equal(result, expected, strict=True)


@pytest.mark.parametrize(
    ("dtype", "value"),
    [(np.int32, 1 << 31), (np.int64, 1 << 63), (np.int8, 128), (np.uint32, -1)],
)
def test_an_int_that_does_not_fit_takes_the_slow_path(dtype, value):
    function = cached(identity((), dtype))
    assert read(warm(function, 1)) == 1
    assert warm(function, value) is SLOW


def test_unknown_leaves_are_never_cached():
    function = cached()
    for leaf in (object(), "text", np.ma.ones(2), type("Int", (int,), {})(1)):
        assert warm(function, [array(1), leaf]) is SLOW
    assert function._cache_size() == 0


def test_a_deleted_array_is_refused_even_if_unused():
    function, x = cached(), array(1)
    warm(function, x)
    x._buffer.delete()
    with pytest.raises(native.XlaRuntimeError, match="deleted"):
        function(x)


def test_a_buffer_that_belies_its_aval_is_refused():
    liar = Array(aval_of((100,), F32), array(1)._buffer, False)
    with pytest.raises(native.XlaRuntimeError, match="400 bytes, but has 4"):
        warm(cached(identity((100,), F32)), liar)


def in_thread(function):
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def test_contexts_are_part_of_the_key():
    # A front end in this process may have set either.
    native.set_thread_context(None)
    native.set_global_context(None)
    function = cached()
    warm(function)
    try:
        native.set_thread_context(("mine",))
        assert (warm(function), in_thread(function)) == ([], [])
        native.set_global_context(("ours",))
        assert (warm(function), in_thread(function)) == ([], SLOW)
        with pytest.raises(TypeError, match="unhashable"):
            native.set_global_context([])
    finally:
        native.set_thread_context(None)
        native.set_global_context(None)
    assert function() == [] and function._cache_size() == 4


def test_the_bypass_neither_reads_nor_fills_the_cache():
    function = cached()
    warm(function)
    assert native.set_thread_bypass(True) is False
    try:
        assert (function(), function(1), in_thread(function)) == (SLOW, SLOW, [])
    finally:
        assert native.set_thread_bypass(False) is True
    assert function._cache_size() == 1


def test_the_least_recently_used_entry_is_dropped():
    function = cached(static_argnums=[0], capacity=2)
    assert list(map(function, "abacab")) == [SLOW, SLOW, [], SLOW, [], SLOW]
    assert function._cache_size() == 2


def test_clearing():
    first, second = cached(), cached()
    first(), second()
    first.clear_cache()
    assert (first(), second()) == (SLOW, [])
    native.clear_jit_caches()
    assert (first(), second()) == (SLOW, SLOW)

    def clear_while_tracing():
        third.clear_cache()
        return SLOW, fast_path()

    third = native.JitFunction("f", clear_while_tracing)
    assert warm(third) is SLOW


def test_it_acts_like_a_function():
    def original(self, x):
        """Words."""
        return (self, x), None

    function = functools.wraps(original)(native.JitFunction("f", original))
    owner = type("Owner", (), {"method": function})()
    bound = owner.method
    assert owner.method(1) == bound(x=1) == (owner, 1)
    assert type(owner).method is function is copy.deepcopy(function)
    assert (function.__name__, function.__doc__) == ("original", "Words.")


def test_an_inconsistent_fast_path_is_refused():
    program = programs.from_entry(lambda *_: 0, [((), F32)], [((), F32)])
    for options in (
        {"program": program},
        {"out_avals": [0]},
        {"out_tree": LEAF},
        {"out_avals": [0], "forwarded": []},
        {"program": program, "out_avals": [0], "kept_inputs": [0, 1]},
    ):
        with pytest.raises(ValueError):
            fast_path(**options)
    with pytest.raises(ValueError, match="ArrayBase"):
        native.FastPath(None, array_type=int, device=0, out_tree=LEAF, out_avals=[])
    with pytest.raises(ValueError, match="reads input 0"):
        cached(identity((), F32))()
    for result in (1, (1, 2), (1, 2, 3)):
        with pytest.raises(TypeError, match="cache_miss of f"):
            native.JitFunction("f", lambda result=result: result)()


@pytest.mark.parametrize("cycle", ["none", "dict", "static", "metadata", "result"])
def test_dropping_a_function_frees_its_programs(cycle):
    def build():
        code, holder = Plain(), Plain()
        types = [((), F32)]
        path = fast_path(
            programs.from_entry(lambda *_: 0, [], types, keepalive=code),
            [Aval((), F32)],
            native.flatten([0, Tagged(holder if cycle == "result" else None)])[1],
        )
        function = holder.function = cached(path, static_argnums=[0])
        function.extra = holder if cycle == "dict" else None
        static = holder if cycle == "static" else None
        warm(function, static, Tagged(holder if cycle == "metadata" else None))
        return function, weakref.ref(code)

    function, code = build()
    alive = weakref.ref(function)
    gc.collect()
    assert code() is not None
    del function
    gc.collect()
    assert alive() is None and code() is None


def test_threads_share_a_cache_that_changes_under_them():
    class Key:
        def __init__(self, value):
            self.value = value

        def __hash__(self):
            return 0

        def __eq__(self, other):
            time.sleep(0)  # Lets another thread run in the middle of a lookup.
            return self.value == other.value

    def miss(key, x):
        types = [((), F32)]
        program = programs.from_numpy(lambda x: [x + key.value], types, types)
        return array(x + key.value), fast_path(program, [Aval((), F32)], LEAF)

    function = native.JitFunction("f", miss, [0], capacity=3)
    start = threading.Barrier(4)

    def work(seed):
        start.wait()
        for i, key in enumerate(np.random.default_rng(seed).integers(5, size=300)):
            assert read(function(Key(key), float(i))) == i + key
            if i % 50 == 0:
                function.clear_cache()

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert function._cache_size() <= 3


def test_no_references_leak():
    x, host, static = array([1, 2]), np.ones(2), frozenset([1])
    function = cached(identity((2,), F32), static_argnames=["k"], capacity=2)
    watched = (x, x.aval, x._buffer, host, static, Array, F32, DEVICE)

    def use():
        for leaf in (x, x, host, host, object(), {"a": x}):
            function(leaf, k=static)
        with pytest.raises(ValueError):
            function(x, k=[static])

    def measure():
        function.clear_cache()
        gc.collect()
        return [*map(sys.getrefcount, watched), native.memory_stats()["bytes_in_use"]]

    use()
    before, blocks = measure(), sys.getallocatedblocks()
    for _ in range(1000):
        use()
    assert measure() == before
    assert sys.getallocatedblocks() - blocks < 500


DAEMON_THREADS = """
import sys, threading, time
import numpy as np
from jaxlib.runtime import native

class Node:
    pass

class SlowExit:
    def __del__(self, sleep=time.sleep):
        sleep(0.05)

def stall(*args):
    inside.release()
    while True:
        time.sleep(0.001)

def flatten(node):
    native.flatten([node, 0], lambda x: type(x) is int and stall())

inside = threading.Semaphore(0)
# Only the native frames refer to these arrays and this metadata.
native.register_node(Node, lambda _: ([np.ones(2)], Node()), id)
for call in (native.JitFunction("f", stall), flatten):
    threading.Thread(target=call, args=[Node()], daemon=True).start()
    assert inside.acquire(timeout=30)
sys.slow_exit = SlowExit()
"""


def test_exit_while_daemon_threads_are_inside_calls():
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", DAEMON_THREADS]
    subprocess.run(command, env=environment, check=True, timeout=60)
