"""Compute Engine's managed instance groups, with Google's token services and a machine's metadata service."""

import json
import time

from clouds import web
from clouds.fleet import Machine, Pool
from clouds.standin import StandIn
from clouds.web import Call, Reply
from control_plane import Json

PROJECT, REGION, EMAIL = "shop-1", "europe-west1", "autoscaler@shop-1.example"
LINKS = f"https://www.googleapis.com/compute/v1/projects/{PROJECT}"
CODES = {"stock-out": "ZONE_RESOURCE_POOL_EXHAUSTED", "quota": "QUOTA_EXCEEDED"}


def _error(status: int, reason: str, message: str) -> Reply:
    return Reply({"error": {"code": status, "message": message, "errors": [{"reason": reason}]}}, status)


class Google(StandIn):
    lists_failures = True

    def prepare(self) -> None:
        self.source = "metadata"  # Or "broker", "service_account", "authorized_user" or "external_account".
        self.key = web.new_key()
        self.proof, self.kubelet_key = self.secret("google-proof-1Ok"), self.secret("kubelet-key-0Pl")
        self.tokens = web.Tokens[str]()  # What each is good for.
        self.requests: set[str] = set()

    def flags(self) -> list[str]:
        broker = f'[Global]\ntoken-url = {self.origin}/generateAccessToken\ntoken-body = "{{\\"scope\\":1}}"\n'
        config = [f"--cloud-config={self.file('gce.conf', broker)}"] if self.source == "broker" else []
        return ["--cloud-provider=gce", *config]

    def environment(self) -> dict[str, str]:
        url = f"{self.origin}/token"
        files: dict[str, Json] = {
            "service_account": {"private_key": web.key_pem(self.key), "private_key_id": "1", "client_email": EMAIL},
            "authorized_user": {"client_id": "1", "client_secret": "client-secret", "refresh_token": self.proof},
            "external_account": {
                "audience": "pool",
                "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
                "credential_source": {"file": self.file("pod-token", self.proof)},
                "service_account_impersonation_url": f"{self.origin}/generateAccessToken",
            },
        }
        file = {"type": self.source, "token_uri": url, "token_url": url} | files.get(self.source, {})
        return {
            "GOOGLE_APPLICATION_CREDENTIALS": self.file("google.json", json.dumps(file))
            if self.source in files
            else "",
            "GCE_METADATA_HOST": self.origin.removeprefix("http://"),
            "TIDELOG_GCE_ENDPOINT": f"{self.origin}/compute/v1",
        }

    def group_id(self, pool: Pool) -> str:
        return f"{LINKS}/zones/{self.zone(pool)}/instanceGroups/{pool.name}"

    def provider_id(self, pool: Pool, machine: Machine) -> str:
        return f"gce://{PROJECT}/{self.zone(pool)}/{machine.name}"

    def zone(self, pool: Pool) -> str:
        return f"{REGION}-{'bcd'[pool.zone - 1]}"

    def throttled(self) -> Reply:
        return _error(403, "rateLimitExceeded", "Quota exceeded for quota metric 'Queries'")

    def handle(self, call: Call) -> Reply:
        match call.path:
            case ["computeMetadata", "v1", *path] if call.headers["metadata-flavor"] == "Google":
                texts = {"project/project-id": PROJECT, "instance/zone": f"projects/1/zones/{REGION}-b"}
                use = "impersonation" if self.source == "broker" else "compute"
                return self._grant(use) if path[-1] == "token" else Reply(texts["/".join(path)])
            case ["token"]:
                return self._sign_in(call.form)
            case ["generateAccessToken"] if self.tokens.get(call.bearer) == "impersonation" and call.json["scope"]:
                token = self.secret(self.tokens.issue("compute"))
                return Reply({"accessToken": token, "expireTime": web.timestamp(time.time() + web.TOKEN_LIFE)})
            case _ if self.tokens.get(call.bearer) != "compute":
                return _error(401, "authError", f"{call.bearer} is not valid")
            case ["compute", "v1", "projects", project, *path] if project == PROJECT:
                return self._compute(call, path)
        raise LookupError

    def _compute(self, call: Call, path: list[str]) -> Reply:
        match path:
            case ["regions", region] if region == REGION:
                return Reply({"zones": [f"{LINKS}/zones/{REGION}-{letter}" for letter in "bcd"]})
            case ["global", "instanceTemplates", name]:
                return Reply({"properties": self._template(self.find(self.pools, lambda it: it.name, name))})
            case ["zones", _, "machineTypes", name]:
                pool = self.find(self.pools, lambda it: f"type-{it.name}", name)
                return Reply({"guestCpus": pool.cpu, "memoryMb": pool.memory_gib << 10})
            case ["zones", _, "operations", name] if name in self.requests:
                return Reply({"name": name, "status": "DONE"})
            case ["zones", zone, "instanceGroupManagers"]:
                return self._list(call, "items", [self._manager(it) for it in self.pools if self.zone(it) == zone])
            case ["zones", zone, "instanceGroupManagers", name, *verb]:
                return self._group(call, self.find(self.pools, lambda it: (self.zone(it), it.name), (zone, name)), verb)
        raise LookupError

    def _group(self, call: Call, pool: Pool, verb: list[str]) -> Reply:
        if not verb:
            return Reply(self._manager(self.fleet.read(pool)))
        if call.method != "POST" or "content-length" not in call.headers:
            raise LookupError
        if verb == ["listManagedInstances"]:
            return self._list(
                call, "managedInstances", [self._member(pool, it) for it in self.fleet.read(pool).machines]
            )
        if (request := call.query["requestId"]) not in self.requests:
            with self.fleet.write(pool):
                self._change(call, pool, verb[0])
                self.requests.add(request)
        return Reply({"name": request, "status": "RUNNING"})

    def _change(self, call: Call, pool: Pool, verb: str) -> None:
        if verb == "createInstances":
            names = [instance["name"] for instance in call.json["instances"]]
            self.fleet.resize(pool, pool.target + len(names), names)
        elif verb == "deleteInstances":
            for link in call.json["instances"]:
                self.fleet.remove(pool, self.find(pool.machines, lambda it: it.name, link.rpartition("/")[2]))
        else:
            self.fleet.resize(pool, int(call.query["size"]))

    def _list(self, call: Call, field: str, items: list[Json]) -> Reply:
        items, last = self.page(items, lambda it: str(it["name"]), call.query.get("pageToken"))
        return Reply(({field: items} if items else {}) | ({"nextPageToken": last} if last else {}))

    def _manager(self, pool: Pool) -> Json:
        template = f"{LINKS}/global/instanceTemplates/{pool.name}"
        return {
            "name": pool.name,
            "targetSize": pool.target,
            "baseInstanceName": pool.name,
            "instanceTemplate": template,
        }

    def _member(self, pool: Pool, machine: Machine) -> Json:
        action = {"booting": "CREATING", "failed": "CREATING", "leaving": "DELETING"}.get(machine.state, "NONE")
        errors = [{"code": CODES[machine.shortage], "message": "It failed."}] if machine.shortage else []
        return {
            "name": machine.name,
            "instance": f"{LINKS}/zones/{self.zone(pool)}/instances/{machine.name}",
            "currentAction": action,
        } | ({"lastAttempt": {"errors": {"errors": errors}}} if machine.state == "failed" else {})

    def _template(self, pool: Pool) -> Json:
        labels = ",".join(f"{key}={value}" for key, value in pool.labels.items())
        taints = ",".join("{key}={value}:{effect}".format(**taint) for taint in pool.taints)
        text = f"AUTOSCALER_ENV_VARS: node_labels={labels};node_taints={taints};os=linux\n"
        text += f"KUBELET_KEY: {self.kubelet_key}\n"
        return {
            "machineType": f"type-{pool.name}",
            "disks": [{"boot": True, "initializeParams": {"diskSizeGb": "100"}}],
            "metadata": {"items": [{"key": "kube-env", "value": text}]},
        }

    def _sign_in(self, form: dict[str, str]) -> Reply:
        match self.source, form["grant_type"].rpartition(":")[2]:
            case "service_account", "jwt-bearer":
                wanted = {
                    "iss": EMAIL,
                    "aud": f"{self.origin}/token",
                    "scope": "https://www.googleapis.com/auth/compute",
                }
                if wanted.items() <= web.open_jwt(form["assertion"], self.key.public_key()).items():
                    return self._grant("compute")
            case "authorized_user", "refresh_token" if form["refresh_token"] == self.proof:
                return self._grant("compute")
            case "external_account", "token-exchange" if form["subject_token"] == self.proof:
                return self._grant("impersonation")
        return Reply({"error": "invalid_grant", "error_description": f"Bad proof in {list(form.values())}"}, 400)

    def _grant(self, use: str) -> Reply:
        return Reply({"access_token": self.secret(self.tokens.issue(use)), "expires_in": web.TOKEN_LIFE})
