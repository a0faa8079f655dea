"""Second opinions from code that is not this project's: the vendors' SDKs on the stand-ins, and tidelog on moto."""

import json
import os
import ssl
import subprocess
import time
from pathlib import Path

from certificates import Authority
from cloud import Group
from clouds import web
from clouds.azure import SUBSCRIPTION, Azure
from clouds.exoscale import Exoscale
from clouds.fleet import Pool
from clouds.oracle import Oracle
from clouds.standin import StandIn
from cluster import Cluster, check
from manifests import deployment

SDK = Path(__file__).parent / "sdk"


def _python() -> str:
    return subprocess.run([SDK / "install"], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def _drive(cloud: StandIn, vendor: str, pool: Pool, **variables: str) -> subprocess.CompletedProcess[str]:
    command = [_python(), str(SDK / "drive.py"), vendor, cloud.origin, cloud.group_id(pool)]
    return subprocess.run(command, env=cloud.isolated(cloud.environment() | variables), capture_output=True, text=True)


def _require_driven(cloud: StandIn, vendor: str, pool: Pool, **variables: str) -> None:
    result = _drive(cloud, vendor, pool, **variables)
    check(result.stdout == "2 2\n", f"the SDK read {result.stdout!r}: {result.stderr} {cloud.fleet.misdeeds}")
    check((pool.target, pool.bought, cloud.fleet.misdeeds) == (2, 2, []), f"it left {pool}: {cloud.fleet.misdeeds}")


def sdks_of_exoscale_oracle_and_azure_drive_the_stand_ins(c: Cluster) -> None:
    exoscale, azure = Exoscale(c, Pool("exoscale", size=1)), Azure(c, Pool("azure", size=1))
    oracle = Oracle(c, Pool("compute", size=1), Pool("oke", size=1, traits={"oke"}))
    c.plane.start_api()
    for cloud in (exoscale, oracle, azure):
        cloud.page_size = 2
        cloud.boot(kubernetes=False)

    _require_driven(exoscale, "exoscale", exoscale.pools[0])
    refused = _drive(exoscale, "exoscale", exoscale.pools[0], EXOSCALE_API_SECRET="wrong")
    check("Invalid request signature" in refused.stderr, f"a wrong secret passed: {refused.stderr}")

    _require_driven(oracle, "oracle", oracle.pools[0])
    oracle.principal = "instance"
    _require_driven(oracle, "oracle", oracle.pools[1])

    # Azure's SDK sends a token only over TLS.
    key, certificate = Authority("authority").issue("azure")
    tls, plain = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), azure.origin
    tls.load_cert_chain(azure.file("azure.pem", (key + certificate).decode()))
    azure.identity, azure.origin = "managed", web.serve(azure.answer, tls)
    variables = {
        "REQUESTS_CA_BUNDLE": azure.file("trusted.pem", certificate.decode()),
        "ARM_SUBSCRIPTION_ID": SUBSCRIPTION,
    }
    _require_driven(azure, "azure", azure.pools[0], AZURE_POD_IDENTITY_AUTHORITY_HOST=plain, **variables)


def moto_is_driven_from_zero_and_back(c: Cluster) -> None:
    python, environment = (
        _python(),
        {"PATH": os.environ["PATH"], "HOME": str(c.folder), "AWS_EC2_METADATA_DISABLED": "true"},
    )
    os.environ.clear()
    os.environ.update(environment)
    pipe, command = subprocess.PIPE, [python, str(SDK / "moto_account.py")]
    with (
        open(c.folder / "moto.log", "w") as log,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, text=True, bufsize=1) as moto,
    ):
        assert moto.stdin and moto.stdout
        ask, told = moto.stdin, moto.stdout
        c.boot()
        origin, key_id, secret = json.loads(told.readline())
        os.environ.update(AWS_ENDPOINT_URL=origin, AWS_REGION="us-east-1", AWS_ACCESS_KEY_ID=key_id)
        flags = ("--cloud-provider=aws", "--cloud-config=", "--node-group-auto-discovery=asg:tag=scaled=yes")
        forged = subprocess.run(
            [c.command[0], "doctor", *flags],
            env=os.environ | {"AWS_SECRET_ACCESS_KEY": "wrong"},
            cwd=c.folder,
            capture_output=True,
            text=True,
        )
        check("SignatureDoesNotMatch" in forged.stdout, f"moto does not check signatures: {forged.stdout}")
        os.environ["AWS_SECRET_ACCESS_KEY"] = secret
        c.start(*flags)
        nodes: set[str] = set()
        launched: set[str] = set()

        def has(size: int) -> bool:
            """Gives each of moto's instances a node."""
            time.sleep(0.3)
            print(file=ask)
            zones = json.loads(told.readline())
            for name in zones.keys() - nodes:
                node = Group("moto", labels={"team": "data"}).node(name)
                c.plane.create(node | {"spec": {"providerID": f"aws:///{zones[name]}/{name}"}})
            for name in nodes - zones.keys():
                c.kubelet.node_deleted(name)
                c.plane.call("DELETE", f"/api/v1/nodes/{name}")
            nodes.clear()
            nodes.update(zones)
            launched.update(zones)
            return len(nodes) == c.kubelet.count("Running") == size

        for replicas in (3, 1, 0):
            c.apply(deployment("web", replicas, "3", nodeSelector={"team": "data"}))
            c.until(lambda: has(replicas), 40, lambda: f"moto has {nodes}")  # noqa: B023
        check(len(launched) == 3, f"moto launched {launched}")
