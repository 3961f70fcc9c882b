import multiprocessing
import os
import signal
import time

import pytest

from tools.fetch import cache

processes = multiprocessing.get_context("fork")


def test_a_run_killed_halfway_leaves_nothing_in_the_way(tmp_path):
    def die(folder):
        (folder / "half").touch()
        os.kill(os.getpid(), signal.SIGKILL)

    first = processes.Process(target=cache.ensure, args=(tmp_path / "entry", die))
    first.start()
    first.join()
    assert (tmp_path / "entry/half").exists()
    folder = cache.ensure(tmp_path / "entry", lambda folder: (folder / "whole").touch())
    assert sorted(os.listdir(folder)) == [cache.COMPLETE, "whole"]


def test_of_several_first_runs_one_fills_and_all_see_the_result(tmp_path):
    def fill(folder):
        with (tmp_path / "fills").open("a") as log:
            log.write("x")
        time.sleep(0.2)
        (folder / "whole").touch()

    def run():
        assert (cache.ensure(tmp_path / "entry", fill) / "whole").exists()

    runs = [processes.Process(target=run) for _ in range(4)]
    for process in runs:
        process.start()
    for process in runs:
        process.join()
    assert [process.exitcode for process in runs] == [0] * 4
    assert (tmp_path / "fills").read_text() == "x"


def test_a_failed_fill_is_tried_again(tmp_path):
    with pytest.raises(ZeroDivisionError):
        cache.ensure(tmp_path / "entry", lambda _: 1 / 0)
    calls = []
    for _ in range(2):
        cache.ensure(tmp_path / "entry", calls.append)
    assert len(calls) == 1
