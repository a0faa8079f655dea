//! Every flag: tidelog's own, and those of Cluster Autoscaler 1.31 to 1.37.

use super::{
    field::Field,
    flag::{Flag, Syntax, Treatment},
};

pub fn flags() -> impl Iterator<Item = &'static Flag> {
    SECTIONS.iter().flat_map(|(_, flags)| *flags)
}

/// Each row is a name, its `Field`, the path of its setting in `Config`, and its meaning.
macro_rules! honoured {
    ($($name:literal $field:ident($($path:ident).+) $text:literal)*) => {
        &[$(Flag {
            name: $name,
            treatment: Treatment::Honoured(|config| Field::$field(&mut config.$($path).+)),
            setting: stringify!($($path).+),
            text: $text,
        }),*]
    };
}

/// Each reason is followed by the flags that it covers, with their `Syntax`.
macro_rules! inert {
    ($($why:literal { $($name:literal $syntax:ident)* })*) => {
        &[$($(Flag { name: $name, treatment: Treatment::Inert(Syntax::$syntax), setting: "", text: $why },)*)*]
    };
}

/// Each reason is followed by the one value that is accepted, and the flags that it covers.
macro_rules! fixed {
    ($($why:literal $only:literal { $($name:literal)* })*) => {
        &[$($(Flag { name: $name, treatment: Treatment::Fixed($only), setting: "", text: $why },)*)*]
    };
}

#[rustfmt::skip]
pub static SECTIONS: &[(&str, &[Flag])] = &[
    ("Cluster and cloud", honoured! {
        "cloud-provider" Cloud(provider)
            "The provider of node groups: `aws`, `azure`, `clusterapi`, `exoscale`, \
             `externalgrpc`, `gce`, `nks` or `oci`. Required"
        "cloud-config" Path(cloud_config)
            "The provider's configuration file"
        "nodes" Specs(cloud.nodes)
            "A group and its limits, as `MIN:MAX:NAME`. Repeats"
        "node-group-auto-discovery" Specs(cloud.discovery)
            "Which groups to find, in the provider's syntax. Repeats"
        "cluster-name" Text(cloud.cluster_name)
            "For `nks`: the cluster's name or UUID"
        "regional" Switch(cloud.regional)
            "For `gce`: discover groups in every zone of the region"
        "clusterapi-cloud-config-authoritative" Switch(cloud.config_is_authoritative)
            "For `clusterapi`: without `--cloud-config`, use the pod's service account and not `--kubeconfig`"
        "prices-file" Path(cloud.prices)
            "A YAML file of hourly prices for groups, which outrank the provider's"
        "cloud-client-qps" Rate(cloud.qps)
            "Calls a second to the cloud's API"
        "kubeconfig" Path(cluster.kubeconfig)
            "A kubeconfig file. Without it or `--kubernetes`, the pod's service account is used; `$KUBECONFIG` never \
             is"
        "kubernetes" Text(cluster.server)
            "The URL of an API server that needs no credentials, if there is no `--kubeconfig`"
        "namespace" Name(cluster.namespace)
            "The home of the Lease, the status ConfigMap and the priority ConfigMap"
        "kube-client-qps" Rate(cluster.qps)
            "Calls a second to the API server. The Lease and Events are counted apart"
        "kube-client-burst" Positive(cluster.burst)
            "Calls that may be made at once, above that rate"
        "user-agent" Text(cluster.user_agent)
            "The User-Agent of calls to the API server"
        "policy-file" Path(policy_file)
            "A YAML file of flags that shape decisions. It outranks the command line, and is read again when it changes"
        "scan-interval" Period(policy.scan_interval)
            "How often the cloud is read. Pods and nodes are watched, and do not wait for it"
    }),
    ("Log and outputs", honoured! {
        "dry-run" Switch(cluster.read_only)
            "Shadow mode: record what tidelog would do, and write nothing to the cluster or the cloud"
        "store" Place(store)
            "The log: a SQLite file, or a `postgres://` URL. `$TIDELOG_STORE` replaces the default"
        "retain-detail" Age(retention.detail)
            "How long every observation is kept, and so how far back a replay reaches"
        "retain-decisions" Age(retention.decisions)
            "How long decisions, their outcomes and the summaries for audits are kept"
        "retain-size" Bytes(retention.max_bytes)
            "The oldest is dropped early to keep the log within this, and a file within 80 % of its volume"
        "api-address" ApiAddress(api_address)
            "Where the log's HTTP API listens. Any address but loopback needs the next two"
        "api-tls-cert-file" Path(api_certificate)
            "The API's certificate chain, in PEM. With it, every request needs a Kubernetes bearer token"
        "api-tls-key-file" Path(api_key)
            "The certificate's key. Both files are read again when they change"
        "address" Address(address)
            "Where `/metrics` and `/health-check` listen. For IPv6, give `[::]:8085`"
        "v" Count(verbosity)
            "Verbosity: 4 gives each group's and node's reason, and 5 every observation"
        "logging-format" LogFormat(json_logs)
            "`text` or `json`"
        "write-status-configmap" Switch(cluster.write_status)
            "Publish the status ConfigMap, and Events about it"
        "status-config-map-name" Name(cluster.status_config_map)
            "The name of the status ConfigMap"
        "status-config-map-format" StatusFormat(status_as_text)
            "`yaml`, or `text` as before Cluster Autoscaler 1.30"
        "record-duplicated-events" Switch(cluster.repeat_events)
            "Send an Event even if a like one was sent in the last five minutes"
        "emit-per-nodegroup-metrics" Switch(per_group_metrics)
            "Publish gauges for each group"
        "max-inactivity" Duration(max_inactivity)
            "`/health-check` fails after this long with no activity"
        "max-failing-time" Duration(max_failing_time)
            "`/health-check` fails after this long with no success"
        "max-startup-time" Duration(max_startup_time)
            "Replaces both limits until the first success, and is never shorter than either"
    }),
    ("Leader election", honoured! {
        "leader-elect" Switch(election.enabled)
            "Act only while holding the Lease"
        "leader-elect-resource-name" Name(election.lease)
            "The Lease's name. Sharing Cluster Autoscaler's keeps the two from acting together"
        "leader-elect-lease-duration" Period(election.lease_duration)
            "How long others wait before they take a Lease that is not renewed"
        "leader-elect-renew-deadline" Period(election.renew_deadline)
            "How long the leader goes on acting without a renewal"
        "leader-elect-retry-period" Period(election.retry_period)
            "The pause between tries to take or renew the Lease"
    }),
    ("Limits", honoured! {
        "max-nodes-total" Limit(policy.limits.max_nodes)
            "The most nodes in the cluster, managed or not; 0 is no limit"
        "cores-total" MinMax(policy.limits.cores)
            "Bounds on the cluster's cores"
        "memory-total" MinMax(policy.limits.memory_gib)
            "Bounds on the cluster's memory, in GiB"
        "gpu-total" Gpus(policy.limits.gpus)
            "Bounds on GPUs of one type, which is the value of the provider's GPU label. Repeats"
    }),
    ("Scale-up", honoured! {
        "expander" Expanders(policy.scale_up.expanders)
            "A chain of `cheapest`, `random`, `most-pods`, `least-waste`, `least-nodes`, `price`, `priority` and \
             `grpc`. Without it, the least wasteful mix of groups is picked"
        "grpc-expander-url" Text(expander_url)
            "The `host:port` of the `grpc` expander"
        "grpc-expander-cert" Path(expander_authority)
            "The certificate, in PEM, by which that server is trusted"
        "priority-match-display-names" Switch(policy.scale_up.priority_by_name)
            "Match the priority expander's patterns against a group's display name as well as its id"
        "enforce-node-group-min-size" Switch(policy.scale_up.enforce_min_size)
            "Grow a group that is below its minimum"
        "scale-up-from-zero" Switch(policy.scale_up.from_zero)
            "Grow a cluster that has no ready node"
        "new-pod-scale-up-delay" Duration(policy.scale_up.new_pod_delay)
            "A pod younger than this triggers nothing"
        "expendable-pods-priority-cutoff" Integer(policy.expendable_below)
            "A pod with a lower priority triggers nothing and keeps no node"
        "bypassed-scheduler-names" Commas(policy.scale_up.bypassed_schedulers)
            "Serve these schedulers' pods before they are marked unschedulable. Repeats"
        "allowed-scheduler-names" Commas(policy.scale_up.allowed_schedulers)
            "Serve only these schedulers' pods. Repeats"
        "max-nodes-per-scaleup" Cap(policy.scale_up.max_nodes_per_step)
            "The most nodes that one decision adds to one group; 0 is no limit"
    }),
    ("Cost", honoured! {
        "headroom" Headrooms(policy.headroom)
            "Room to keep free: nodes, a percentage or pods, such as `1`, `10%` or `3xcpu=2+memory=4Gi:pool-.*`. Repeats"
        "consolidate" Switch(policy.consolidation.enabled)
            "Merge nodes whatever their utilisation, and replace them with cheaper or preferred ones"
        "consolidation-min-saving" Fraction(policy.consolidation.min_saving)
            "The share of their cost that replacing nodes must save"
        "consolidation-budget" Budgets(policy.consolidation.budgets)
            "How many nodes of each group that may disrupt at once, such as `2` or `0@mon-fri/08:00-18:00` (UTC). The \
             strictest applies, or else 10%. Repeats"
    }),
    ("Balancing", honoured! {
        "balance-similar-node-groups" Switch(policy.balancing.enabled)
            "Split a scale-up between similar groups"
        "balancing-ignore-label" Each(policy.balancing.ignored_labels)
            "A label in which similar groups may differ. Repeats"
        "balancing-label" Each(policy.balancing.only_labels)
            "Compare groups by these labels and nothing else. Repeats"
        "memory-difference-ratio" Fraction(policy.balancing.memory_tolerance)
            "How far similar groups may differ in memory capacity"
        "max-allocatable-difference-ratio" Fraction(policy.balancing.allocatable_tolerance)
            "How far they may differ in each allocatable resource"
        "max-free-difference-ratio" Fraction(policy.balancing.free_tolerance)
            "How far they may differ in what DaemonSets leave free"
    }),
    ("Node templates", honoured! {
        "startup-taint" Each(policy.templates.startup_taints)
            "A taint that a node carries only until it is ready. Repeats"
        "ignore-taint" Each(policy.templates.startup_taints)
            "An older name of `--startup-taint`"
        "startup-taint-prefix" Each(policy.templates.startup_taint_prefixes)
            "The start of such taints' keys. Repeats"
        "status-taint" Each(policy.templates.status_taints)
            "A taint that tells of one node's state, and is not expected on new ones. Repeats"
        "force-ds" Switch(policy.templates.force_daemon_sets)
            "Count every matching DaemonSet on a new node, even one that the sampled node lacks"
        "node-info-cache-expire-time" Duration(policy.templates.sample_life)
            "How long a template from a real node is trusted once the group has no node"
    }),
    ("Health", honoured! {
        "max-node-provision-time" Duration(policy.groups.provision_time)
            "How long a new instance may take to become a node"
        "max-node-startup-time" Duration(policy.groups.startup_time)
            "How long a new node may take to become ready"
        "ok-total-unready-count" Count(policy.health.ok_unready)
            "This many unready nodes never make the cluster unhealthy"
        "max-total-unready-percentage" Percent(policy.health.max_unready)
            "Above that count and this share of unready nodes, scaling stops"
        "initial-node-group-backoff-duration" Duration(policy.health.initial_backoff)
            "How long a group is left alone after it fails to grow"
        "max-node-group-backoff-duration" Duration(policy.health.max_backoff)
            "The longest that this doubles to"
        "node-group-backoff-reset-timeout" Duration(policy.health.backoff_reset)
            "The time without a failure after which the doubling starts afresh"
        "force-delete-unregistered-nodes" Switch(policy.health.force_delete_unregistered)
            "Delete instances that never joined even below the group's minimum"
        "force-delete-failed-nodes" Switch(policy.health.force_delete_failed)
            "Delete instances that failed to start even below the group's minimum"
    }),
    ("Scale-down", honoured! {
        "scale-down-enabled" Switch(policy.scale_down.enabled)
            "Remove nodes that are not needed"
        "scale-down-unready-enabled" Switch(policy.scale_down.unready_enabled)
            "Remove unready ones too"
        "scale-down-utilization-threshold" Fraction(policy.groups.utilisation_threshold)
            "A node stays if pods request more than this share of its CPU or memory"
        "scale-down-gpu-utilization-threshold" Fraction(policy.groups.gpu_utilisation_threshold)
            "A GPU node stays if pods request more than this share of its GPUs"
        "ignore-daemonsets-utilization" Switch(policy.groups.ignore_daemon_utilisation)
            "Leave DaemonSet pods out of that share"
        "ignore-mirror-pods-utilization" Switch(policy.scale_down.ignore_mirror_utilisation)
            "Leave mirror pods out of that share"
        "scale-down-unneeded-time" Duration(policy.groups.unneeded_time)
            "How long a ready node must be unneeded before it goes"
        "scale-down-unready-time" Duration(policy.groups.unready_time)
            "How long an unready node must be unneeded before it goes"
        "scale-down-delay-after-add" Duration(policy.scale_down.delay_after_add)
            "The pause in removals after a scale-up"
        "scale-down-delay-after-delete" Duration(policy.scale_down.delay_after_delete)
            "The pause after a removal"
        "scale-down-delay-after-failure" Duration(policy.scale_down.delay_after_failure)
            "The pause after a removal that failed"
        "scale-down-delay-type-local" Switch(policy.scale_down.local_delays)
            "Pause only the group concerned after a scale-up or a removal"
        "unremovable-node-recheck-timeout" Duration(policy.scale_down.retry_delay)
            "How long a node is left alone after its removal failed"
        "max-scale-down-parallelism" Count(policy.scale_down.max_removals)
            "The most removals under way at once"
        "max-empty-bulk-delete" Count(policy.scale_down.max_removals)
            "An older name of `--max-scale-down-parallelism`, which outranks it"
        "max-drain-parallelism" Count(policy.scale_down.max_drains)
            "The most of those that have pods to move"
        "max-bulk-soft-taint-count" Count(policy.scale_down.max_soft_taints)
            "The most writes of the deletion-candidate taint under way at once; 0 turns that taint off"
        "node-deletion-candidate-ttl" Duration(policy.scale_down.candidate_ttl)
            "With no log to go by, resume a node's timer from a deletion-candidate taint younger than this"
    }),
    ("Draining", honoured! {
        "skip-nodes-with-system-pods" Switch(policy.drain.skip_system_pods)
            "Keep a node that has a `kube-system` pod with no disruption budget"
        "blocking-system-pod-distruption-timeout" Duration(policy.drain.system_pod_timeout)
            "The age at which such a pod stops keeping its node"
        "skip-nodes-with-local-storage" Switch(policy.drain.skip_local_storage)
            "Keep a node that has a pod with a `hostPath` or an on-disk `emptyDir`"
        "skip-nodes-with-custom-controller-pods" Switch(policy.drain.skip_custom_controllers)
            "Keep a node that has a pod whose controller is not one of Kubernetes' own"
        "min-replica-count" Count(policy.drain.min_replicas)
            "Keep a node that has a pod of a ReplicaSet or ReplicationController with fewer replicas"
        "max-graceful-termination-sec" Seconds(policy.drain.max_grace)
            "Caps an evicted pod's grace period; 0 leaves it uncapped"
        "drain-priority-config" Bands(policy.drain.priority_bands)
            "Evict in bands of rising priority, each with its own cap on the grace period"
        "max-pod-eviction-time" Duration(policy.drain.max_eviction_time)
            "How long a refused eviction is tried again"
        "cordon-node-before-terminating" Switch(policy.drain.cordon)
            "Cordon a node, as well as tainting it, before it is drained. Off by default before Kubernetes 1.34"
        "daemonset-eviction-for-empty-nodes" Switch(policy.drain.evict_daemons_of_empty)
            "Evict DaemonSet pods from a node that has no others"
        "daemonset-eviction-for-occupied-nodes" Switch(policy.drain.evict_daemons_of_occupied)
            "Evict DaemonSet pods from a node that is drained"
        "node-delete-delay-after-taint" Duration(policy.drain.delay_after_taint)
            "The wait between tainting a node and draining it"
        "node-deletion-delay-timeout" Duration(policy.drain.deletion_delay_timeout)
            "The longest wait for a node's `delay-deletion` annotations to go"
    }),
    ("Accepted with no effect", inert! {
        "tidelog plans as soon as something changes, for all groups at once" {
            "frequent-loops-enabled" Switch
            "parallel-scale-up" Switch
            "salvo-scale-up" Switch
            "salvo-scale-up-budget" Duration
        }
        "it tunes Cluster Autoscaler's simulator, and tidelog has its own" {
            "max-binpacking-time" Duration
            "max-nodegroup-binpacking-duration" Duration
            "fastpath-binpacking-enabled" Switch
            "predicate-parallelism" Integer
            "cluster-snapshot-parallelism" Integer
            "enable-inter-pod-affinity-hostname-fast-path" Switch
            "enable-graceful-degradation" Switch
            "pending-pods-batching-timeout" Duration
            "scale-down-simulation-timeout" Duration
            "scale-down-non-empty-candidates-count" Integer
            "scale-down-candidates-pool-ratio" Number
            "scale-down-candidates-pool-min-count" Integer
        }
        "tidelog always records each group's reason" {
            "scaleup-simulation-for-skipped-node-groups-enabled" Switch
        }
        "only --max-drain-parallelism sets how many nodes drain at once" {
            "parallel-drain" Switch
        }
        "tidelog paces its own writes" {
            "max-bulk-soft-taint-time" Duration
            "max-concurrent-nodes-tainting" Integer
            "node-deletion-batcher-interval" Duration
        }
        "tidelog reads a node's pods afresh before it deletes the node" {
            "dynamic-node-delete-delay-after-taint-enabled" Switch
        }
        "tidelog has no such metric or debugging page; its log holds the history" {
            "node-removal-latency-tracking-enabled" Switch
            "max-node-skip-eval-time-tracker-enabled" Switch
            "profiling" Switch
            "debugging-snapshot-enabled" Switch
        }
        "tidelog speaks JSON to the API server" {
            "kube-api-content-type" Text
        }
        "tidelog follows the fields that the API server serves, whatever their gates" {
            "feature-gates" Text
        }
        "the Lease is in --namespace, as it is for Cluster Autoscaler" {
            "leader-elect-resource-namespace" Text
        }
        "tidelog has no built-in list of instance types, and needs ec2:DescribeInstanceTypes to grow an empty group" {
            "aws-use-static-instance-list" Switch
        }
        "tidelog always counts a template's boot disk as ephemeral storage" {
            "gce-expander-ephemeral-storage-support" Switch
        }
        "tidelog reads all groups at once, each with calls of its own" {
            "gce-concurrent-refreshes" Integer
            "gce-mig-instances-min-refresh-wait-time" Duration
            "bulk-mig-instances-listing-enabled" Switch
        }
        "it tunes a feature that tidelog refuses to turn on" {
            "provisioning-request-initial-backoff-time" Duration
            "provisioning-request-max-backoff-time" Duration
            "provisioning-request-max-backoff-cache-size" Integer
            "check-capacity-batch-processing" Switch
            "check-capacity-provisioning-request-max-batch-size" Integer
            "check-capacity-provisioning-request-batch-timebox" Duration
            "check-capacity-processor-instance" Text
            "capacity-buffer-pod-dry-run-enabled" Switch
            "capacity-buffer-ready-replicas-enabled" Switch
            "pod-injection-limit" Integer
            "max-autoprovisioned-node-group-count" Integer
        }
        "tidelog logs to standard error, as --v and --logging-format say" {
            "logtostderr" Switch
            "alsologtostderr" Switch
            "add-dir-header" Switch
            "skip-headers" Switch
            "skip-log-headers" Switch
            "one-output" Switch
            "log-text-split-stream" Switch
            "log-json-split-stream" Switch
            "legacy-stderr-threshold-behavior" Switch
            "stderrthreshold" Text
            "alsologtostderrthreshold" Text
            "log-file" Text
            "log-dir" Text
            "log-backtrace-at" Text
            "scheduler-verbosity" Integer
            "vmodule" Text
            "log-text-info-buffer-size" Text
            "log-json-info-buffer-size" Text
            "log-file-max-size" Integer
            "log-flush-frequency" Duration
        }
    }),
    ("Refused", fixed! {
        "tidelog does not simulate devices, so it buys nothing for a pod with resource claims and never moves one"
            "false" { "enable-dynamic-resource-allocation" }
        "tidelog does not serve ProvisioningRequests"
            "false" { "enable-provisioning-requests" }
        "tidelog does not read CapacityBuffers or CapacityQuotas"
            "false" { "capacity-buffer-controller-enabled" "capacity-buffer-pod-injection-enabled" "capacity-quotas-enabled" }
        "tidelog buys nodes only for pods that exist"
            "false" { "enable-proactive-scaleup" }
        "tidelog does not create node groups"
            "false" { "node-autoprovisioning-enabled" "async-node-groups" }
        "tidelog applies the default filters of kube-scheduler"
            "" { "scheduler-config-file" }
        "tidelog always expects a sampled node's volume attach limits on new nodes"
            "true" { "enable-csi-node-aware-scheduling" }
        "tidelog never expects a new node to be cordoned"
            "true" { "scale-from-unschedulable" }
        "bin packing is the only estimator"
            "binpacking" { "estimator" }
        "tidelog elects only by a Lease"
            "leases" { "leader-elect-resource-lock" }
    }),
];
