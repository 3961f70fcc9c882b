import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tools.remote import grid, processes


def start(tmp_path, script, stop_signal=None):
    return processes.Service(
        ["sh", "-c", script], tmp_path / "toy.log", os.environ, stop_signal
    )


def has_ended(pid):
    for _ in range(200):
        try:
            if Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2][1] == "Z":
                return True
        except (FileNotFoundError, ProcessLookupError):
            return True
        time.sleep(0.05)
    return False


def test_stopping_ends_descendants_that_left_the_process_group(tmp_path):
    service = start(tmp_path, "setsid sh -c 'echo $$ > pid; exec sleep 600' & wait")
    try:
        service.wait_until(lambda: service.is_running_program("sleep"))
        assert not service.is_running_program("cc1plus")
    finally:
        service.stop()
    assert has_ended(int((tmp_path / "pid").read_text()))


def test_a_service_with_a_stop_signal_can_clean_up(tmp_path):
    script = "trap 'touch clean; exit' TERM; touch up; while :; do sleep 0.1; done"
    service = start(tmp_path, script, signal.SIGTERM)
    try:
        service.wait_until((tmp_path / "up").exists)
    finally:
        service.stop()
    assert (tmp_path / "clean").exists()


@pytest.mark.parametrize(
    "script, seconds, message",
    [
        ("echo no disk; exit 3", 60, r"toy ended with status 3.*\nno disk"),
        ("sleep 600", 0, "toy was not ready after 0 s"),
    ],
)
def test_a_failed_start_is_explained(tmp_path, script, seconds, message):
    service = start(tmp_path, script)
    with pytest.raises(processes.ClusterError, match=message):
        service.wait_until(lambda: False, seconds)
    service.stop()


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_only_the_first_signal_interrupts(name):
    program = f"""
import signal
from tools.remote import processes
processes.interrupt_on_signals()
try:
    signal.raise_signal(signal.{name})
except KeyboardInterrupt:
    signal.raise_signal(signal.SIGINT)
    signal.raise_signal(signal.SIGTERM)
    print("cleaned up")
"""
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", program]
    assert subprocess.check_output(command, env=variables) == b"cleaned up\n"


@pytest.mark.parametrize("folder", ["/" + "x" * 93, "/a b", "/a?b", "/a,b", "/$HOME"])
def test_a_folder_unfit_for_sockets_is_refused(folder):
    grid.require_usable(Path("/" + "x" * 92))
    with pytest.raises(processes.ClusterError, match="Set TMPDIR"):
        grid.require_usable(Path(folder))
