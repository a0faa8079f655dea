"""What cases expect of tidelog's outputs: its status, Events, metrics, log lines and commands."""

import contextlib
import os
import subprocess
from pathlib import Path

import yaml

from cluster import Autoscaler, Cluster, check
from control_plane import ApiError, Json

HEAD = "tidelog/head"


def status_map(c: Cluster) -> Json:
    try:
        return dict(c.plane.call("GET", "/api/v1/namespaces/kube-system/configmaps/cluster-autoscaler-status"))
    except ApiError:
        return {"metadata": {}, "data": {"status": "{}"}}


def status_of(c: Cluster) -> Json:
    return dict(yaml.safe_load(status_map(c)["data"]["status"]))


def status_annotations(c: Cluster) -> Json:
    return dict(status_map(c)["metadata"].get("annotations", {}))


def log_of(autoscaler: Autoscaler) -> Path:
    return autoscaler.folder / "tidelog.db"


def expect_running(c: Cluster) -> None:
    c.until(
        lambda: status_of(c).get("autoscalerStatus") == "Running" and HEAD in status_annotations(c),
        30,
        lambda: f"the status ConfigMap is {status_map(c)}",
    )


def expect_line(c: Cluster, autoscaler: Autoscaler, text: str) -> None:
    c.until(lambda: autoscaler.lines(text), 30, lambda: f"no line says {text!r}: {autoscaler.lines()}")


def expect_one_line(c: Cluster, autoscaler: Autoscaler, text: str) -> None:
    expect_line(c, autoscaler, text)
    check(len(autoscaler.lines(text)) == 1, f"it is said more than once: {autoscaler.lines(text)}")


def expect_metric(c: Cluster, autoscaler: Autoscaler, line: str) -> None:
    def has_line() -> bool:
        with contextlib.suppress(OSError):  # It is not listening yet.
            return line in autoscaler.get("/metrics").splitlines()
        return False

    c.until(has_line, 30, lambda: f"/metrics lacks {line}")


def expect_events(c: Cluster, *reasons: str) -> None:
    def seen() -> set[str]:
        return {event["reason"] for event in c.plane.call("GET", "/api/v1/events")["items"]}

    c.until(lambda: set(reasons) <= seen(), 30, lambda: f"wanted the events {reasons}, have {seen()}")


def expect_refusal(autoscaler: Autoscaler, text: str) -> None:
    check(autoscaler.expect_exit() > 0, "it did not exit with an error")
    last = autoscaler.lines()[-1]
    check(last.startswith("tidelog: ") and text in last, f"the last line does not say {text!r}: {last}")


def stop(autoscaler: Autoscaler) -> None:
    autoscaler.process.terminate()
    check(autoscaler.expect_exit() == 0, f"SIGTERM gave the status {autoscaler.process.returncode}")


def command(c: Cluster, *args: str, status: int = 0, **environment: str) -> str:
    """Runs one of tidelog's commands, and returns all that it printed."""
    result = subprocess.run([c.command[0], *args], capture_output=True, text=True, env=os.environ | environment)
    check(result.returncode == status, f"tidelog {args[0]} ended with {result.returncode}: {result.stderr}")
    return result.stdout + result.stderr


def marks(c: Cluster, node: str) -> set[str]:
    """The keys of its taints, and "cordon"."""
    spec = c.plane.call("GET", f"/api/v1/nodes/{node}")["spec"]
    return {taint["key"] for taint in spec.get("taints", [])} | ({"cordon"} if spec.get("unschedulable") else set())
