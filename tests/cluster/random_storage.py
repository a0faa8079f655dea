"""Random storage: classes, drivers' limits, and the claims and volumes behind each pod's mounts."""

import itertools

from cloud import ZONE
from control_plane import Json
from dice import NODE_LABELS, NODES, ZONES, Dice
from manifests import HOST

DRIVER, TRACKING_DRIVER, EBS_DRIVER = "disk.example.com", "pool.example.com", "ebs.csi.aws.com"
EBS_PLUGIN, EBS_ZONE = "kubernetes.io/aws-ebs", "topology.ebs.csi.aws.com/zone"
BETA_ZONE = "failure-domain.beta.kubernetes.io/zone"
PROVISIONERS = {
    "zonal": DRIVER,
    "tracked": TRACKING_DRIVER,
    "in-tree": EBS_PLUGIN,
    "local": "kubernetes.io/no-provisioner",
    "immediate": DRIVER,
}
VOLUME_LABELS = {"speed": ["fast", "slow"]}


class Storage:
    def __init__(self, dice: Dice) -> None:
        self.dice = dice
        self.objects: list[Json] = []
        self._claims: list[Json] = []
        self.half_bound_claims = False  # No pod that is on a node has one.
        self._serial = itertools.count()
        # No two offers or claims have one size, since the scheduler breaks such ties at random.
        self._sizes = iter(dice.sample(range(1000, 9000), 1000))
        for name, provisioner in PROVISIONERS.items():
            self._add_class(name, provisioner)
        self._add("CSIDriver", TRACKING_DRIVER, spec={"storageCapacity": dice.chance(0.9)})
        for _ in range(3):
            self._add_capacity()
        for _ in range(8):
            self._add_offer(dice.choice(["local", "local", "local", "zonal"]))

    def install_drivers(self, node: Json) -> None:
        dice, name, labels = self.dice, node["metadata"]["name"], node["metadata"]["labels"]
        drivers = [driver for driver in (DRIVER, TRACKING_DRIVER, EBS_DRIVER) if dice.chance(0.7)]
        if not drivers:
            return
        limits = [dice.fields(allocatable=(0.8, {"count": dice.randint(1, 3)})) for _ in drivers]
        entries = [{"name": driver, "nodeID": name} | limit for driver, limit in zip(drivers, limits, strict=True)]
        registration = self._add("CSINode", name, spec={"drivers": entries})
        if EBS_DRIVER in drivers and ZONE in labels:
            registration["metadata"]["annotations"] = {"storage.alpha.kubernetes.io/migrated-plugins": EBS_PLUGIN}
            labels[EBS_ZONE] = labels[ZONE]

    def mounts(self, namespace: str) -> list[Json]:
        dice = self.dice
        if dice.chance(0.25):
            sources = dice.several(self._inline_disk)
        else:
            if dice.chance(0.2):
                claims = [self._unbound_claim(namespace, "local") for _ in range(2)]
            else:
                claims = dice.several(lambda: self._claim(namespace), 3)
            sources = [{"persistentVolumeClaim": {"claimName": claim}} for claim in claims]
        return [{"name": f"volume-{number}"} | source for number, source in enumerate(sources)]

    def ephemeral_mount(self, namespace: str, pod: str) -> Json:
        """Its claim is the pod's, or was left by an earlier pod of that name."""
        self._unbound_claim(namespace, "zonal")
        claim = self._claims.pop()
        owner = {"apiVersion": "v1", "kind": "Pod", "name": pod, "controller": True}
        owner |= self.dice.fields(uid=(0.3, "00000000-0000-4000-8000-000000000000"))
        claim["metadata"] |= {"name": f"{pod}-scratch", "ownerReferences": [owner]}
        return {"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": claim["spec"]}}}

    def leave_attachments(self) -> None:
        volumes = [it for it in self.objects if it["kind"] == "PersistentVolume" and "local" not in it["spec"]]
        for _ in range(12):
            volume = self.dice.choice(volumes) if volumes and self.dice.chance(0.9) else None
            spec = {
                "attacher": volume["spec"].get("csi", {"driver": EBS_DRIVER})["driver"] if volume else DRIVER,
                "nodeName": self.dice.choice(NODES),
                "source": {"persistentVolumeName": volume["metadata"]["name"] if volume else "missing"},
            }
            self._add("VolumeAttachment", self._name("attachment"), spec=spec)

    def _add_class(self, name: str, provisioner: str) -> None:
        allowed = [{"matchLabelExpressions": [{"key": ZONE, "values": self.dice.some(ZONES)}]}]
        mode = "Immediate" if name == "immediate" else "WaitForFirstConsumer"
        fields = self.dice.fields(allowedTopologies=(0.5, allowed))
        self._add("StorageClass", name, provisioner=provisioner, volumeBindingMode=mode, **fields)

    def _add_capacity(self) -> None:
        fields = self.dice.fields(
            nodeTopology=(0.9, self.dice.selector(NODE_LABELS)),
            capacity=(0.9, self._size()),
            maximumVolumeSize=(0.5, self._size()),
        )
        self._add("CSIStorageCapacity", self._name("capacity"), storageClassName="tracked", **fields)

    def _add_offer(self, storage_class: str, **spec: object) -> None:
        dice = self.dice
        modes = ["ReadWriteOnce", "ReadWriteMany"][: dice.randint(1, 2)]
        spec |= {"storageClassName": storage_class, "accessModes": modes} | dice.fields(volumeMode=(0.15, "Block"))
        volume = self._add_volume(spec)
        volume["metadata"]["labels"] |= dice.labels(VOLUME_LABELS, 0.8)
        volume["status"] = {"phase": "Available" if "claimRef" in spec or dice.chance(0.9) else "Failed"}

    def _add_volume(self, spec: Json) -> Json:
        dice, name = self.dice, self._name("volume")
        source = {"csi": {"driver": dice.choice([DRIVER, DRIVER, TRACKING_DRIVER, EBS_DRIVER]), "volumeHandle": name}}
        if dice.chance(0.2):
            source = {"awsElasticBlockStore": {"volumeID": f"vol-{name}"}}
        key, values = dice.choice([(ZONE, dice.some(ZONES)), (HOST, dice.some(NODES, 8))])
        terms = [{"matchExpressions": [{"key": key, "operator": "In", "values": values}]}]
        spec |= source | dice.fields(nodeAffinity=(0.5, {"required": {"nodeSelectorTerms": terms}}))
        volume = self._add("PersistentVolume", name, spec=spec | {"capacity": {"storage": self._size()}})
        zones = {dice.choice([ZONE, BETA_ZONE]): "__".join(dice.some(ZONES))}
        volume["metadata"]["labels"] = zones if dice.chance(0.2) else {}
        return volume

    def _claim(self, namespace: str) -> str:
        dice = self.dice
        known = [claim["metadata"]["name"] for claim in self._claims if claim["metadata"]["namespace"] == namespace]
        if known and dice.chance(0.3):
            return str(dice.choice(known))
        if dice.chance(0.03):
            return "missing"
        if dice.chance(0.5):
            return self._bound_claim(namespace)
        return self._unbound_claim(namespace, dice.choices([*PROVISIONERS, "missing"], [4, 4, 2, 4, 1, 1])[0])

    def _bound_claim(self, namespace: str) -> str:
        modes = [self.dice.choice(["ReadWriteOnce", "ReadWriteMany", "ReadWriteOncePod"])]
        claim = self._add_claim(namespace, {"accessModes": modes, "storageClassName": "zonal"})
        name = str(claim["metadata"]["name"])
        reference = {"namespace": namespace, "name": name}
        volume = self._add_volume({"accessModes": modes, "storageClassName": "zonal", "claimRef": reference})
        volume["status"] = {"phase": "Bound"}
        claim["spec"]["volumeName"] = volume["metadata"]["name"] if self.dice.chance(0.97) else "missing"
        if not (self.half_bound_claims and self.dice.chance(0.05)):
            claim["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
        return name

    def _unbound_claim(self, namespace: str, storage_class: str) -> str:
        dice = self.dice
        spec = {"storageClassName": storage_class, "accessModes": ["ReadWriteOnce"]} | dice.fields(
            accessModes=(0.2, ["ReadWriteMany"]),
            selector=(0.4, dice.selector(VOLUME_LABELS)),
            volumeMode=(0.1, "Block"),
        )
        metadata = self._add_claim(namespace, spec)["metadata"]
        if dice.chance(0.1):
            metadata["annotations"] = {"volume.kubernetes.io/selected-node": dice.choice(NODES)}
        if dice.chance(0.1):
            self._add_offer(storage_class, claimRef={"namespace": namespace, "name": metadata["name"]})
        return str(metadata["name"])

    def _add_claim(self, namespace: str, spec: Json) -> Json:
        size = f"{next(self._sizes)}M"  # A little less than the offers' Mi.
        spec |= {"resources": {"requests": {"storage": size}}}
        claim = self._add("PersistentVolumeClaim", self._name("claim"), spec=spec)
        claim["metadata"]["namespace"] = namespace
        self._claims.append(claim)
        return claim

    def _inline_disk(self) -> Json:
        disk, access = self.dice.choice(["one", "two"]), {"readOnly": self.dice.chance(0.5)}
        sources: list[Json] = [
            {"awsElasticBlockStore": {"volumeID": f"vol-{disk}"} | access},
            {"gcePersistentDisk": {"pdName": disk} | access},
            {"iscsi": {"targetPortal": "192.0.2.1", "iqn": f"iqn.2001-04.com.example:{disk}", "lun": 0} | access},
            {"rbd": {"monitors": ["192.0.2.1"], "image": disk} | access},
        ]
        return self.dice.choice(sources)

    def _size(self) -> str:
        return f"{next(self._sizes)}Mi"

    def _name(self, prefix: str) -> str:
        return f"{prefix}-{next(self._serial)}"

    def _add(self, kind: str, name: str, **fields: object) -> Json:
        self.objects.append({"kind": kind, "metadata": {"name": name}, **fields})
        return self.objects[-1]
