"""Kills one worker in the middle of a compilation, and follows what became of that."""

from tools.remote import grid, processes

# Of the Remote Execution API's ExecutionStage.
_EXECUTING, _COMPLETED = "3", "4"
_MOST_KILLS = 3


class Sabotage:
    """Call `attempt` repeatedly during a build, and `outcome` after it."""

    def __init__(self, cluster: grid.Grid) -> None:
        self._cluster = cluster
        self._victim = self._job = ""
        self._kills = 0

    def _jobs(self) -> list[list[str]]:
        return self._cluster.query(
            "SELECT name, stage, n_tries, status_code, worker_name FROM jobs"
        )

    def attempt(self) -> None:
        self._cluster.require_running()
        if self._job:
            return
        if self._kills == _MOST_KILLS:
            raise processes.ClusterError(
                "the server had no action on any killed worker"
            )
        for worker in self._cluster.workers:
            if worker.is_running_program("cc1plus"):
                self._cluster.kill_worker(worker)
                self._kills += 1
                # Empty if the action ended just then. Another worker is killed later.
                for job, stage, _, _, bot in self._jobs():
                    if (bot, stage) == (worker.name, _EXECUTING):
                        self._victim, self._job = bot, job
                # The rest of the build needs the capacity.
                self._cluster.start_worker()
                return

    def outcome(self) -> str:
        if not self._job:
            raise processes.ClusterError("no worker was killed during an action")
        (row,) = (row[1:] for row in self._jobs() if row[0] == self._job)
        stage, tries, status, _ = row
        if (stage, status) != (_COMPLETED, "0") or int(tries) < 2:
            raise processes.ClusterError(
                f"the action of {self._victim} was not run again: it is at stage "
                f"{stage}, with status {status or 'unknown'}, after {tries} tries"
            )
        return f"{self._victim} was killed while compiling; try {tries} succeeded"
