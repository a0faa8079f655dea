"""Stands in for a kubelet and a container runtime, to run one pod's command for real.

The process gets a read-only root of its own, with the files that the image adds, the Containerfile's settings, the
pod's variables and volumes, and its service account. The machine's libraries take the place of the base image.
"""

import base64
import shlex
import shutil
import subprocess
from pathlib import Path

from cluster import Autoscaler, Cluster
from control_plane import Json

DEPLOY = Path(__file__).parents[2] / "deploy"


class Container:
    def __init__(self, c: Cluster, pod: Json, namespace: str, replica: str = "autoscaler") -> None:
        self._c, self._namespace, self._replica = c, namespace, replica
        self._folder = c.folder / replica
        self._root = self._folder / "root"
        [self._spec] = pod["containers"]
        image = _last_stage()
        subprocess.run([DEPLOY / "lay-out", "/dev/null", self._root], check=True)
        self._directory = image["WORKDIR"]
        self._binds = {"/usr/local/bin/tidelog": Path(c.command[0]), image["VOLUME"]: self._volume("containers/volume")}
        self._binds |= {
            path: Path(path) for path in ("/lib", "/lib64", "/usr/lib", "/proc", "/dev") if Path(path).exists()
        }
        for mount in self._spec.get("volumeMounts", []):
            [volume] = (it for it in pod["volumes"] if it["name"] == mount["name"])
            source = volume.get("secret", {}).get("secretName") or volume.get("configMap", {}).get("name")
            files = self._data("secrets" if "secret" in volume else "configmaps", source) if source else {}
            self._binds[mount["mountPath"]] = self._volume(f"volumes/{mount['name']}", files)
        account = {
            "token": c.kubectl("create", "token", f"--namespace={namespace}", pod["serviceAccountName"]).strip(),
            "ca.crt": (c.folder / "certs/apiserver.crt").read_text(),
            "namespace": namespace,
        }
        self._binds["/var/run/secrets/kubernetes.io/serviceaccount"] = self._volume("account", account)
        self.environment = dict([image["ENV"].split("=")])
        self.environment |= {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(c.plane.port)}
        for variable in self._spec.get("env", []):
            secret = variable.get("valueFrom", {}).get("secretKeyRef")
            self.environment[variable["name"]] = (
                self._data("secrets", secret["name"])[secret["key"]] if secret else variable.get("value", "")
            )

    def start(self) -> Autoscaler:
        return self._c.spawn(self._wrapped([*self._spec["command"], *self._spec.get("args", [])]), self._replica)

    def exec(self, *args: str) -> str:
        """As `kubectl exec … -- tidelog` would."""
        command = self._wrapped(["/usr/local/bin/tidelog", *args])
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    def _wrapped(self, command: list[str]) -> list[str]:
        root = str(self._root)
        steps = [["mount", "--bind", root, root]]
        for inside, outside in self._binds.items():
            if outside.is_dir():
                Path(root + inside).mkdir(parents=True, exist_ok=True)
            steps.append(["mount", "--rbind", str(outside), root + inside])
        steps.append(["mount", "-o", "remount,bind,ro", root])
        enter = [shutil.which("unshare") or "unshare", f"--root={root}", f"--wd={self._directory}"]
        steps.append(["exec", "env", "-i", *(f"{name}={value}" for name, value in self.environment.items()), *enter])
        script = " && ".join(map(shlex.join, steps)) + ' "$@"'
        return ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "container", *command]

    def _volume(self, name: str, files: dict[str, str] | None = None) -> Path:
        folder = self._folder / name
        folder.mkdir(parents=True, exist_ok=True)
        for file, text in (files or {}).items():
            (folder / file).write_text(text)
        return folder

    def _data(self, plural: str, name: str) -> dict[str, str]:
        data = self._c.plane.call("GET", f"/api/v1/namespaces/{self._namespace}/{plural}/{name}")["data"]
        return {key: base64.b64decode(text).decode() if plural == "secrets" else text for key, text in data.items()}


def _last_stage() -> dict[str, str]:
    lines = (DEPLOY / "Containerfile").read_text().rpartition("\nFROM ")[2].splitlines()
    return {instruction: rest for instruction, _, rest in (line.partition(" ") for line in lines)}
