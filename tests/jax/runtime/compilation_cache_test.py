"""The persistent cache, as `jit` uses it: hits, damage, crowds and unusable folders."""

import contextlib
import errno
import os
import signal
import subprocess
import sys
import tempfile
import warnings

import numpy as np
import pytest

import jax
import jax.numpy as jnp
from jax._src import config, dispatch
from jax.experimental.compilation_cache import compilation_cache
from jaxlib import fingerprint

X = np.arange(6, dtype=np.float32)


@pytest.fixture
def folder(tmp_path):
    path = tmp_path / "cache"
    with (
        config.compilation_cache_dir(str(path)),
        config.persistent_cache_min_compile_time_secs(0),
    ):
        yield path
    compilation_cache.reset_cache()


@pytest.fixture
def compiles(monkeypatch):
    """Runs a fresh `jit`, checks its answer, and tells whether it was compiled."""
    calls, real = [], dispatch.backend_compile

    def record(*args, **kwargs):
        calls.append(args)
        return real(*args, **kwargs)

    def run(factor=3.0, **options):
        calls.clear()
        x = jax.device_put(X)
        np.testing.assert_equal(
            np.asarray(jax.jit(lambda x: x * factor + 1, **options)(x)), X * factor + 1
        )
        return bool(calls)

    monkeypatch.setattr(dispatch, "backend_compile", record)
    return run


@contextlib.contextmanager
def expect_warnings(count):
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        yield
    assert ["compilation cache" in str(w.message) for w in seen] == [True] * count


def start(folder, code, **variables):
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(sys.path),
        "JAX_COMPILATION_CACHE_DIR": str(folder),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        **variables,
    }
    return subprocess.Popen(
        [sys.executable, "-c", "import os, jax, numpy as np\n" + code],
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def test_only_the_same_program_hits(folder, compiles):
    factors = [3.0, 4.0, 0.0, -0.0]
    assert [compiles(each) for each in factors] == [True] * 4
    assert [compiles(each) for each in factors] == [False] * 4


def test_loops_products_and_kernels_are_reloaded(folder, compiles, monkeypatch):
    a = np.random.default_rng(0).random((64, 64), np.float32) / 32

    def run():
        def f(a):
            return jax.lax.sort(jax.lax.fori_loop(0, 2, lambda _, b: jnp.dot(b, a), a))

        np.testing.assert_allclose(jax.jit(f)(a), np.sort(a @ a @ a), rtol=1e-4)

    run()
    monkeypatch.delattr(dispatch, "backend_compile")
    run()


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:70],
        lambda data: data[:-1],
        lambda data: data[:-200] + bytes([data[-200] ^ 1]) + data[-199:],
        lambda data: b"0" * 64 + data[64:],
    ],
)
def test_a_damaged_entry_is_replaced(folder, compiles, damage):
    compiles()
    (entry,) = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    with expect_warnings(0), config.persistent_cache_min_compile_time_secs(1e6):
        assert [compiles(), compiles()] == [True, False]


@pytest.mark.parametrize("part", ["CPU", "LLVM", "jaxlib"])
def test_an_entry_from_elsewhere_is_replaced(folder, compiles, monkeypatch, part):
    other = {**fingerprint.of_environment(), part: "other"}
    with monkeypatch.context() as patch:
        patch.setattr(fingerprint, "of_environment", lambda: other)
        compiles()
    (foreign,) = folder.iterdir()
    assert compiles()
    (ours,) = set(folder.iterdir()) - {foreign}
    ours.write_bytes(ours.read_bytes()[:64] + foreign.read_bytes()[64:])
    assert [compiles(), compiles()] == [True, False]


@pytest.mark.parametrize("fault", ["group", "others", "owner", "link", "pipe"])
def test_an_entry_that_others_could_write_is_not_loaded(
    folder, compiles, monkeypatch, fault
):
    compiles()
    (entry,) = folder.iterdir()
    if fault == "owner":
        monkeypatch.setattr(os, "geteuid", lambda: entry.stat().st_uid + 1)
    elif fault == "link":
        entry.symlink_to(entry.rename(folder.parent / "moved"))
    elif fault == "pipe":
        entry.unlink()
        os.mkfifo(entry, 0o600)
    else:
        entry.chmod(0o620 if fault == "group" else 0o602)
    with expect_warnings(1):
        assert [compiles(), compiles()] == [True, fault == "owner"]


@pytest.mark.parametrize(
    ("module", "name", "code"),
    [(tempfile, "mkstemp", errno.EROFS), (os, "replace", errno.ENOSPC)],
)
def test_a_read_only_or_full_folder_warns_once(
    folder, compiles, monkeypatch, module, name, code
):
    def refuse(*args):
        raise OSError(code, os.strerror(code))

    compiles()
    before = list(folder.iterdir())
    monkeypatch.setattr(module, name, refuse)
    with expect_warnings(1):
        assert [compiles(4.0), compiles(4.0), compiles()] == [True, True, False]
    assert list(folder.iterdir()) == before


def test_the_cap_evicts_the_least_recently_used_and_nothing_foreign(folder, compiles):
    compiles(3.0)
    (first,) = folder.iterdir()
    compiles(5.0)
    (second,) = set(folder.iterdir()) - {first}
    notes = folder / "notes.txt"
    notes.write_text("mine")
    for age, path in enumerate([notes, first, second]):
        os.utime(path, (age, age))
    with config.compilation_cache_max_size(first.stat().st_size * 5 // 2):
        assert [compiles(3.0), compiles(7.0)] == [False, True]
    assert [first.exists(), second.exists(), notes.exists()] == [True, False, True]


@pytest.mark.parametrize(
    ("option", "value"),
    [
        (config.persistent_cache_min_compile_time_secs, 1e6),
        (config.persistent_cache_min_entry_size_bytes, 1 << 30),
        (config.compilation_cache_max_size, 100),
        (config.enable_compilation_cache, False),
    ],
)
def test_options_keep_a_program_out(folder, compiles, option, value):
    with option(value):
        assert compiles()
    assert not folder.exists()


def test_host_callbacks_are_not_cached(folder):
    f = jax.jit(lambda x: jax.pure_callback(np.square, x, x))
    np.testing.assert_equal(np.asarray(f(X)), X * X)
    assert not folder.exists()


def test_set_cache_dir(tmp_path, compiles):
    before = config.compilation_cache_dir.value
    try:
        compilation_cache.set_cache_dir(tmp_path)
        assert compilation_cache.is_initialized()
        with config.persistent_cache_min_compile_time_secs(0):
            assert [compiles(), compiles()] == [True, False]
        jax.config.update("jax_compilation_cache_dir", None)
        assert not compilation_cache.is_initialized()
    finally:
        jax.config.update("jax_compilation_cache_dir", before)


def test_after_a_killed_writer_the_next_process_hits(folder, compiles):
    call = "print(jax.jit(lambda x: x * 3.0 + 1)(np.arange(6, dtype='f4')).tolist())"
    killed = start(folder, "os.replace = lambda *_: os.kill(os.getpid(), 9)\n" + call)
    killed.communicate(timeout=120)
    assert killed.returncode == -signal.SIGKILL
    (unfinished,) = folder.iterdir()
    os.utime(unfinished, (0, 0))
    assert compiles()
    assert not unfinished.exists()
    reader = start(folder, "del jax._src.dispatch.backend_compile\n" + call)
    assert reader.communicate(timeout=120) == (f"{(X * 3 + 1).tolist()}\n", "")


def test_eight_processes_share_one_small_cache(folder):
    code = """
for n in [2, 3, 4, 5, 6, 7] * 3:
    print(int(jax.jit(lambda x: x * n)(np.int32(7))))
"""
    crowd = [
        start(folder, code, JAX_COMPILATION_CACHE_MAX_SIZE="8000") for _ in range(8)
    ]
    outputs = [each.communicate(timeout=240) for each in crowd]
    assert outputs == [("14\n21\n28\n35\n42\n49\n" * 3, "")] * 8
    sizes = [entry.stat().st_size for entry in folder.iterdir()]
    assert 0 < len(sizes) < 6
    assert sum(sizes) <= 8000


def test_donation_is_part_of_the_key_and_of_the_entry(folder, compiles):
    donating = [compiles(donate_argnums=0), compiles(donate_argnums=0)]
    assert [*donating, compiles(), compiles()] == [True, False, True, False]
