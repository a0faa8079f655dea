//! The fields that tidelog reads, with their numbers from Kubernetes' `generated.proto` files and their JSON names.

use Form::*;

pub type Fields = &'static [(u32, &'static str, Form)];

#[derive(Clone, Copy)]
pub enum Form {
    Text,
    Number,
    Flag,
    Time,
    Quantity,
    Object(Fields),
    /// In JSON, its fields are among those of the object that holds it.
    Inline(Fields),
    List(&'static Form),
    /// With text as keys.
    Map(&'static Form),
}

/// Only whether it is there matters.
const PRESENCE: Form = Object(&[]);

pub const STATUS: Fields = &[(3, "message", Text), (4, "reason", Text), (6, "code", Number)];

pub const LIST: Fields = &[(1, "metadata", Object(&[(2, "resourceVersion", Text), (3, "continue", Text)]))];

pub const POD: Fields = &[(1, "metadata", METADATA), (2, "spec", POD_SPEC), (3, "status", POD_STATUS)];

const METADATA: Form = Object(&[
    (1, "name", Text),
    (3, "namespace", Text),
    (5, "uid", Text),
    (6, "resourceVersion", Text),
    (7, "generation", Number),
    (8, "creationTimestamp", Time),
    (9, "deletionTimestamp", Time),
    (11, "labels", Map(&Text)),
    (12, "annotations", Map(&Text)),
    (13, "ownerReferences", List(&OWNER)),
]);

const OWNER: Form =
    Object(&[(1, "kind", Text), (3, "name", Text), (4, "uid", Text), (5, "apiVersion", Text), (6, "controller", Flag)]);

const POD_SPEC: Form = Object(&[
    (1, "volumes", List(&Object(&[(1, "name", Text), (2, "", VOLUME_SOURCE)]))),
    (2, "containers", List(&CONTAINER)),
    (4, "terminationGracePeriodSeconds", Number),
    (7, "nodeSelector", Map(&Text)),
    (10, "nodeName", Text),
    (11, "hostNetwork", Flag),
    (18, "affinity", AFFINITY),
    (19, "schedulerName", Text),
    (20, "initContainers", List(&CONTAINER)),
    (22, "tolerations", List(&TOLERATION)),
    (24, "priorityClassName", Text),
    (25, "priority", Number),
    (31, "preemptionPolicy", Text),
    (32, "overhead", Map(&Quantity)),
    (33, "topologySpreadConstraints", List(&SPREAD)),
    (38, "schedulingGates", List(&PRESENCE)),
    (39, "resourceClaims", List(&PRESENCE)),
    (40, "resources", REQUIREMENTS),
]);

const VOLUME_SOURCE: Form = Inline(&[
    (1, "hostPath", PRESENCE),
    (2, "emptyDir", Object(&[(1, "medium", Text)])),
    (3, "gcePersistentDisk", Object(&[(1, "pdName", Text), (4, "readOnly", Flag)])),
    (4, "awsElasticBlockStore", Object(&[(1, "volumeID", Text), (4, "readOnly", Flag)])),
    (8, "iscsi", Object(&[(2, "iqn", Text), (6, "readOnly", Flag)])),
    (10, "persistentVolumeClaim", Object(&[(1, "claimName", Text)])),
    (11, "rbd", Object(&[(2, "image", Text), (4, "pool", Text), (8, "readOnly", Flag)])),
    (29, "ephemeral", PRESENCE),
]);

const CONTAINER: Form = Object(&[
    (1, "name", Text),
    (6, "ports", List(&PORT)),
    (8, "resources", REQUIREMENTS),
    (24, "restartPolicy", Text),
]);

const PORT: Form =
    Object(&[(2, "hostPort", Number), (3, "containerPort", Number), (4, "protocol", Text), (5, "hostIP", Text)]);

const REQUIREMENTS: Form = Object(&[(1, "limits", Map(&Quantity)), (2, "requests", Map(&Quantity))]);

const TOLERATION: Form = Object(&[(1, "key", Text), (2, "operator", Text), (3, "value", Text), (4, "effect", Text)]);

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

const AFFINITY: Form = Object(&[
    (1, "nodeAffinity", NODE_AFFINITY),
    (2, "podAffinity", POD_AFFINITY),
    (3, "podAntiAffinity", POD_AFFINITY),
]);

const NODE_AFFINITY: Form = Object(&[
    (1, REQUIRED, Object(&[(1, "nodeSelectorTerms", List(&NODE_TERM))])),
    (2, PREFERRED, List(&Object(&[(1, "weight", Number), (2, "preference", NODE_TERM)]))),
]);

const NODE_TERM: Form = Object(&[(1, "matchExpressions", List(&EXPRESSION)), (2, "matchFields", List(&EXPRESSION))]);

const EXPRESSION: Form = Object(&[(1, "key", Text), (2, "operator", Text), (3, "values", List(&Text))]);

const SELECTOR: Form = Object(&[(1, "matchLabels", Map(&Text)), (2, "matchExpressions", List(&EXPRESSION))]);

const POD_AFFINITY: Form = Object(&[(1, REQUIRED, List(&POD_TERM))]);

const POD_TERM: Form = Object(&[
    (1, "labelSelector", SELECTOR),
    (2, "namespaces", List(&Text)),
    (3, "topologyKey", Text),
    (4, "namespaceSelector", SELECTOR),
    (5, "matchLabelKeys", List(&Text)),
    (6, "mismatchLabelKeys", List(&Text)),
]);

const SPREAD: Form = Object(&[
    (1, "maxSkew", Number),
    (2, "topologyKey", Text),
    (3, "whenUnsatisfiable", Text),
    (4, "labelSelector", SELECTOR),
    (5, "minDomains", Number),
    (6, "nodeAffinityPolicy", Text),
    (7, "nodeTaintsPolicy", Text),
    (8, "matchLabelKeys", List(&Text)),
]);

const POD_STATUS: Form = Object(&[
    (1, "phase", Text),
    (2, "conditions", List(&CONDITION)),
    (4, "reason", Text),
    (8, "containerStatuses", List(&CONTAINER_STATUS)),
    (10, "initContainerStatuses", List(&CONTAINER_STATUS)),
    (11, "nominatedNodeName", Text),
]);

const CONDITION: Form = Object(&[
    (1, "type", Text),
    (2, "status", Text),
    (4, "lastTransitionTime", Time),
    (5, "reason", Text),
    (6, "message", Text),
]);

const CONTAINER_STATUS: Form = Object(&[
    (1, "name", Text),
    (10, "allocatedResources", Map(&Quantity)),
    (11, "resources", Object(&[(2, "requests", Map(&Quantity))])),
]);
