"""Runs a trial cluster until it is interrupted: `tools/bazel run //tools/remote:cluster`."""

import argparse
import sys
import time

from tools import environments, runfiles
from tools.fetch import cache
from tools.remote import grid, processes


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    processes.interrupt_on_signals()
    try:
        with grid.running(runfiles.checkout()) as cluster:
            print(
                f"BuildGrid is up, with {len(cluster.workers)} workers. Give Bazel\n"
                f"  --config=remote --remote_executor={cluster.endpoint}\n"
                "or, for its cache alone,\n"
                f"  --config=cache --remote_cache={cluster.endpoint}\n"
                f"Logs are in {cluster.folder}. Ctrl-C stops it and deletes that.",
                flush=True,
            )
            while True:
                cluster.require_running()
                time.sleep(1)
    except KeyboardInterrupt:
        cache.say("the cluster has stopped")
    except (
        cache.FetchError,
        environments.CommandError,
        processes.ClusterError,
        OSError,
    ) as error:
        sys.exit(f"jaxforge: {error}")


if __name__ == "__main__":
    main()
