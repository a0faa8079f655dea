"""Auto Scaling, EC2, EKS and STS, with the metadata service and the agent that give out keys.

Traits: "mixed" (a mixed instances policy), "configured" (a launch configuration), "eks" (its labels and taints are
those of a node group), "untagged".
"""

import hashlib
import hmac
import json
import re
import time
from xml.sax.saxutils import escape

from clouds import web
from clouds.fleet import Machine, Pool
from clouds.standin import StandIn
from clouds.web import Call, Reply
from control_plane import Json

REGION, ROLE, KEY_ID = "eu-west-1", "arn:aws:iam::123456789012:role/autoscaler", "AKIAUSER"
PROSE = {
    "stock-out": "We currently do not have sufficient m5.large capacity in the Availability Zone you requested.",
    "quota": "You have requested more vCPU capacity than your current vCPU limit of 32 allows.",
}


def _xml(value: object, item: str = "member") -> str:
    if isinstance(value, dict):
        return "".join(f"<{name}>{_xml(it, item)}</{name}>\n" for name, it in value.items() if it is not None)
    return "".join(_xml({item: it}, item) for it in value) if isinstance(value, list) else escape(str(value))


def _result(action: str, body: Json) -> Reply:
    return Reply(_xml({f"{action}Response": {f"{action}Result": body, "ResponseMetadata": {"RequestId": 1}}}))


def _error(status: int, code: str, message: str) -> Reply:
    return Reply(_xml({"ErrorResponse": {"Error": {"Type": "Sender", "Code": code, "Message": message}}}), status)


class Amazon(StandIn):
    def prepare(self) -> None:
        self.source = "keys"  # Or another of those in `environment`.
        self.secret_key, self.pod_token = self.secret("aws-secret-3Ed"), self.secret("web-identity-token-6Uj")
        self.sessions = web.Tokens[str]()

    def flags(self) -> list[str]:
        return ["--cloud-provider=aws"]

    def environment(self) -> dict[str, str]:
        token_file = self.file("pod-token", self.pod_token)
        keys = f"[base]\naws_access_key_id = {KEY_ID}\naws_secret_access_key = '{self.secret_key}'\n"
        self.file(".aws/credentials", keys)
        printed = {"Version": 1, "AccessKeyId": KEY_ID, "SecretAccessKey": self.secret_key}
        self.file(
            ".aws/config",
            f"[profile scaler]\nrole_arn = {ROLE}\nsource_profile = base\nregion = {REGION}\n"
            f"[profile machine]\nrole_arn = {ROLE}\ncredential_source = Ec2InstanceMetadata\n"
            f'[profile helper]\ncredential_process = "cat" "{self.file("printed keys", json.dumps(printed))}"\n'
            "[profile broken]\ncredential_process = exit 3\n",
        )
        credentials = {
            "keys": {"AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": self.secret_key, "AWS_REGION": REGION},
            "profile": {"AWS_PROFILE": "scaler"},
            "role-of-the-machine": {"AWS_PROFILE": "machine"},
            "process": {"AWS_PROFILE": "helper"},
            "web-identity": {"AWS_ROLE_ARN": ROLE, "AWS_WEB_IDENTITY_TOKEN_FILE": token_file},
            "pod-identity": {
                "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{self.origin}/v1/credentials",
                "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": token_file,
            },
            "instance": {},
        }
        return credentials[self.source] | dict.fromkeys(
            ("AWS_ENDPOINT_URL", "AWS_EC2_METADATA_SERVICE_ENDPOINT"), self.origin
        )

    def provider_id(self, pool: Pool, machine: Machine) -> str:
        return f"aws:///{self.zone(pool)}/i-{machine.serial}"

    def zone(self, pool: Pool) -> str:
        return REGION + "abc"[pool.zone - 1]

    def throttled(self) -> Reply:
        return _error(400, "Throttling", "Rate exceeded")

    def handle(self, call: Call) -> Reply:
        match call.method, call.path:
            case "PUT", ["latest", "api", "token"] if call.headers["x-aws-ec2-metadata-token-ttl-seconds"]:
                return Reply("metadata-session")
            case "GET", ["latest", "meta-data", *path] if (
                call.headers["x-aws-ec2-metadata-token"] == "metadata-session"
            ):
                texts = {"placement/region": REGION, "iam/security-credentials/": "node"}
                return Reply(self._keys("Token") if path[-1] == "node" else texts["/".join(path)])
            case "GET", ["v1", "credentials"] if call.headers["authorization"] == self.pod_token:
                return Reply(self._keys("Token"))
            case "GET", ["clusters", "shop", "node-groups", name]:
                self._authenticate(call, "eks")
                pool = self.find(self.pools, self.group_id, name)
                taints = [taint | {"effect": "NO_SCHEDULE"} for taint in pool.taints]
                return Reply({"nodegroup": {"labels": pool.labels, "taints": taints, "capacityType": "ON_DEMAND"}})
            case "POST", [""]:
                service = {"2011-01-01": "autoscaling", "2016-11-15": "ec2", "2011-06-15": "sts"}[call.form["Version"]]
                if call.form.get("WebIdentityToken") != self.pod_token:
                    self._authenticate(call, service)
                return {"autoscaling": self._scaling, "ec2": self._ec2, "sts": self._sts}[service](call.form)
        raise LookupError

    def _scaling(self, form: dict[str, str]) -> Reply:
        action, body = form["Action"], Json()
        match action:
            case "DescribeAutoScalingGroups" if name := form.get("AutoScalingGroupNames.member.1"):
                body = {"AutoScalingGroups": [self._group(self.fleet.read(it)) for it in self.pools if it.name == name]}
            case "DescribeAutoScalingGroups":
                wanted = (form["Filters.member.1.Name"], form["Filters.member.1.Values.member.1"])
                tagged = [it for it in self.pools if wanted == ("tag-key", "scaled") and "untagged" not in it.traits]
                pools, last = self.page(tagged, self.group_id, form.get("NextToken"))
                body = {"AutoScalingGroups": [self._group(pool) for pool in pools], "NextToken": last}
            case "DescribeLaunchConfigurations":
                pool = self.find(self.pools, lambda it: f"lc-{it.name}", form["LaunchConfigurationNames.member.1"])
                body = {"LaunchConfigurations": [{"InstanceType": f"type-{pool.name}"}]}
            case "DescribeScalingActivities":
                launches = self.find(self.pools, self.group_id, form["AutoScalingGroupName"]).launches
                body = {"Activities": [self._activity(*launch) for launch in reversed(launches)]}
            case "SetDesiredCapacity":
                pool = self.find(self.pools, self.group_id, form["AutoScalingGroupName"])
                with self.fleet.write(pool):
                    self.fleet.resize(pool, int(form["DesiredCapacity"]))
            case "TerminateInstanceInAutoScalingGroup" if form["ShouldDecrementDesiredCapacity"] == "true":
                owned = ((pool, machine) for pool in self.pools for machine in pool.machines)
                pool, machine = self.find(owned, lambda it: f"i-{it[1].serial}", form["InstanceId"])
                with self.fleet.write(pool):
                    self.fleet.remove(pool, machine)
            case _:
                raise LookupError(action)
        return _result(action, body)

    def _ec2(self, form: dict[str, str]) -> Reply:
        body: Json
        if form["Action"] == "DescribeInstanceTypes":
            pool = self.find(self.pools, lambda it: f"type-{it.name}", form["InstanceType.1"])
            size = {"vCpuInfo": {"defaultVCpus": pool.cpu}, "memoryInfo": {"sizeInMiB": pool.memory_gib << 10}}
            body = {"instanceTypeSet": [size | {"processorInfo": {"supportedArchitectures": ["x86_64"]}}]}
        else:
            pool = self.find(self.pools, lambda it: f"lt-{it.name}", form["LaunchTemplateId"])
            kind = "t3.nano" if "mixed" in pool.traits else f"type-{pool.name}"
            body = {"launchTemplateVersionSet": [{"launchTemplateData": {"instanceType": kind}}]}
        return Reply(_xml({f"{form['Action']}Response": {"requestId": 1} | body}, "item"))

    def _sts(self, form: dict[str, str]) -> Reply:
        if form["RoleArn"] != ROLE or not form["RoleSessionName"]:
            return _error(403, "AccessDenied", "No such role")
        return _result(form["Action"], {"Credentials": self._keys("SessionToken")})

    def _group(self, pool: Pool) -> Json:
        states = {"booting": "Pending:Wait", "leaving": "Terminating"}
        instances = [(f"i-{it.serial}", states.get(it.state, "InService")) for it in pool.machines]
        tags = (
            {"eks:cluster-name": "shop", "eks:nodegroup-name": pool.name} if "eks" in pool.traits else self._tags(pool)
        )
        template = {"LaunchTemplateId": f"lt-{pool.name}", "Version": "$Latest"}
        mixed = {"LaunchTemplateSpecification": template, "Overrides": [{"InstanceType": f"type-{pool.name}"}]}
        launch: Json = {"LaunchTemplate": template}
        if "mixed" in pool.traits:
            launch = {"MixedInstancesPolicy": {"LaunchTemplate": mixed}}
        elif "configured" in pool.traits:
            launch = {"LaunchConfigurationName": f"lc-{pool.name}"}
        return launch | {
            "AutoScalingGroupName": pool.name,
            "MinSize": pool.min,
            "MaxSize": pool.max,
            "DesiredCapacity": pool.target,
            "AvailabilityZones": [self.zone(pool)],
            "Instances": [
                {"InstanceId": id, "AvailabilityZone": self.zone(pool), "LifecycleState": state}
                for id, state in [*instances, ("i-warm", "Warmed:Stopped")]
            ],
            "Tags": [{"Key": key, "Value": value} for key, value in (tags | {"scaled": ""}).items()],
        }

    def _tags(self, pool: Pool) -> dict[str, str]:
        tags = {f"label/{key}": value for key, value in pool.labels.items()}
        tags |= {f"taint/{it['key']}": f"{it['value']}:{it['effect']}" for it in pool.taints}
        return {f"k8s.io/cluster-autoscaler/node-template/{key}": value for key, value in tags.items()}

    def _activity(self, began: float, shortage: str | None) -> Json:
        ending = (
            {"StatusCode": "Failed", "StatusMessage": PROSE[shortage]} if shortage else {"StatusCode": "Successful"}
        )
        return {"Description": "Launching a new EC2 instance.", "StartTime": web.timestamp(began)} | ending

    def _keys(self, token_field: str) -> Json:
        secret = self.secret(f"{self.secret_key}-{len(self.sessions.issued)}")
        keys = {"AccessKeyId": "ASIASESSION", "SecretAccessKey": secret}
        expiry = web.timestamp(time.time() + web.TOKEN_LIFE)
        return keys | {token_field: self.secret(self.sessions.issue(secret)), "Expiration": expiry}

    def _authenticate(self, call: Call, service: str) -> None:
        form = r"AWS4-HMAC-SHA256 Credential=(\w+)/(\S+), SignedHeaders=(\S+), Signature=(\w+)"
        found = re.fullmatch(form, call.headers.get("authorization", ""))
        key_id, scope, names, signature = found.groups() if found else ("", "", "host", "")
        token, date = call.headers.get("x-amz-security-token"), call.headers.get("x-amz-date", "")
        may_use_own = key_id == KEY_ID and (self.source in ("keys", "process") or service == "sts")
        secret = self.sessions.get(token) if token else self.secret_key if may_use_own else None
        headers = "".join(f"{name}:{call.headers[name]}\n" for name in names.split(";"))
        canonical = "\n".join([call.method, call.target, "", headers, names, hashlib.sha256(call.body).hexdigest()])
        key = f"AWS4{secret}".encode()
        for part in (date[:8], REGION, service, "aws4_request"):
            key = hmac.digest(key, part.encode(), "sha256")
        message = f"AWS4-HMAC-SHA256\n{date}\n{scope}\n{hashlib.sha256(canonical.encode()).hexdigest()}"
        if (
            not secret
            or "host" not in names.split(";")
            or hmac.digest(key, message.encode(), "sha256").hex() != signature
        ):
            raise _error(403, "SignatureDoesNotMatch", f"The canonical request should have been {canonical}")
