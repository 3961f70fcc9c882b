"""Options, caches, and the refusal of a foreign jaxlib."""

import os
import subprocess
import sys
import threading

import pytest

from jax._src import config, util
from jax._src.lib import version_check


def run_python(code, **environment):
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **environment}
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=env, capture_output=True, text=True)


def test_override_nests_and_is_undone_by_an_error():
    option = config.numpy_rank_promotion
    with option("warn"):
        with pytest.raises(KeyError), option("raise"):
            assert config.config.jax_numpy_rank_promotion == "raise"
            raise KeyError
        assert option.value == "warn"
    assert option.value == "allow"


def test_override_stays_in_its_thread_and_update_does_not():
    seen = []

    def look():
        thread = threading.Thread(target=lambda: seen.append(config.enable_x64.value))
        thread.start()
        thread.join()

    mode = config.enable_x64.value
    with config.enable_x64(not mode):
        look()
    config.update("jax_enable_x64", not mode)
    try:
        look()
    finally:
        config.update("jax_enable_x64", mode)
    assert seen == [mode, not mode]


@pytest.mark.parametrize(
    "name, value, error",
    [
        ("jax_enable_x46", True, AttributeError),
        ("jax_enable_x64", "false", ValueError),
        ("jax_numpy_dtype_promotion", "loose", ValueError),
        ("jax_platforms", 1, ValueError),
        ("jax_default_device", "cpu", ValueError),
    ],
)
def test_bad_update_is_refused_by_name(name, value, error):
    before = config.config.values
    with pytest.raises(error, match=name):
        config.update(name, value)
    assert config.config.values == before


def test_assignment_and_truth_tests_are_refused():
    with pytest.raises(AttributeError, match="update"):
        config.config.jax_enable_x64 = True
    with pytest.raises(TypeError, match="value"):
        bool(config.enable_x64)


def test_environment_sets_defaults():
    code = "from jax._src.config import *; print(enable_x64.value, platforms.value)"
    done = run_python(code, JAX_ENABLE_X64="True", JAX_PLATFORMS="cpu")
    assert done.stdout.split() == ["True", "cpu"]
    assert (
        "JAX_ENABLE_X64 is 'maybe'" in run_python(code, JAX_ENABLE_X64="maybe").stderr
    )


def test_cache_is_keyed_on_tracing_options_and_can_be_cleared():
    calls = []
    cached = util.cache()(calls.append)
    cached(1)
    with config.enable_checks(True):
        cached(1)
    assert calls == [1]
    with config.enable_x64(not config.enable_x64.value):
        cached(1)
    util.clear_all_caches()
    cached(1)
    assert calls == [1, 1, 1]


def test_bounded_cache_forgets_the_oldest():
    cache = util.BoundedCache(2)
    for key in "abc":
        cache.put(key, key.upper())
    assert [cache.get(key) for key in "abc"] == [None, "B", "C"]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forked_child_can_use_caches_that_another_thread_had_locked():
    locked = threading.Event()

    def hold():
        with util.cache_lock:
            locked.set()
            threading.Event().wait(0.05)

    threading.Thread(target=hold).start()
    locked.wait()
    child = os.fork()
    if not child:
        os._exit(0 if util.cache_lock.acquire(timeout=5) else 1)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize("other", ["0.4.27", "0.4.27.2", "0.10.2"])
def test_foreign_jaxlib_is_named(other):
    with pytest.raises(RuntimeError, match=f"0.4.27.1.*is {other}. Install"):
        version_check.check("0.4.27.1", other)
