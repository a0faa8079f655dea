"""The VPC API of Naver Cloud's Kubernetes Service, and a server's metadata service.

Naver leaves some things unsaid, so traits choose: with "live-count" a growing pool counts only the nodes that run, and
with "replaces" deleting a node does not lower the count. With "managed", the autoscaler of NKS is on. The words for a
shortage are made up too.
"""

import base64
import hmac
import time

from clouds import web
from clouds.fleet import Machine, Pool
from clouds.standin import StandIn
from clouds.web import Call, Reply
from control_plane import Json

UUID = "0000a20e-e0fb-4dc9-af1b-97fd3f8d0000"
SHORTAGES = {"stock-out": "Insufficient server resources", "quota": "Server creation limit exceeded"}


def _error(status: int, code: str, message: str) -> Reply:
    return Reply({"error": {"errorCode": code, "message": message}}, status)


class Naver(StandIn):
    def prepare(self) -> None:
        self.access_key, self.secret_key = self.secret("ncp-access-5Tg"), self.secret("ncp-secret-8Yh")
        self.has_role = False
        self.role_keys = web.Tokens[str]()

    def flags(self) -> list[str]:
        return ["--cloud-provider=nks", "--cluster-name=shop"]

    def environment(self) -> dict[str, str]:
        keys = {"NCLOUD_ACCESS_KEY": self.access_key, "NCLOUD_SECRET_KEY": self.secret_key}
        return {"NCLOUD_API_GW": self.origin, "NCLOUD_METADATA_API_ENDPOINT": self.origin} | (
            {} if self.has_role else keys
        )

    def provider_id(self, pool: Pool, machine: Machine) -> str:
        return f"navercloudplatform://{machine.serial}"

    def mark(self, pool: Pool) -> dict[str, str]:
        return {"ncloud.com/nks-nodepool": pool.name}

    def throttled(self) -> Reply:
        return _error(429, "410", "Throttle Limited")

    def handle(self, call: Call) -> Reply:
        if call.path[0] == "latest":
            return self._role(call.path[4:])
        self._authenticate(call)
        match call.method, call.path:
            case "GET", ["vnks", "v2", "clusters"]:
                ours = {"uuid": UUID, "name": "shop", "hypervisorCode": "KVM", "zoneCode": "KR-1", "nodeMaxCount": 250}
                return Reply({"clusters": [{"uuid": "other", "name": "other"}, ours]})
            case "GET", ["vnks", "v2", "option", "server-product-code"] if call.query["softwareCode"] == "UBUNTU":
                return Reply([{"value": f"s{it.cpu}-g3", "detail": self._size(it)} for it in self.pools])
            case method, ["vnks", "v2", "clusters", uuid, *path] if uuid == UUID:
                return self._cluster(call, method, path)
        raise LookupError

    def _cluster(self, call: Call, method: str, path: list[str]) -> Reply:
        match method, path:
            case "GET", ["node-pool"] if call.query["hypervisorCode"] == "KVM":
                return Reply({"nodePool": [self._pool(it) for it in self._listed()]})
            case "GET", ["nodes"]:
                return Reply({"nodes": [self._node(pool, it) for pool in self._listed() for it in pool.machines]})
            case "PATCH", ["node-pool", number]:
                pool = self._idle(number)
                if pool.shortage and call.json["nodeCount"] > pool.target:
                    raise _error(400, "400", SHORTAGES[pool.shortage])
                with self.fleet.write(pool):
                    self.fleet.resize(pool, call.json["nodeCount"])
                return Reply({"uuid": UUID})
            case "DELETE", ["nodes", number]:
                pool = self._idle(call.query["nodePoolId"])
                with self.fleet.write(pool):
                    self.fleet.remove(pool, self.find(pool.machines, lambda it: str(it.serial), number))
                    self.fleet.resize(pool, pool.target + ("replaces" in pool.traits))
                return Reply()
        raise LookupError

    def _listed(self) -> list[Pool]:
        """No read is about one pool alone, so none can hang for one."""
        return [self.fleet.seen(pool) if pool.hangs else self.fleet.read(pool) for pool in self.pools]

    def _number(self, pool: Pool) -> int:
        return 9000 + [it.name for it in self.pools].index(pool.name)

    def _idle(self, number: str) -> Pool:
        pool = self.find(self.pools, self._number, int(number))
        if pool.is_changing:
            raise _error(400, "400", "The node pool is not in the RUN state")
        return pool

    def _size(self, pool: Pool) -> Json:
        return {"cpuCount": pool.cpu, "memorySizeGb": pool.memory_gib, "gpuCount": 0, "productCode": None}

    def _pool(self, pool: Pool) -> Json:
        return {
            "instanceNo": self._number(pool),
            "name": pool.name,
            "nodeCount": len(pool.those("running")) if "live-count" in pool.traits else pool.target,
            "status": "NODE_SCALE_DOWN" if pool.those("leaving") else "NODE_SCALE_OUT" if pool.is_changing else "RUN",
            "autoscale": {"enabled": "managed" in pool.traits},
            "labels": [{"key": key, "value": value} for key, value in pool.labels.items()],
            "taints": pool.taints,
            "softwareCode": "UBUNTU",
            "serverSpecCode": f"s{pool.cpu}-g3",
            "storageSize": 100,
        }

    def _node(self, pool: Pool, machine: Machine) -> Json:
        return {
            "id": machine.serial,
            "name": machine.name,
            "providerID": self.provider_id(pool, machine),
            "nodePoolId": self._number(pool),
            "nodePoolName": pool.name,
            "statusCode": {"booting": "INIT", "leaving": "TERMT"}.get(machine.state, "RUN"),
            "returnProtectionYn": "N",
        }

    def _authenticate(self, call: Call) -> None:
        key, millis = call.headers.get("x-ncp-iam-access-key", ""), call.headers.get("x-ncp-apigw-timestamp", "0")
        secret = self.secret_key if key == self.access_key else self.role_keys.get(key) or ""
        digest = hmac.digest(secret.encode(), f"{call.method} {call.target}\n{millis}\n{key}".encode(), "sha256")
        is_signed = secret and call.headers.get("x-ncp-apigw-signature-v2") == base64.b64encode(digest).decode()
        if not is_signed or abs(int(millis) / 1000 - time.time()) > 300:
            raise _error(401, "200", f"Authentication Failed for {key}")

    def _role(self, path: list[str]) -> Reply:
        if not self.has_role or path not in ([], ["role-1"]):
            return Reply(status=404)
        if not path:
            return Reply("role-1")
        keys = {"AccessKeyId": self.role_keys.issue(self.secret_key), "SecretAccessKey": self.secret_key}
        return Reply(keys | {"Expiration": web.timestamp(time.time() + web.TOKEN_LIFE)})
