"""A Remote Execution API cluster on this machine: BuildGrid and buildbox workers.

    with grid.running(checkout) as cluster:
        print(cluster.endpoint)

It listens only on Unix sockets in a private temporary folder, since whoever reaches
it can run any command as its user. The folder holds all its state, and goes with it.
"""

import contextlib
import itertools
import os
import shlex
import signal
import socket
import subprocess
import tempfile
import urllib.parse
from collections.abc import Generator, Sequence
from pathlib import Path

from tools import environments
from tools.remote import processes, programs

_WORKERS = 2
_LONGEST_SOCKET_PATH = 107
_DATABASE_SOCKET = ".s.PGSQL.5432"

# Run by BuildGrid's Python. It ships its schema as migrations, with no command for them.
_MIGRATE_AND_SERVE = """
import os
import alembic.command, alembic.config, sqlalchemy
from buildgrid.server.app import cli

config = alembic.config.Config()
config.set_main_option("script_location", "buildgrid:server/sql/alembic")
with sqlalchemy.create_engine(os.environ["GRID_DATABASE"]).begin() as connection:
    config.attributes["connection"] = connection
    alembic.command.upgrade(config, "head")
cli()
"""


def _accepts(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(path)) == 0


def require_usable(folder: Path) -> None:
    """Refuses a folder whose sockets could not be bound, or written as addresses."""
    too_long = len(bytes(folder / _DATABASE_SOCKET)) > _LONGEST_SOCKET_PATH
    if too_long or urllib.parse.quote(bytes(folder)) != str(folder):
        raise processes.ClusterError(
            f"cannot put sockets in {folder}. Set TMPDIR to a short path of letters, "
            "digits and -_./ only."
        )


class Grid:
    """The services of one cluster. `cleanup` stops them, the newest first."""

    def __init__(
        self, tools: programs.Programs, folder: Path, cleanup: contextlib.ExitStack
    ) -> None:
        require_usable(folder)
        self.folder, self._tools, self._cleanup = folder, tools, cleanup
        self._socket = folder / "grid"
        self.endpoint = f"unix:{self._socket}"
        self.workers: list[processes.Service] = []
        self._services: list[processes.Service] = []
        self._numbers = itertools.count(1)
        # None of the user's proxies, PostgreSQL settings or secrets. Nor their PATH:
        # buildbox gives up at a folder on it that it may not read.
        self._variables = {"PATH": os.defpath, "TMPDIR": str(folder)}

    def _start(
        self,
        name: str,
        command: Sequence[str | Path],
        stop_signal: int | None = None,
        **variables: str,
    ) -> processes.Service:
        log = self.folder / f"{name}.log"
        service = processes.Service(
            command, log, self._variables | variables, stop_signal
        )
        self._cleanup.callback(service.stop)
        self._services.append(service)
        return service

    def _client(self, name: str) -> list[str]:
        program = str(self._tools.postgresql_prefix / "bin" / name)
        return [
            program,
            f"--host={self.folder}",
            "--username=grid",
            "--dbname=postgres",
        ]

    def query(self, statement: str) -> list[list[str]]:
        """The rows that an SQL statement yields in the scheduler's database."""
        command = [*self._client("psql"), "-XAt", f"--command={statement}"]
        output = environments.run(command, self.folder, self._variables)
        return [line.split("|") for line in output.splitlines()]

    def start_database(self) -> None:
        data = self.folder / "database"
        create = [*self._tools.postgresql("initdb"), "--username=grid", "--auth=trust"]
        create += ["--no-sync", "--no-locale", "--encoding=UTF8", str(data)]
        environments.run(create, self.folder, self._variables)
        serve = [*self._tools.postgresql("postgres"), "-D", data, "-k", self.folder]
        serve += ["--listen_addresses=", "--fsync=off"]
        # Killed outright, it would leave its shared memory behind.
        database = self._start("postgresql", serve, signal.SIGQUIT)
        probe = [*self._client("pg_isready"), "--quiet"]
        database.wait_until(
            lambda: not subprocess.run(probe, env=self._variables).returncode
        )

    def start_server(self) -> None:
        config = Path(__file__).absolute().with_name("buildgrid.yml")
        command = [self._tools.python, "-s", "-P", "-c", _MIGRATE_AND_SERVE]
        server = self._start(
            "buildgrid",
            [*command, "server", "start", "-v", config],
            PYTHONPATH=os.pathsep.join(map(str, self._tools.buildgrid_path)),
            # The unpacked wheels are shared with builds, and must stay as they are.
            PYTHONPYCACHEPREFIX=str(self._tools.bytecode),
            GRID_SOCKET=str(self._socket),
            GRID_STORAGE=str(self.folder / "storage"),
            GRID_DATABASE=f"postgresql+psycopg2://grid@/postgres?host={self.folder}",
        )
        server.wait_until(lambda: _accepts(self._socket))

    def start_worker(self) -> None:
        """Adds a worker, with a file cache of its own, that runs one action at a time."""
        name = f"worker{next(self._numbers)}"
        home, files = self.folder / name, self.folder / f"{name}.cas"
        home.mkdir()
        proxy = [f"--cas-remote={self.endpoint}", f"--bind=unix:{files}", home / "cas"]
        casd = self._start(f"{name}-casd", [*self._tools.buildbox("casd"), *proxy])
        casd.wait_until(lambda: _accepts(files))

        runner = home / "run"
        words = shlex.join(self._tools.buildbox("run-hosttools"))
        runner.write_text(f'#!/bin/sh\nexec {words} "$@"\n')
        runner.chmod(0o700)
        command = [*self._tools.buildbox("worker"), f"--buildbox-run={runner}"]
        command += [f"--bots-remote={self.endpoint}", f"--cas-remote=unix:{files}"]
        # FUSE would be quicker, but needs privileges and leaves mounts when killed.
        command += ["--runner-arg=--staging-mode=copy-or-link"]
        command += ["--platform=OSFamily=linux", "--platform=ISA=x86-64", name]
        worker = self._start(name, command)
        worker.wait_until(lambda: [name] in self.query("SELECT bot_id FROM bots"))
        self.workers.append(worker)

    def kill_worker(self, worker: processes.Service) -> None:
        """Ends a worker and its action with SIGKILL. The server is not told."""
        worker.stop()
        self.workers.remove(worker)
        self._services.remove(worker)

    def require_running(self) -> None:
        for service in self._services:
            service.require_running()


@contextlib.contextmanager
def running(checkout: Path) -> Generator[Grid, None, None]:
    """A cluster with an empty cache, made of the programs that `checkout` locks."""
    tools = programs.fetch(checkout)
    with contextlib.ExitStack() as cleanup:
        folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="grid-"))
        cluster = Grid(tools, Path(folder), cleanup)
        cluster.start_database()
        cluster.start_server()
        for _ in range(_WORKERS):
            cluster.start_worker()
        yield cluster
