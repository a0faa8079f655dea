"""One disposable cluster with an autoscaler under test, and what a scenario may ask of it."""

import json
import os
import subprocess
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cloud import Cloud, Group
from control_plane import ControlPlane, Failure, free_port, wait_for
from kubelet import Kubelet

# Cluster Autoscaler's timers, shortened so that a scenario takes seconds.
QUICK = (
    "--scan-interval=1s",
    "--scale-down-unneeded-time=3s",
    "--scale-down-delay-after-add=3s",
    "--scale-down-delay-after-failure=3s",
    "--unremovable-node-recheck-timeout=2s",
    "--node-delete-delay-after-taint=1s",
)


class Autoscaler:
    def __init__(self, command: list[str], folder: Path, api_port: int | None) -> None:
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self.port = free_port()
        self.api_port = api_port
        self.ended_as_expected = False
        self.started = time.monotonic()
        api = [f"--api-address=127.0.0.1:{api_port}"] if api_port else []
        with open(folder / "autoscaler.log", "ab") as log:
            self.process = subprocess.Popen(
                [*command, f"--address=127.0.0.1:{self.port}", *api], cwd=folder, stdout=log, stderr=log
            )

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def expect_exit(self, within: float = 20) -> int:
        wait_for(lambda: self.process.poll() is not None, within, lambda: "the autoscaler is still running")
        self.ended_as_expected = True
        return self.process.returncode

    def get(self, path: str, port: int | None = None) -> str:
        with urllib.request.urlopen(f"http://127.0.0.1:{port or self.port}{path}", timeout=30) as response:
            return str(response.read().decode())

    def api(self, path: str) -> Any:
        return json.loads(self.get(path, self.api_port))

    def lines(self, containing: str = "") -> list[str]:
        """What this replica has printed, in all its runs."""
        return [line for line in (self.folder / "autoscaler.log").read_text().splitlines() if containing in line]

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def memory_mib(self, figure: str) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split(f"{figure}:")[1].split()[0]) / 1024


class Cluster:
    def __init__(self, command: list[str], folder: Path, tidelog: bool) -> None:
        self.command = command
        self.tidelog = tidelog
        self.own_api_port = tidelog  # So that cases can run side by side.
        self.logs_expected = tidelog
        self.folder = folder
        self.plane = ControlPlane(folder)
        self.kubelet = Kubelet(self.plane)
        self.apply, self.kubectl = self.plane.apply, self.plane.kubectl
        self.autoscalers: list[Autoscaler] = []
        self._flags: tuple[str, ...] = ()

    def boot(self, *groups: Group, controllers: bool = True) -> None:
        self.plane.start_api()
        self.cloud = Cloud(self.plane, list(groups), self.kubelet.node_deleted)
        self.cloud.start()
        (self.folder / "cloud.yaml").write_text(f"address: 127.0.0.1:{self.cloud.port}\n")
        if controllers:
            self.plane.start_controllers()
            self.kubelet.start()

    def start(self, *flags: str, quick: bool = True, elect: bool = False, replica: str = "autoscaler") -> Autoscaler:
        """Starts the autoscaler in the folder `replica`, where it keeps its files between restarts."""
        self._flags = (
            "--cloud-provider=externalgrpc",
            f"--cloud-config={self.folder / 'cloud.yaml'}",
            f"--kubeconfig={self.plane.kubeconfig}",
            f"--leader-elect={str(elect).lower()}",
            *(QUICK if quick else ()),
            *flags,
        )
        return self._spawn(replica)

    def restart(self) -> Autoscaler:
        """SIGKILL, then the same command again."""
        self.autoscalers[-1].kill()
        return self._spawn("autoscaler")

    def stop(self) -> None:
        for autoscaler in self.autoscalers:
            autoscaler.kill()
        if hasattr(self, "cloud"):
            self.cloud.stop()
        self.plane.stop()

    def verify_logs(self) -> None:
        """Each replica's log must have a whole chain, and decisions that can be derived again."""
        for folder in {autoscaler.folder for autoscaler in self.autoscalers if self.logs_expected}:
            logs = list(folder.rglob("tidelog.db"))
            check(logs, f"{folder.name} left no log")
            for log in logs:
                self.verify(log)

    def verify(self, log: Path, *flags: str) -> None:
        result = subprocess.run([self.command[0], "verify", f"--store={log}", *flags], capture_output=True, text=True)
        check(result.returncode == 0, f"tidelog verify: {result.stdout}{result.stderr}".strip())

    def state(self) -> dict[str, int]:
        """Group sizes by id, and the counts 'nodes', 'added', 'running', 'pending' (unschedulable) and 'evicted'."""
        sizes = self.cloud.sizes()
        return sizes | {
            "nodes": sum(sizes.values()),
            "added": self.cloud.added(),
            "running": self.kubelet.count("Running"),
            "pending": self.kubelet.refused(),
            "evicted": len(self.kubelet.evicted),
        }

    def expect(self, sizes: dict[str, int] | None = None, within: float = 40, hold: float = 0, **counts: int) -> float:
        """Waits for part of `state`, which must then last `hold` seconds. Returns the seconds waited."""
        wanted = (sizes or {}) | counts

        def holds() -> bool:
            self.require_alive()
            return wanted.items() <= self.state().items()

        waited = wait_for(holds, within, lambda: f"wanted {wanted}, have {self.state()}")
        until = time.monotonic() + hold
        while time.monotonic() < until:
            check(holds(), f"{wanted} did not last: now {self.state()}")
            time.sleep(0.1)
        return waited

    def until(self, holds: Callable[[], object], within: float, describe: Callable[[], str]) -> None:
        """Waits for `holds`, and fails at once if an autoscaler exits."""

        def alive_and_holds() -> object:
            self.require_alive()
            return holds()

        wait_for(alive_and_holds, within, describe)

    def require_alive(self) -> None:
        for autoscaler in self.autoscalers:
            code = autoscaler.process.poll()
            check(code in (None, -9) or autoscaler.ended_as_expected, f"the autoscaler exited with status {code}")

    def spawn(self, command: list[str], replica: str) -> Autoscaler:
        api_port = free_port() if self.own_api_port else None
        self.autoscalers.append(Autoscaler(command, self.folder / replica, api_port))
        return self.autoscalers[-1]

    def _spawn(self, replica: str) -> Autoscaler:
        return self.spawn([*self.command, *self._flags], replica)


def check(holds: object, otherwise: str) -> None:
    if not holds:
        raise Failure(otherwise)
