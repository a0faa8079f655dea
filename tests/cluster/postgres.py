"""Real Postgres servers on loopback. As a program, it runs a command beside one."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Self

from control_plane import free_port, wait_for

PASSWORD = "planted-database-password"
# Postgres refuses to run as root. In a user namespace, root looks like another user and keeps its files.
NOT_ROOT = ["unshare", "--map-user=65534", "--map-group=65534"] if os.geteuid() == 0 else []


class Postgres:
    """Use it in a `with`. A standby follows `primary`, and takes its port when it is promoted."""

    def __init__(self, primary: Postgres | None = None) -> None:
        self.port = free_port()
        self._folder = Path(tempfile.mkdtemp(prefix="postgres-"))
        self._data = self._folder / "data"
        (self._folder / "password").write_text(PASSWORD)
        if primary:
            self._run("pg_basebackup", f"--dbname={primary.url}", "-D", self._data, "-R", "-N", "--checkpoint=fast")
        else:
            secret = f"--pwfile={self._folder / 'password'}"
            self._run("initdb", "-D", self._data, "-U", "tidelog", "-A", "scram-sha-256", secret, "-E", "UTF8", "-N")
        self.start()

    @property
    def url(self) -> str:
        return f"postgres://tidelog:{PASSWORD}@127.0.0.1:{self.port}/postgres"

    def start(self) -> None:
        settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", "fsync=off", f"port={self.port}"]
        command = [*NOT_ROOT, "postgres", "-D", str(self._data), *(f"--{setting}" for setting in settings)]
        with open(self._folder / "log", "ab") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log, cwd=self._folder)
        ready = ["pg_isready", "-q", "-h", "127.0.0.1", "-p", str(self.port)]
        wait_for(lambda: subprocess.run(ready).returncode == 0, 60, (self._folder / "log").read_text)

    def crash(self) -> None:
        """With no checkpoint, so that the next start has to recover."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    def succeed(self, primary: Postgres) -> None:
        """As a failover does: the standby, with whatever it has, answers at the primary's address."""
        self.crash()
        primary.crash()
        (self._data / "standby.signal").unlink()
        self.port = primary.port
        self.start()

    def query(self, sql: str) -> list[str]:
        return self._run("psql", "-XAtc", sql, self.url).splitlines()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.crash()
        shutil.rmtree(self._folder)

    def _run(self, *command: str | Path) -> str:
        return subprocess.run(
            [*NOT_ROOT, *command], check=True, stdout=subprocess.PIPE, text=True, cwd=self._folder
        ).stdout


if __name__ == "__main__":
    with Postgres() as server:
        sys.exit(subprocess.run(sys.argv[1:], env=os.environ | {"TIDELOG_TEST_POSTGRES": server.url}).returncode)
