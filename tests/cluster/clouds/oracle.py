"""Oracle Cloud's compute and container engine, with the services that issue its two kinds of token.

A pool is an instance pool, unless it has the trait "oke". Its shape is flexible, unless it has the trait "fixed".
"""

import base64
import hashlib
import json
import re
import secrets
import ssl
import time
from email.utils import parsedate_to_datetime

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from certificates import Authority
from clouds import web
from clouds.fleet import Machine, Pool
from clouds.standin import INSTANCE_TYPE, StandIn
from clouds.web import Call, Reply
from control_plane import Json

TENANCY, USER = "ocid1.tenancy.oc1..aaaa1", "ocid1.user.oc1..bbbb"
FINGERPRINT = bytes(range(16)).hex(":")
COMPARTMENT, CLUSTER, REGION = "ocid1.compartment.oc1..cccc", "ocid1.cluster.oc1.phx.dddd", "us-phoenix-1"
ERRORS = {
    "stock-out": {"code": "InternalError", "message": "Out of host capacity."},
    "quota": {"code": "LimitExceeded", "message": "The following service limits were exceeded: standard-core-count"},
}


class Oracle(StandIn):
    def prepare(self) -> None:
        self.principal = "user"  # Or "instance", or "workload".
        self.key = web.new_key()  # The user's, and the instance's.
        self.key_file = self.file("oci.pem", web.key_pem(self.key))
        self.passphrase = ""
        self.leaf = web.self_signed(self.key, f"CN=instance,OU=opc-certtype:instance,OU=opc-tenant:{TENANCY}")
        self.pod_token = self.secret("service-account-token-9Zk")
        self.sessions = web.Tokens[rsa.RSAPublicKey]()
        self.done: dict[str, Reply] = {}  # By retry token.
        authority, tls = Authority("cluster"), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self.file("workload.pem", b"".join(authority.issue("workload")).decode()))
        self.workload_origin = web.serve(self._workload_token, tls)
        self.authority_file = self.file("cluster-ca.pem", authority.pem.decode())

    def flags(self) -> list[str]:
        return ["--cloud-provider=oci"]

    def environment(self) -> dict[str, str]:
        profile = {"user": USER, "tenancy": TENANCY, "fingerprint": FINGERPRINT, "region": "phx"}
        profile |= {"key_file": self.key_file, "pass_phrase": self.passphrase}
        self.file(".oci/config", "[DEFAULT]\n" + "".join(f"{key}={value}\n" for key, value in profile.items()))
        return {
            "OCI_USE_INSTANCE_PRINCIPAL": str(self.principal == "instance").lower(),
            "OCI_USE_WORKLOAD_IDENTITY": str(self.principal == "workload").lower(),
            "OCI_RESOURCE_PRINCIPAL_REGION": REGION,
            "KUBERNETES_SERVICE_HOST": "127.0.0.1",
            "OCI_KUBERNETES_SERVICE_ACCOUNT_CERT_PATH": self.authority_file,
            "TIDELOG_OCI_SERVICE_ACCOUNT_TOKEN_PATH": self.file("pod-token", self.pod_token),
            "TIDELOG_OCI_WORKLOAD_ENDPOINT": self.workload_origin,
            "TIDELOG_OCI_COMPUTE_ENDPOINT": self.origin,
            "OKE_HOST_OVERRIDE": self.origin,
            "OCI_METADATA_BASE_URL": f"{self.origin}/opc/v2",
            "OCI_SDK_AUTH_CLIENT_REGION_URL": self.origin,
        }

    def group_id(self, pool: Pool) -> str:
        kind = "nodepool" if "oke" in pool.traits else "instancepool"
        return f"ocid1.{kind}.oc1.phx.{hashlib.sha256(pool.name.encode()).hexdigest()[:12]}"

    def provider_id(self, pool: Pool, machine: Machine) -> str:
        return ("oci://" if machine.serial % 2 else "") + self.instance_id(machine)

    def instance_id(self, machine: Machine) -> str:
        return f"ocid1.instance.oc1.phx.{machine.serial}"

    def mark(self, pool: Pool) -> dict[str, str]:
        return {INSTANCE_TYPE: f"VM.{pool.name}.{'2' if 'fixed' in pool.traits else 'Flex'}"}

    def zone(self, pool: Pool) -> str:
        return f"PHX-AD-{pool.zone}"

    def handle(self, call: Call) -> Reply:
        match call.path:
            case ["opc", "v2", *path] if call.bearer == "Oracle":
                return self._metadata("/".join(path))
            case ["v1", "x509"]:
                return self._federate(call)
            case ["20160918", *path]:
                self._authenticate(call)
                return self.done.get(call.headers.get("opc-retry-token", "")) or self._compute(call, path)
            case ["20180222", *path]:
                self._authenticate(call)
                return self._container_engine(call, path)
        raise LookupError

    def _compute(self, call: Call, path: list[str]) -> Reply:
        match call.method, path:
            case "GET", ["instancePools"]:
                return self._list(call, [self._summary(it) for it in self.pools if "oke" not in it.traits])
            case "GET", ["instancePools", id]:
                return self._instance_pool(self.fleet.read(self._by_id(id)))
            case "GET", ["instancePools", id, "instances"]:
                states = {"booting": "Provisioning", "leaving": "Terminating"}
                machines = self.fleet.read(self._by_id(id)).machines
                members = [{"id": self.instance_id(it), "state": states.get(it.state, "Running")} for it in machines]
                return self._list(call, members)
            case "GET", ["instanceConfigurations", name]:
                pool = self.find(self.pools, lambda it: it.name, name)
                details = {"shape": self.mark(pool)[INSTANCE_TYPE], "shapeConfig": self._shape_config(pool)}
                return Reply({"instanceDetails": {"instanceType": "compute", "launchDetails": details}})
            case "GET", ["shapes"]:
                return self._list(call, [self._shape(pool) for pool in self.pools], key="shape")
            case "GET", ["workRequests"]:
                pool = self._by_id(call.query["resourceId"])
                return self._list(call, [self._launch(pool, at) for at in range(len(pool.launches))])
            case "GET", ["workRequests", id, *rest]:
                return self._work(id, rest)
            case "PUT", ["instancePools", id]:
                pool = self._idle(call, self._by_id(id))
                with self.fleet.write(pool):
                    self.fleet.resize(pool, call.json["size"])
                    return self._once(call, self._instance_pool(pool))
            case "POST", ["instancePools", id, "actions", "detachInstance"]:
                pool = self._idle(call, self._by_id(id))
                if not (call.json["isDecrementSize"] and call.json["isAutoTerminate"]):
                    raise ValueError("the machine would be replaced, or go on running")
                with self.fleet.write(pool):
                    self.fleet.remove(pool, self.find(pool.machines, self.instance_id, call.json["instanceId"]))
                    return self._once(call, Reply(None, 202, {"opc-work-request-id": "done"}))
        raise LookupError

    def _container_engine(self, call: Call, path: list[str]) -> Reply:
        accepted = Reply(None, 202, {"opc-work-request-id": "done"})
        match call.method, path:
            case "GET", ["nodePools"] if call.query["clusterId"] == CLUSTER:
                return self._list(call, [self._summary(it) for it in self.pools if "oke" in it.traits])
            case "GET", ["nodePools", id]:
                return self._node_pool(self.fleet.read(self._by_id(id)))
            case "GET", ["workRequests", id, *rest]:
                return self._work(id, rest)
            case "PUT", ["nodePools", id] if list(call.json["nodeConfigDetails"]) == ["size"]:
                pool = self._unchanged(call, self._by_id(id))
                with self.fleet.write(pool):
                    self.fleet.resize(pool, call.json["nodeConfigDetails"]["size"])
                return accepted
            case "DELETE", ["nodePools", id, "node", instance]:
                if (call.query["isDecrementSize"], call.query["overrideEvictionGraceDuration"]) != ("true", "PT0M"):
                    raise ValueError("the node would be replaced, or drained for an hour")
                pool = self._by_id(id)
                with self.fleet.write(pool):
                    self.fleet.remove(pool, self.find(pool.machines, self.instance_id, instance))
                return accepted
        raise LookupError

    def _by_id(self, id: str) -> Pool:
        return self.find(self.pools, self.group_id, id)

    def _unchanged(self, call: Call, pool: Pool) -> Pool:
        if call.headers.get("if-match", str(pool.version)) != str(pool.version):
            raise Reply({"code": "NoEtagMatch", "message": "The pool has changed"}, 412)
        return pool

    def _idle(self, call: Call, pool: Pool) -> Pool:
        if pool.is_changing:
            raise Reply({"code": "IncorrectState", "message": "The pool must be RUNNING"}, 409)
        return self._unchanged(call, pool)

    def _once(self, call: Call, reply: Reply) -> Reply:
        self.done[call.headers.get("opc-retry-token", secrets.token_hex())] = reply
        return reply

    def _list(self, call: Call, items: list[Json], key: str = "id") -> Reply:
        if call.query["compartmentId"] != COMPARTMENT:
            raise Reply({"code": "NotAuthorizedOrNotFound", "message": "No such compartment"}, 404)
        items, last = self.page(items, lambda it: str(it[key]), call.query.get("page"))
        return Reply(items, headers={"opc-next-page": last} if last else {})

    def _summary(self, pool: Pool) -> Json:
        return {
            "id": self.group_id(pool),
            "name" if "oke" in pool.traits else "displayName": pool.name,
            "compartmentId": COMPARTMENT,
            "lifecycleState": "ACTIVE" if "oke" in pool.traits else "SCALING" if pool.is_changing else "RUNNING",
            "freeformTags": {"minSize": str(pool.min)},
            "definedTags": {"ops": {"scaled": "no" if "untagged" in pool.traits else "yes"}},
        }

    def _shape(self, pool: Pool) -> Json:
        size = {"ocpus": pool.cpu / 2, "memoryInGBs": pool.memory_gib}
        return {"shape": self.mark(pool)[INSTANCE_TYPE]} | (size if "fixed" in pool.traits else {"ocpus": 1})

    def _shape_config(self, pool: Pool) -> Json | None:
        return None if "fixed" in pool.traits else {"ocpus": pool.cpu / 2, "memoryInGBs": pool.memory_gib}

    def _instance_pool(self, pool: Pool) -> Reply:
        placements = [{"availabilityDomain": f"Uocm:{self.zone(pool)}"}]
        own = {"size": pool.target, "instanceConfigurationId": pool.name, "placementConfigurations": placements}
        return Reply(self._summary(pool) | own, headers={"etag": str(pool.version)})

    def _node_pool(self, pool: Pool) -> Reply:
        states = {"booting": "CREATING", "leaving": "DELETING"}
        nodes: list[Json] = [{"id": "ocid1.instance.oc1.phx.old", "lifecycleState": "DELETED"}]
        nodes += [
            {"id": self.instance_id(it), "lifecycleState": states.get(it.state, "ACTIVE")} for it in pool.machines
        ]
        if shortage := pool.launches and pool.launches[-1][1]:
            failed = {"id": None, "lifecycleState": "FAILING", "nodeError": ERRORS[shortage]}
            nodes += [failed] * (pool.target - len(pool.members))
        taints = ",".join("{key}={value}:{effect}".format(**taint) for taint in pool.taints)
        own = {
            "nodes": nodes,
            "nodeConfigDetails": {
                "size": pool.target,
                "placementConfigs": [{"availabilityDomain": f"Uocm:{self.zone(pool)}"}],
            },
            "nodeShape": self.mark(pool)[INSTANCE_TYPE],
            "nodeShapeConfig": self._shape_config(pool),
            "initialNodeLabels": [{"key": key, "value": value} for key, value in pool.labels.items()],
            "nodeMetadata": {"kubelet-extra-args": f"--register-with-taints={taints} --v=2"},
        }
        return Reply(self._summary(pool) | own, headers={"etag": str(pool.version)})

    def _launch(self, pool: Pool, at: int) -> Json:
        began, shortage = pool.launches[at]
        return {
            "id": f"{at}.{shortage}",
            "operationType": "LaunchInstancesInPool",
            "status": "IN_PROGRESS" if shortage else "SUCCEEDED",
            "timeAccepted": web.timestamp(began),
        }

    def _work(self, id: str, rest: list[str]) -> Reply:
        if rest == ["errors"]:
            return Reply([ERRORS[id.partition(".")[2]]])
        return Reply({"id": id, "status": "SUCCEEDED", "compartmentId": COMPARTMENT})

    # Identity

    def _authenticate(self, call: Call) -> None:
        key_id = self._signature(call).get("keyId", "")
        is_user = self.principal == "user" and key_id == f"{TENANCY}/{USER}/{FINGERPRINT}"
        self._verify(call, self.key.public_key() if is_user else self.sessions.get(key_id.removeprefix("ST$")), "host")

    def _signature(self, call: Call) -> dict[str, str]:
        return dict(re.findall(r'(\w+)="([^"]*)"', call.headers.get("authorization", "")))

    def _verify(self, call: Call, key: rsa.RSAPublicKey | None, *also: str) -> None:
        fields, required = self._signature(call), {"date", "(request-target)", *also}
        values = call.headers | {"(request-target)": f"{call.method.lower()} {call.target}"}
        if call.method in ("POST", "PUT"):
            required |= {"content-length", "content-type", "x-content-sha256"}
            values["x-content-sha256"] = base64.b64encode(hashlib.sha256(call.body).digest()).decode()
        names = fields.get("headers", "").split()
        message = "\n".join(f"{name}: {values.get(name)}" for name in names)
        if not (
            key
            and required <= set(names)
            and abs(parsedate_to_datetime(values["date"]).timestamp() - time.time()) < 300
            and web.is_signed(key, base64.b64decode(fields["signature"]), message)
        ):
            raise Reply({"code": "NotAuthenticated", "message": f"Cannot verify {fields.get('keyId')}"}, 401)

    def _metadata(self, path: str) -> Reply:
        region = {"realmKey": "oc1", "realmDomainComponent": "invalid", "regionKey": "PHX", "regionIdentifier": REGION}
        files = {"cert.pem": web.certificate_pem(self.leaf), "key.pem": web.key_pem(self.key, traditional=True)}
        files["intermediate.pem"] = files["cert.pem"]
        values = {"instance/region": "phx", "instance/regionInfo": region}
        return Reply((values | {f"identity/{name}": text for name, text in files.items()})[path.rstrip("/")])

    def _federate(self, call: Call) -> Reply:
        key_id = f"{TENANCY}/fed-x509/{self.leaf.fingerprint(hashes.SHA1()).hex(':')}"
        is_ours = self._signature(call).get("keyId", "").lower() == key_id and call.json["intermediateCertificates"]
        is_ours = is_ours and base64.b64decode(call.json["certificate"]) == self.leaf.public_bytes(
            serialization.Encoding.DER
        )
        self._verify(call, self.key.public_key() if is_ours else None)
        return Reply({"token": self._session(call.json["publicKey"])})

    def _workload_token(self, call: Call) -> Reply:
        if call.bearer != self.pod_token or call.path != ["resourcePrincipalSessionTokens"]:
            return Reply(status=401)
        grant = json.dumps({"token": f"ST${self._session(call.json['podKey'])}"})
        return Reply(json.dumps(base64.b64encode(grant.encode()).decode()))

    def _session(self, public_key: str) -> str:
        key = serialization.load_der_public_key(base64.b64decode(re.sub("-----.*?-----", "", public_key)))
        assert isinstance(key, rsa.RSAPublicKey)
        claims = {"iat": int(time.time()), "exp": int(time.time()) + web.TOKEN_LIFE, "jti": secrets.token_hex()}
        token = ".".join(web.base64url(json.dumps(part).encode()) for part in ({"alg": "none"}, claims, "unsigned"))
        return self.sessions.issue(key, self.secret(token))
