"""Asks the real kube-scheduler which nodes each unbound pod fits, without letting it change the cluster.

A scheduler shows its extender the nodes that passed all of its own filters. This one refuses them all, so nothing is
reserved or bound, and preemption is off. A pod that passes on no node never reaches the extender.
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

from cluster import check
from control_plane import ControlPlane, Json


def feasible_nodes(plane: ControlPlane, pods: set[str]) -> dict[str, set[str]]:
    """Each call starts a new scheduler, which takes in every object before it tries the first pod."""
    feasible: dict[str, set[str]] = {pod: set() for pod in pods}

    class Extender(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            length = int(self.headers["Content-Length"])
            if len(body := self.rfile.read(length)) < length:
                return  # The scheduler was killed while it tried a pod again.
            asked = json.loads(body)
            feasible[asked["Pod"]["metadata"]["name"]] = set(asked["NodeNames"])
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"NodeNames": []}')

        def log_message(self, *_: Any) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Extender) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        config = plane.folder / "scheduler.json"
        config.write_text(json.dumps(_configuration(plane, server.server_port)))
        plane.spawn("kube-scheduler", f"--config={config}", "--secure-port=0")
        try:
            _await_refusals(plane, set(pods))
        finally:
            plane.kill("kube-scheduler")
            server.shutdown()
    return feasible


def _await_refusals(plane: ControlPlane, untried: set[str]) -> None:
    for event in plane.watch("/api/v1/pods", seconds=120):
        pod = event["object"]
        for condition in pod["status"].get("conditions", []):
            if condition["type"] == "PodScheduled" and pod["metadata"]["name"] in untried:
                check(condition.get("reason") == "Unschedulable", f"the scheduler gave no verdict: {condition}")
                untried.remove(pod["metadata"]["name"])
        if not untried:
            break
    check(not untried, f"the scheduler did not try {sorted(untried)}")


def _configuration(plane: ControlPlane, port: int) -> Json:
    return {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": str(plane.kubeconfig), "qps": 1000, "burst": 1000},
        "leaderElection": {"leaderElect": False},
        "percentageOfNodesToScore": 100,
        "profiles": [{"plugins": {"postFilter": {"disabled": [{"name": "*"}]}}}],
        "extenders": [{"urlPrefix": f"http://127.0.0.1:{port}", "filterVerb": "filter", "nodeCacheCapable": True}],
    }
