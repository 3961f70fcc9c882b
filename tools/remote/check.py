"""Proves remote execution on a trial cluster: `tools/bazel run //tools/remote:check`.

One build from nothing, during which a worker is killed, yields the wheels and the test
results. A second checkout repeats it to count cache hits.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from tools import environments, runfiles
from tools.fetch import cache
from tools.remote import builds, claims, grid, processes, sabotage

_WHEELS = ("//wheels/jax:wheel", "//wheels/jaxlib:wheel")
_WHEEL_FOLDERS = tuple(label[2:].replace(":", "/") for label in _WHEELS)
_TESTS = (
    "//tests/jax:tree_util_test",
    "//tests/jaxlib:blas_test",
    "//tests/jaxlib:xla_client_test",
    "//tests/jaxlib/runtime:host_limits_test",
    "//tests/jaxlib/runtime:thread_pool_test",
)
# Type checks are all one kind of action, and hundreds. These few stand for the rest.
_TYPE_CHECKED = ("//tools/fetch:conda_installer",)
_BUILD_WHEELS = ("--norun_validations", "--symlink_prefix=bazel-", *_WHEELS)


def _build_remotely(
    checkout: builds.Checkout, cluster: grid.Grid, meanwhile: Callable[[], None]
) -> builds.Report:
    flags = ["--config=remote", f"--remote_executor={cluster.endpoint}"]
    flags += ["--disk_cache="]
    main = checkout.run(["test", *flags, *_BUILD_WHEELS, *_TESTS], meanwhile)
    types = checkout.run(["build", *flags, *_TYPE_CHECKED], meanwhile)
    if not types.runners:
        raise processes.ClusterError("no type check was run")
    return builds.Report(main.runners + types.runners, main.passed_tests)


def _findings(source: Path, scratch: Path) -> Iterator[str]:
    with grid.running(source) as cluster:
        with builds.fresh_copy(source, scratch / "first") as first:
            saboteur = sabotage.Sabotage(cluster)
            report = _build_remotely(first, cluster, saboteur.attempt)
            yield claims.nothing_ran_locally(report)
            yield claims.passed(report, _TESTS)
            yield saboteur.outcome()
            remote = first.digests(_WHEEL_FOLDERS)
        with builds.fresh_copy(source, scratch / "elsewhere/second") as second:
            report = _build_remotely(second, cluster, cluster.require_running)
            yield claims.mostly_cached(report)
    here = builds.Checkout(source, scratch)
    here.run(["build", "--remote_executor=", "--remote_cache=", *_BUILD_WHEELS])
    yield claims.same_wheels(here.digests(_WHEEL_FOLDERS), remote, len(_WHEELS))


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    processes.interrupt_on_signals()
    start, findings = time.monotonic(), []
    try:
        with tempfile.TemporaryDirectory(prefix="remote-check-") as scratch:
            # Bazel's output would bury them, so they are printed together at the end.
            findings.extend(_findings(runfiles.checkout(), Path(scratch)))
    except KeyboardInterrupt:
        sys.exit("jaxforge: interrupted")
    except (
        cache.FetchError,
        environments.CommandError,
        processes.ClusterError,
        OSError,
    ) as error:
        sys.exit(f"jaxforge: {error}")
    finally:
        for finding in findings:
            print(f"ok: {finding}")
    print(f"Remote execution passed in {time.monotonic() - start:.0f} s.")


if __name__ == "__main__":
    main()
