"""Has a vendor's own SDK grow a pool of one to three, and remove one machine by name. Prints what it then reads.

Its arguments are the vendor, the stand-in's origin and the pool's id. The credentials are in the environment.
"""

import os
import sys
import time
from collections.abc import Callable
from typing import Any

VENDOR, ORIGIN, POOL = sys.argv[1:]


def wait(holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + 30
    while not holds():
        if time.monotonic() > deadline:
            sys.exit("the pool did not come to rest")
        time.sleep(0.1)


def exoscale() -> tuple[int, int]:
    from exoscale.api.v2 import Client

    client = Client(os.environ["EXOSCALE_API_KEY"], os.environ["EXOSCALE_API_SECRET"], url=f"{ORIGIN}/v2")
    clusters = client.list_sks_clusters()["sks-clusters"]
    ours = ((cluster, it) for cluster in clusters for it in cluster["nodepools"] if it["instance-pool"]["id"] == POOL)
    cluster, nodepool = next(ours)
    place = {"id": cluster["id"], "sks_nodepool_id": nodepool["id"]}

    def settle(operation: Any) -> Any:
        wait(lambda: client.get_operation(id=operation["id"])["state"] == "success")
        wait(lambda: client.get_instance_pool(id=POOL)["state"] == "running")
        return client.list_instances(manager_id=POOL, manager_type="instance-pool")["instances"]

    instances = settle(client.scale_sks_nodepool(**place, size=3))
    instances = settle(client.evict_sks_nodepool_members(**place, instances=[instances[0]["id"]]))
    return client.get_instance_pool(id=POOL)["size"], len(instances)


def oracle() -> tuple[int, int]:
    import oci

    config, signer = oci.config.from_file(), {}
    if os.environ["OCI_USE_INSTANCE_PRINCIPAL"] == "true":
        signers = oci.auth.signers
        signer = {"signer": signers.InstancePrincipalsSecurityTokenSigner(federation_endpoint=f"{ORIGIN}/v1/x509")}
    if ".nodepool." in POOL:
        models = oci.container_engine.models
        engine = oci.container_engine.ContainerEngineClient(config, service_endpoint=ORIGIN, **signer)

        def nodes() -> Any:
            return [it for it in engine.get_node_pool(POOL).data.nodes if it.lifecycle_state == "ACTIVE"]

        size = models.UpdateNodePoolDetails(node_config_details=models.UpdateNodePoolNodeConfigDetails(size=3))
        engine.update_node_pool(POOL, size, if_match=engine.get_node_pool(POOL).headers["etag"])
        wait(lambda: len(nodes()) == 3)
        engine.delete_node(POOL, nodes()[0].id, is_decrement_size=True, override_eviction_grace_duration="PT0M")
        return engine.get_node_pool(POOL).data.node_config_details.size, len(nodes())

    compute = oci.core.ComputeManagementClient(config, service_endpoint=ORIGIN, **signer)

    def members() -> Any:
        wait(lambda: compute.get_instance_pool(POOL).data.lifecycle_state == "RUNNING")
        compartment = compute.get_instance_pool(POOL).data.compartment_id
        return oci.pagination.list_call_get_all_results(compute.list_instance_pool_instances, compartment, POOL).data

    compute.update_instance_pool(POOL, oci.core.models.UpdateInstancePoolDetails(size=3))
    details = oci.core.models.DetachInstancePoolInstanceDetails
    compute.detach_instance_pool_instance(
        POOL, details(instance_id=members()[0].id, is_decrement_size=True, is_auto_terminate=True)
    )
    return compute.get_instance_pool(POOL).data.size, len(members())


def azure() -> tuple[int, int]:
    from azure.identity import ManagedIdentityCredential
    from azure.mgmt.compute import ComputeManagementClient, models

    credential, group = (
        ManagedIdentityCredential(client_id=os.environ["ARM_CLIENT_ID"]),
        os.environ["ARM_RESOURCE_GROUP"],
    )
    client = ComputeManagementClient(credential, os.environ["ARM_SUBSCRIPTION_ID"], base_url=ORIGIN)
    sets = client.virtual_machine_scale_sets

    def machines(power: str) -> list[str]:
        listed = client.virtual_machine_scale_set_vms.list(group, POOL, expand="instanceView")
        return [it.instance_id for it in listed if it.instance_view.statuses[1].code == f"PowerState/{power}"]

    sets.begin_update(group, POOL, models.VirtualMachineScaleSetUpdate(sku=models.Sku(capacity=3))).result()
    wait(lambda: len(machines("running")) == 3)
    first = models.VirtualMachineScaleSetVMInstanceIDs(instance_ids=machines("running")[:1])
    sets.begin_deallocate(group, POOL, first).result()
    wait(lambda: machines("deallocated"))
    sets.begin_start(group, POOL, first).result()
    required = models.VirtualMachineScaleSetVMInstanceRequiredIDs(instance_ids=first.instance_ids)
    sets.begin_delete_instances(group, POOL, required).result()
    wait(lambda: len(machines("running")) == 2)
    return sets.get(group, POOL).sku.capacity, len(machines("running"))


print(*{"exoscale": exoscale, "oracle": oracle, "azure": azure}[VENDOR]())
