"""`tidelog doctor`, and through it each kind of credential and the chart's values. Most cases need no control plane."""

import base64
import subprocess
from pathlib import Path

import yaml
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.serialization import BestAvailableEncryption, NoEncryption, PrivateFormat, pkcs12

from clouds import web
from clouds.amazon import KEY_ID, REGION, Amazon
from clouds.azure import CLIENT, GROUP, SUBSCRIPTION, TENANT, Azure
from clouds.exoscale import ZONE, Exoscale
from clouds.fleet import Pool
from clouds.google import Google
from clouds.naver import Naver
from clouds.oracle import COMPARTMENT, Oracle
from clouds.standin import StandIn
from cluster import Cluster, check
from control_plane import Json
from manifests import priorities
from postgres import PASSWORD, Postgres
from rbac import cluster_autoscaler_rights

CHART = Path(__file__).parents[3] / "deploy/chart"
DESCRIBED = "makes nodes of 4 CPUs and"


def _says(result: tuple[int, str], *parts: str, status: int = 1) -> None:
    """Each part is a mark, and words of the line that it begins."""
    for mark, _, text in (part.partition(" ") for part in parts):
        check(
            any(it.startswith(mark) and text in it for it in result[1].splitlines()),
            f"no {mark} {text!r} in {result[1]}",
        )
    check(result[0] == status, f"the status is {result[0]}: {result[1]}")


def _without_kubernetes[T: StandIn](cloud: T) -> T:
    cloud.boot(kubernetes=False)
    return cloud


def healthy_and_broken_setups_are_told_apart_without_a_write(c: Cluster) -> None:
    pool = Pool("pool", size=1, traits={"deallocate"})
    cloud = Azure(c, pool)
    cloud.boot()
    c.apply(*cluster_autoscaler_rights(), priorities("10: [aks-pool]"))
    limited = f"--kubeconfig={c.plane.limited_kubeconfig}"
    healthy = cloud.doctor(limited, "--expander=priority")
    _says(healthy, "ok grants the rights", "ok may be written to", "ok Every priority", f"ok {DESCRIBED}", status=0)
    check("warn" not in healthy[1], healthy[1])

    c.apply(priorities("10: [typo]"))
    c.plane.call("DELETE", f"/api/v1/nodes/{pool.machines[0].name}")
    cloud.actions = ["*/read", "Microsoft.Compute/virtualMachineScaleSets/write", "*/delete/action", "*/start/action"]
    flags = (
        "--expander=priority",
        "--leader-elect-resource-name=other",
        "--store=absent/tidelog.db",
        "--nodes=0:1:gone",
    )
    _says(
        cloud.doctor(limited, *flags),
        "FAIL grant: get leases other in kube-system",
        "FAIL cannot be written",
        "FAIL Group gone cannot be used",
        "FAIL runs 1 instance with no node here",
        "FAIL grant Microsoft.Compute/virtualMachineScaleSets/deallocate/action",
        "warn The pattern typo of priority 10 matches no group",
    )
    _says(cloud.doctor(f"--store={cloud.file('notes.txt', 'some text ' * 100)}"), "FAIL is not a tidelog log")
    cloud.may_read_aks = False
    _says(cloud.doctor(), "FAIL grant agentPools/read on the cluster, or set TIDELOG_AKS_AUTOSCALER_IS_OFF=true")
    _says(cloud.doctor(TIDELOG_AKS_AUTOSCALER_IS_OFF="true"), f"ok {DESCRIBED}")
    check(pool.version == 0 and not list(c.folder.glob("tidelog.db*")), "something was written")


def a_database_that_cannot_be_written_is_found(c: Cluster) -> None:
    cloud = _without_kubernetes(Amazon(c, Pool("pool")))
    with Postgres() as primary, Postgres(primary) as standby:
        _says(cloud.doctor(f"--store={primary.url}"), "ok is not there yet")
        _says(cloud.doctor(f"--store={standby.url}"), "FAIL that --store names its primary")
        primary.query(f"CREATE ROLE guest LOGIN PASSWORD '{PASSWORD}'")
        _says(cloud.doctor(f"--store={primary.url.replace('//tidelog:', '//guest:')}"), "FAIL right to create tables")
        check(primary.query("SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == [], "a table was made")


def exoscale_keys(c: Cluster) -> None:
    cloud = Exoscale(c, Pool("busy", min=1, size=1), Pool("empty"))
    cloud.boot()
    _says(cloud.doctor(), f"ok (empty) {DESCRIBED}", "warn cannot be checked without writing", status=0)
    _says(cloud.doctor(EXOSCALE_API_SECRET="wrong"), "FAIL Invalid request signature")
    _says(
        _from_chart(cloud, {"exoscaleApiKey": cloud.key, "exoscaleApiSecret": cloud.key_secret, "exoscaleZone": ZONE}),
        f"ok {DESCRIBED}",
        status=0,
    )
    cloud.is_restricted = True
    _says(cloud.doctor(), "ok (busy) has a target of 1", "FAIL (empty) has no template and no node")


def oci_principals(c: Cluster) -> None:
    cloud = _without_kubernetes(Oracle(c, Pool("pool"), Pool("foreign", traits={"untagged"})))
    for cloud.principal in ("instance", "workload", "user"):
        _says(cloud.doctor(), f"ok (pool) {DESCRIBED}", "FAIL Kubernetes")
    search = f"--node-group-auto-discovery=compartmentId:{COMPARTMENT},instancepoolTags:ops.scaled=yes,min:0,max:3"
    found = cloud.doctor(search, named=False)
    _says(found, "ok (pool) has a target of 0, within 0 to 3")
    check("foreign" not in found[1], "a pool without the tag was discovered")
    for traditional in (True, False):
        cloud.file("oci.pem", web.key_pem(cloud.key, "open sesame", traditional) + "OCI_API_KEY\n")
        for cloud.passphrase, line in (("open sesame", f"ok {DESCRIBED}"), ("wrong", "FAIL cannot be decrypted")):
            _says(cloud.doctor(), line)
    cloud.file("oci.pem", web.key_pem(web.new_key()))
    _says(cloud.doctor(), "FAIL NotAuthenticated")
    cloud.principal = "instance"
    _says(_from_chart(cloud, {"ociUseInstancePrincipal": True}), f"ok {DESCRIBED}")
    _says(_from_chart(cloud, {"ociUseWorkloadIdentity": True, "ociRegion": "phx"}), f"ok {DESCRIBED}")


def azure_identities(c: Cluster) -> None:
    cloud = _without_kubernetes(Azure(c, Pool("pool")))
    cloud.identity, archive = "certificate", c.folder / "sp.pfx"
    old = PrivateFormat.PKCS12.encryption_builder().key_cert_algorithm(pkcs12.PBES.PBESv1SHA1And3KeyTripleDESCBC)
    for password, encryption in (
        ("", NoEncryption()),
        ("open sesame", BestAvailableEncryption(b"open sesame")),
        ("open sesame", old.hmac_hash(hashes.SHA1()).build(b"open sesame")),
    ):
        archive.write_bytes(pkcs12.serialize_key_and_certificates(None, cloud.key, cloud.certificate, None, encryption))
        _says(cloud.doctor(ARM_CLIENT_CERT_PATH=str(archive), ARM_CLIENT_CERT_PASSWORD=password), f"ok {DESCRIBED}")
    _says(cloud.doctor(ARM_CLIENT_CERT_PATH=str(archive), ARM_CLIENT_CERT_PASSWORD="wrong"), "FAIL and its password")
    for cloud.identity in ("certificate", "workload", "managed", "secret"):
        _says(cloud.doctor(), f"ok {DESCRIBED}")
    _says(cloud.doctor(ARM_CLIENT_SECRET=cloud.secret("wrong-secret")), "FAIL invalid_client")
    account = {"azureSubscriptionID": SUBSCRIPTION, "azureResourceGroup": GROUP, "azureTenantID": TENANT}
    account |= {"azureClientID": CLIENT, "azureClientSecret": cloud.client_secret}
    _says(
        _from_chart(cloud, account | {"azureClusterName": "main", "azureClusterResourceGroup": "shop"}),
        f"ok {DESCRIBED}",
    )


def nks_keys(c: Cluster) -> None:
    cloud = _without_kubernetes(Naver(c, Pool("pool")))
    _says(cloud.doctor(NCLOUD_SECRET_KEY="wrong"), "FAIL Authentication Failed")
    _says(cloud.doctor("--nodes=1:3:k8s-default-group"), f"ok {DESCRIBED}", "FAIL has no such pool; it has pool")
    _says(cloud.doctor(NCLOUD_ACCESS_KEY="", NCLOUD_SECRET_KEY="", NKS_ACCESS_TOKEN="old"), "FAIL Classic clusters")
    keys = {"ncloudAccessKeyID": cloud.access_key, "ncloudSecretAccessKey": cloud.secret_key}
    _says(_from_chart(cloud, keys | {"nksClusterName": "shop", "ncloudRegion": "KR"}), f"ok {DESCRIBED}")
    cloud.file(
        ".ncloud/configure",
        f"ncloud_access_key_id = {cloud.access_key}\nncloud_secret_access_key = {cloud.secret_key}\n",
    )
    _says(cloud.doctor(NCLOUD_ACCESS_KEY="", NCLOUD_SECRET_KEY=""), f"ok {DESCRIBED}")


def aws_credentials(c: Cluster) -> None:
    cloud = _without_kubernetes(Amazon(c, Pool("pool")))
    for cloud.source in ("profile", "role-of-the-machine", "process", "web-identity", "pod-identity", "instance"):
        _says(cloud.doctor(), f"ok {DESCRIBED}")
    _says(cloud.doctor(AWS_PROFILE="broken"), "FAIL `credential_process` ended with exit status: 3")
    cloud.source = "keys"
    _says(cloud.doctor(), f"ok {DESCRIBED}")
    _says(cloud.doctor(AWS_SESSION_TOKEN=cloud.secret("stale-session")), "FAIL SignatureDoesNotMatch")
    _says(cloud.doctor("--nodes=0:99:pool", named=False), "FAIL allows only 0 to 12")
    overrides = "".join(
        f'[ServiceOverride "{it}"]\nService = {it}\nRegion = {REGION}\nURL = {cloud.origin}\n'
        for it in ("autoscaling", "ec2")
    )
    config, astray = cloud.file("aws.conf", overrides), web.serve(lambda _: web.Reply(status=404))
    _says(cloud.doctor(f"--cloud-config={config}", AWS_ENDPOINT_URL=astray), f"ok {DESCRIBED}")
    keys = {"awsAccessKeyID": KEY_ID, "awsSecretAccessKey": cloud.secret_key, "awsRegion": REGION}
    _says(_from_chart(cloud, keys), f"ok {DESCRIBED}")


def gce_credentials(c: Cluster) -> None:
    cloud = _without_kubernetes(Google(c, Pool("pool")))
    for cloud.source in ("service_account", "authorized_user", "external_account", "broker", "metadata"):
        _says(cloud.doctor(), f"ok {DESCRIBED}")
    values = {"autoscalingGroups": [], "autoscalingGroupsnamePrefix": [{"name": "po", "minSize": 0, "maxSize": 3}]}
    _says(_from_chart(cloud, values), "ok has a target of 0, within 0 to 3")


def _from_chart(cloud: StandIn, values: Json) -> tuple[int, str]:
    """The doctor's verdict on the flags and variables that the chart makes. Only addresses and files are the rig's."""
    specs = (flag.removeprefix("--nodes=").split(":", 2) for flag in cloud.naming())
    groups = [{"minSize": int(least), "maxSize": int(most), "name": name} for least, most, name in specs]
    values = {"cloudProvider": cloud.flags()[0].partition("=")[2], "autoscalingGroups": groups} | values
    helm = ["helm", "template", "it", str(CHART), "--namespace=kube-system", "--values=-"]
    text = subprocess.run(helm, input=yaml.safe_dump(values), check=True, capture_output=True, text=True).stdout
    objects = {it["kind"]: it for it in yaml.safe_load_all(text) if it}
    container = objects["Deployment"]["spec"]["template"]["spec"]["containers"][0]
    variables = {name: it for name, it in cloud.environment().items() if "127.0.0.1" in it or name.endswith("_PATH")}
    for variable in container["env"]:
        reference = variable.get("valueFrom", {}).get("secretKeyRef")
        if reference and reference["name"] == objects["Secret"]["metadata"]["name"]:
            variable["value"] = base64.b64decode(objects["Secret"]["data"][reference["key"]]).decode()
        variables[variable["name"]] = variable["value"]
    return cloud.examine([*container["command"][1:], "--store=tidelog.db"], variables)
