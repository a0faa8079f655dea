"""Azure's Resource Manager, its token service and a machine's metadata service. Each scale set is a pool of AKS.

Traits: "spot", "deallocate" (as AKS has it set), "flexible", "isolated" (refuses a forced deletion), "managed" (AKS's
autoscaler is on), "untagged".
"""

import time

from cryptography.hazmat.primitives import hashes

from clouds import web
from clouds.fleet import Machine, Pool
from clouds.standin import StandIn
from clouds.web import Call, Reply
from control_plane import Json

SUBSCRIPTION, GROUP, TENANT, CLIENT = "0000-1111", "MC_shop_Main_westeurope", "tenant-1", "client-1"
CLUSTER = f"/subscriptions/{SUBSCRIPTION}/resourcegroups/shop/providers/Microsoft.ContainerService/managedClusters/main"
AUDIENCE = "https://management.azure.com"
ASSERTION = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
NO_STOCK = {"code": "AllocationFailed", "message": "We do not have sufficient capacity for the requested VM size."}
STATES = {
    "booting": ("Creating", "starting"),
    "running": ("Succeeded", "running"),
    "failed": ("Failed", "deallocated"),
    "leaving": ("Deleting", "running"),
    "parking": ("Updating", "deallocating"),
    "parked": ("Succeeded", "deallocated"),
    "starting": ("Updating", "starting"),
}


def _error(status: int, code: str, message: str) -> Reply:
    return Reply({"error": {"code": code, "message": message}}, status)


class Azure(StandIn):
    lists_failures = True

    def prepare(self) -> None:
        self.identity = "secret"  # Or "certificate", "workload" or "managed".
        self.client_secret, self.pod_token = self.secret("azure-secret-4Rt"), self.secret("federated-token-2Wq")
        self.key = web.new_key()
        self.certificate = web.self_signed(self.key, "CN=autoscaler")
        self.tokens = web.Tokens[bool]()
        self.actions = ["Microsoft.Compute/*"]
        self.may_read_aks = True
        self.forces_delete = False
        self.operations: list[tuple[float, Json]] = []

    def flags(self) -> list[str]:
        return ["--cloud-provider=azure"]

    def environment(self) -> dict[str, str]:
        bundle = web.certificate_pem(self.certificate) + web.key_pem(self.key, "open sesame")
        credentials = {
            "secret": {"ARM_CLIENT_SECRET": self.client_secret},
            "certificate": {
                "ARM_CLIENT_CERT_PATH": self.file("sp.pem", bundle),
                "ARM_CLIENT_CERT_PASSWORD": "open sesame",
            },
            "workload": {
                "ARM_USE_WORKLOAD_IDENTITY_EXTENSION": "true",
                "AZURE_FEDERATED_TOKEN_FILE": self.file("pod-token", self.pod_token),
            },
            "managed": {"ARM_USE_MANAGED_IDENTITY_EXTENSION": "true", "ARM_USER_ASSIGNED_IDENTITY_ID": CLIENT},
        }
        endpoints = ("HOSTED_RESOURCE_PROXY_URL", "AZURE_AUTHORITY_HOST", "AZURE_POD_IDENTITY_AUTHORITY_HOST")
        account = {"ARM_RESOURCE_GROUP": GROUP, "ARM_TENANT_ID": TENANT, "ARM_CLIENT_ID": CLIENT}
        account |= {"AZURE_ENABLE_FORCE_DELETE": "true"} if self.forces_delete else {}
        return account | credentials[self.identity] | dict.fromkeys(endpoints, self.origin)

    def group_id(self, pool: Pool) -> str:
        return f"aks-{pool.name}-123-vmss"

    def provider_id(self, pool: Pool, machine: Machine) -> str:
        return f"azure://{self._vm_id(pool, machine, GROUP.lower())}"

    def zone(self, pool: Pool) -> str:
        return f"westeurope-{pool.zone}"

    def throttled(self) -> Reply:
        return _error(429, "OperationNotAllowed", "Too many requests have been received for this subscription.")

    def handle(self, call: Call) -> Reply:
        match call.path:
            case [tenant, "oauth2", "v2.0", "token"] if tenant == TENANT:
                return self._sign_in(call)
            case ["metadata", "identity", "oauth2", "token"] if call.headers["metadata"] == "true":
                is_ours = (call.query["resource"], call.query["client_id"]) == (AUDIENCE, CLIENT)
                return self._grant(is_ours and self.identity == "managed", str(web.TOKEN_LIFE))
            case ["metadata", "instance", "compute", "subscriptionId"] if call.headers["metadata"] == "true":
                return Reply(SUBSCRIPTION)
            case _ if not self.tokens.get(call.bearer):
                return _error(401, "InvalidAuthenticationToken", f"{call.bearer} is not valid")
            case ["subscriptions", subscription, *path] if subscription == SUBSCRIPTION and call.query["api-version"]:
                return self._manage(call, path)
        raise LookupError

    def _manage(self, call: Call, path: list[str]) -> Reply:
        match path:
            case ["providers", "Microsoft.Compute", "skus"] if call.query["$filter"] == "location eq 'westeurope'":
                return self._list(call, [self._sku(pool) for pool in self.pools])
            case ["providers", "Microsoft.Compute", "locations", _, "operations", number]:
                due, ending = self.operations[int(number)]
                return Reply(ending if time.time() > due else {"status": "InProgress"}, headers={"Retry-After": "1"})
            case ["resourceGroups", group] if group == GROUP:
                return Reply({"name": GROUP, "managedBy": CLUSTER})
            case [_, "shop", "providers", "Microsoft.ContainerService", "managedClusters", "main", "agentPools", name]:
                return self._agent_pool(self.find(self.pools, lambda it: it.name, name))
            case ["resourceGroups", group, "providers", "Microsoft.Compute", *rest] if group == GROUP:
                return self._compute(call, rest)
        raise LookupError

    def _compute(self, call: Call, path: list[str]) -> Reply:
        if path == ["virtualMachineScaleSets"]:
            return self._list(call, [self._scale_set(pool) for pool in self.pools])
        if path == ["virtualMachines"]:
            path = ["", call.query["$filter"].rstrip("'").rpartition("/")[2], "flexible"]
        pool = self.find(self.pools, self.group_id, path[1])
        match call.method, path[2:]:
            case "GET", []:
                return Reply(self._scale_set(self.fleet.read(pool)))
            case "GET", [kind] if kind == ("flexible" if "flexible" in pool.traits else "virtualMachines"):
                expanded = call.query.get("$expand") == "instanceView"
                return self._list(call, [self._vm(pool, it, expanded) for it in self.fleet.read(pool).machines])
            case "GET", ["providers", "Microsoft.Authorization", "permissions"]:
                return Reply({"value": [{"actions": self.actions, "notActions": []}]})
            case "PATCH", []:
                return self._set_capacity(call, pool)
            case "POST", ["delete" | "deallocate" | "start" as verb]:
                is_forced = call.query.get("forceDeletion") == "true"
                if is_forced and "isolated" in pool.traits:
                    return _error(409, "OperationNotAllowed", "This size does not support forced deletion.")
                if is_forced != (verb == "delete" and self.forces_delete and "isolated" not in pool.traits):
                    raise ValueError("force does not follow the setting")
                return self._command(pool, verb, call.json["instanceIds"])
        raise LookupError

    def _set_capacity(self, call: Call, pool: Pool) -> Reply:
        if call.headers.get("if-match", f'"{pool.version}"') != f'"{pool.version}"':
            raise _error(412, "PreconditionFailed", "The scale set has changed.")
        target = call.json["sku"]["capacity"] - len(pool.those("parking", "parked"))
        if pool.shortage == "quota" and target > pool.target:
            raise _error(409, "OperationNotAllowed", "Cores are used up. Submit a request for Quota increase.")
        with self.fleet.write(pool):
            self.fleet.resize(pool, target)
        return self._accepted(self._scale_set(pool), 200, failed=bool(pool.shortage))

    def _command(self, pool: Pool, verb: str, ids: list[str]) -> Reply:
        machines = [self.find(pool.machines, lambda it: self._handle(pool, it), id) for id in ids]
        if not machines:
            raise ValueError("this would affect the whole scale set")
        with self.fleet.write(pool):
            for machine in machines:
                if verb != "start":
                    self.fleet.remove(pool, machine, park=verb == "deallocate")
                elif machine.state == "parked" and not pool.shortage:
                    self.fleet.resume(pool, machine)
        return self._accepted(None, 202, failed=verb == "start" and bool(pool.shortage))

    def _accepted(self, body: Json | None, status: int, failed: bool) -> Reply:
        ending = {"status": "Failed", "error": NO_STOCK} if failed else {"status": "Succeeded"}
        self.operations.append((time.time() + 0.5, ending))
        path = f"providers/Microsoft.Compute/locations/westeurope/operations/{len(self.operations) - 1}"
        link = f"{self.origin}/subscriptions/{SUBSCRIPTION}/{path}?api-version=2024-07-01"
        return Reply(body, status, {"Azure-AsyncOperation": link, "Retry-After": "1"})

    def _list(self, call: Call, items: list[Json]) -> Reply:
        items, last = self.page(items, lambda it: str(it["name"]), call.query.get("skiptoken"))
        link = f"{self.origin}{call.target.partition('&skiptoken')[0]}&skiptoken={last}"
        return Reply({"value": items, "nextLink": link if last else None})

    def _sku(self, pool: Pool) -> Json:
        capabilities = [{"name": "vCPUs", "value": str(pool.cpu)}, {"name": "MemoryGB", "value": str(pool.memory_gib)}]
        return {"resourceType": "virtualMachines", "name": f"type-{pool.name}", "capabilities": capabilities}

    def _scale_set(self, pool: Pool) -> Json:
        tags = {"aks-managed-poolName": pool.name, "min": str(pool.min), "max": str(pool.max)}
        for key, value in pool.labels.items():
            tags[f"k8s.io_cluster-autoscaler_node-template_label_{key.replace('_', '~2').replace('/', '_')}"] = value
        profile = {"priority": "Spot" if "spot" in pool.traits else "Regular"}
        return {
            "name": self.group_id(pool),
            "location": "westeurope",
            "zones": [str(pool.zone)],
            "etag": f'"{pool.version}"',
            "tags": tags | ({} if "untagged" in pool.traits else {"cluster-autoscaler-enabled": "true"}),
            "sku": {"name": f"type-{pool.name}", "capacity": pool.target + len(pool.those("parking", "parked"))},
            "properties": {
                "provisioningState": "Succeeded",
                "orchestrationMode": "Flexible" if "flexible" in pool.traits else "Uniform",
                "virtualMachineProfile": profile | {"storageProfile": {"osDisk": {"diskSizeGB": 100}}},
            },
        }

    def _agent_pool(self, pool: Pool) -> Reply:
        if not self.may_read_aks:
            return _error(403, "AuthorizationFailed", "The client may not read agent pools.")
        mode = "Deallocate" if "deallocate" in pool.traits else "Delete"
        properties = {"enableAutoScaling": "managed" in pool.traits, "provisioningState": "Succeeded"}
        return Reply({"name": pool.name, "properties": properties | {"scaleDownMode": mode, "maxPods": 110}})

    def _handle(self, pool: Pool, machine: Machine) -> str:
        return machine.name if "flexible" in pool.traits else str(machine.serial)

    def _vm_id(self, pool: Pool, machine: Machine, group: str) -> str:
        within = "" if "flexible" in pool.traits else f"virtualMachineScaleSets/{self.group_id(pool)}/"
        compute = f"/subscriptions/{SUBSCRIPTION}/resourceGroups/{group}/providers/Microsoft.Compute"
        return f"{compute}/{within}virtualMachines/{self._handle(pool, machine)}"

    def _vm(self, pool: Pool, machine: Machine, expanded: bool) -> Json:
        provisioning, power = STATES[machine.state]
        first = {"code": f"ProvisioningState/{provisioning.lower()}"}
        if machine.state == "failed":
            first = NO_STOCK | {"code": f"ProvisioningState/failed/{NO_STOCK['code']}"}
        view = {"statuses": [first, {"code": f"PowerState/{power}"}]} if expanded else None
        return {
            "id": self._vm_id(pool, machine, GROUP.upper()),
            "name": machine.name,
            "instanceId": None if "flexible" in pool.traits else str(machine.serial),
            "properties": {"provisioningState": provisioning, "instanceView": view},
        }

    def _sign_in(self, call: Call) -> Reply:
        form = call.form
        assertion = form.get("client_assertion", "") if form.get("client_assertion_type") == ASSERTION else ""
        if self.identity == "certificate":
            fields = web.open_jwt(assertion, self.key.public_key())
            wanted = {"x5t": web.base64url(self.certificate.fingerprint(hashes.SHA1())), "iss": CLIENT, "sub": CLIENT}
            is_proven = (wanted | {"aud": self.origin + call.target}).items() <= fields.items()
        else:
            proof = assertion if self.identity == "workload" else form.get("client_secret")
            is_proven = proof == (self.pod_token if self.identity == "workload" else self.client_secret)
        asked = {"grant_type": "client_credentials", "client_id": CLIENT, "scope": f"{AUDIENCE}/.default"}
        if not is_proven:
            return Reply({"error": "invalid_client", "error_description": f"Bad proof in {list(form.values())}"}, 401)
        return self._grant(asked.items() <= form.items(), web.TOKEN_LIFE)

    def _grant(self, is_due: bool, life: int | str) -> Reply:
        if not is_due:
            return Reply({"error": "invalid_request", "error_description": "No such identity or audience"}, 400)
        return Reply({"access_token": self.secret(self.tokens.issue(True)), "expires_in": life, "token_type": "Bearer"})
