//! Kubernetes manifests to changes of the simulated cluster, with the admission steps that an API server would take.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use serde::Deserialize;
use serde_json::{Value, json};

use super::scalars::{Count, Duration, text, typed};
use crate::{
    engine::Input,
    manifest::{self, Kind, SizeLimit},
    model::*,
    sim::{Behaviour, Change, PodSpec, WorkloadKind, WorkloadSpec},
};

/// Annotations that say how a simulated pod behaves.
const BEHAVIOUR_PREFIX: &str = "simulate.tidelog/";
const DEFAULT_CLASS_ANNOTATION: &str = "storageclass.kubernetes.io/is-default-class";

pub struct Manifests<'a> {
    folder: &'a Path,
    /// By name. The global default is also under the empty name.
    priority_classes: BTreeMap<String, PriorityClass>,
    default_storage_class: Option<Str>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
struct PriorityClass {
    value: i32,
    #[serde(default)]
    global_default: bool,
    preemption_policy: Option<String>,
}

#[derive(Deserialize)]
struct WorkloadManifest {
    spec: WorkloadEntry,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WorkloadEntry {
    #[serde(alias = "parallelism")]
    replicas: Option<Count>,
    completions: Option<Count>,
    pod_management_policy: Option<String>,
    #[serde(default)]
    volume_claim_templates: Vec<serde_json::Map<String, Value>>,
    template: Value,
}

impl<'a> Manifests<'a> {
    pub fn new(folder: &'a Path) -> Self {
        Self { folder, priority_classes: BTreeMap::new(), default_storage_class: None }
    }

    /// `entry` is a manifest, the path of a file of them, or a list of those. Each is named in `names`.
    pub fn changes(&mut self, entry: &Value, names: &mut Vec<String>) -> Result<Vec<Change>, String> {
        match entry {
            Value::Array(entries) => {
                let lists = entries.iter().map(|entry| self.changes(entry, names));
                Ok(lists.collect::<Result<Vec<_>, _>>()?.concat())
            }
            Value::String(path) => {
                names.push(path.clone());
                self.file(path).map_err(|cause| format!("{path}: {cause}"))
            }
            _ => {
                let mut changes = Vec::new();
                for object in manifest::opened(entry.clone()) {
                    let name = format!("{} {}", text(&object["kind"]), text(&object["metadata"]["name"]));
                    let unread = || format!("{name} is nothing that an autoscaler reads; check its kind");
                    changes.extend(self.object(&object)?.ok_or_else(unread)?);
                    names.push(name);
                }
                Ok(changes)
            }
        }
    }

    /// Skips Services, Secrets and the like, so that a workload's real manifests can be used.
    fn file(&mut self, path: &str) -> Result<Vec<Change>, String> {
        let text = SizeLimit::ORDINARY.read_file(&self.folder.join(path)).map_err(|error| error.to_string())?;
        let mut objects = Vec::new();
        manifest::each_object(&text, |object, _| self.object(&object).map(|changes| objects.push(changes)))
            .map_err(|error| error.to_string())?;
        if objects.is_empty() {
            return Err("it has no object".into());
        }
        Ok(objects.into_iter().flatten().flatten().collect())
    }

    /// `None` if it has no bearing on autoscaling.
    fn object(&mut self, object: &Value) -> Result<Option<Vec<Change>>, String> {
        let kind = manifest::kind_of(object).map_err(|error| error.to_string())?;
        let name = object["metadata"]["name"].as_str().filter(|name| !name.is_empty());
        let name = name.ok_or_else(|| format!("a {kind} needs a `metadata.name`"))?;
        let named = |cause: String| format!("{kind} {name}: {cause}");
        let namespace = object["metadata"]["namespace"].as_str().filter(|namespace| !namespace.is_empty());
        let change = match kind {
            "Deployment" | "ReplicaSet" | "StatefulSet" | "DaemonSet" | "Job" => {
                let key = Key::new(namespace.unwrap_or("default"), name);
                Change::Workload(Box::new(self.workload(kind, key, object).map_err(named)?))
            }
            "Pod" => Change::Pod(name.into(), Box::new(self.pod(object, None).map_err(named)?)),
            "PriorityClass" => {
                let class: PriorityClass = typed(object).map_err(named)?;
                self.priority_classes.extend(class.global_default.then(|| (String::new(), class.clone())));
                self.priority_classes.insert(name.into(), class);
                return Ok(Some(Vec::new()));
            }
            "Node" => {
                return Err(named(
                    "nodes come from `groups`; for fixed ones, add a group with `unmanaged: true`".into(),
                ));
            }
            "CronJob" | "ReplicationController" => {
                return Err(named("this kind is not simulated; use a Job or a Deployment".into()));
            }
            _ => match self.plain(object)? {
                Some((id, object)) => Change::Object(id, object),
                None => return Ok(None),
            },
        };
        Ok(Some(vec![change]))
    }

    fn plain(&mut self, manifest: &Value) -> Result<Option<(ObjectId, Object)>, String> {
        let Some(Input::Object(id, mut object)) = manifest::read(manifest).map_err(|error| error.to_string())? else {
            return Ok(None);
        };
        match &mut object {
            Object::StorageClass(_) if manifest["metadata"]["annotations"][DEFAULT_CLASS_ANNOTATION] == "true" => {
                self.default_storage_class = Some(id.key.name.clone());
            }
            Object::Claim(claim) if claim.class.is_empty() && manifest["spec"]["storageClassName"].is_null() => {
                claim.class = self.default_storage_class.clone().unwrap_or_default();
            }
            _ => {}
        }
        Ok(Some((id, object)))
    }

    fn workload(&mut self, kind: &str, key: Key, object: &Value) -> Result<WorkloadSpec, String> {
        let WorkloadManifest { spec } = typed(object)?;
        let owner =
            |group: &str, kind: &str| Owner { api_group: group.into(), kind: kind.into(), name: key.name.clone() };
        let (workload, pods_owner) = match kind {
            "StatefulSet" => {
                let mut claim_templates = Vec::new();
                for mut claim in spec.volume_claim_templates {
                    claim.insert("kind".into(), json!("PersistentVolumeClaim"));
                    if let Some((id, Object::Claim(claim))) = self.plain(&claim.into())? {
                        claim_templates.push((id.key.name, *claim));
                    }
                }
                let ordered = spec.pod_management_policy.as_deref() != Some("Parallel");
                (WorkloadKind::StatefulSet { ordered, claim_templates }, owner("apps", kind))
            }
            "DaemonSet" => (WorkloadKind::DaemonSet, owner("apps", kind)),
            "Job" => (WorkloadKind::Job { completions: spec.completions.map(|count| count.0) }, owner("batch", kind)),
            _ => (WorkloadKind::ReplicaSet, owner("apps", "ReplicaSet")),
        };
        let template = manifest::pod_template(key.namespace.clone(), Some(pods_owner), &spec.template);
        let template = template.map_err(|error| format!("spec.template.{error}"))?;
        let metadata = json!({"name": &*key.name, "annotations": spec.template["metadata"]["annotations"]});
        let pod =
            self.pod(&json!({"kind": "Pod", "metadata": metadata, "spec": spec.template["spec"]}), Some(template))?;
        let controller = (kind == "Deployment").then(|| owner("apps", kind));
        Ok(WorkloadSpec { key, kind: workload, replicas: spec.replicas.map_or(1, |count| count.0), controller, pod })
    }

    /// `template` is what its controller makes of it.
    fn pod(&self, object: &Value, template: Option<PodTemplate>) -> Result<PodSpec, String> {
        let Some(Input::Pod(seen)) = manifest::read(object).map_err(|error| error.to_string())? else {
            return Err("a Pod's `apiVersion` is v1".into());
        };
        let spec = &object["spec"];
        if spec["containers"].as_array().is_none_or(Vec::is_empty) {
            return Err("a pod needs `containers`".into());
        }
        if spec["volumes"].as_array().into_iter().flatten().any(|volume| !volume["ephemeral"].is_null()) {
            return Err("generic ephemeral volumes are not simulated; use a StatefulSet's volumeClaimTemplates".into());
        }
        let mut template = template.unwrap_or_else(|| Arc::unwrap_or_clone(seen.template));
        let class = spec["priorityClassName"].as_str().unwrap_or_default();
        match self.priority_classes.get(class) {
            _ if template.priority.is_some() => {}
            Some(class) => {
                template.priority = Some(class.value);
                template.never_preempts |= class.preemption_policy.as_deref() == Some("Never");
            }
            None if class.is_empty() => template.priority = Some(0),
            None => return Err(format!("there is no PriorityClass {class}; put it before the pods that use it")),
        }
        let Pod { claims, pinned_to, status, .. } = seen.pod;
        Ok(PodSpec {
            template: Arc::new(template),
            claims,
            node: status.node,
            pinned_to,
            gated: status.unscheduled == Some(Unscheduled::Gated),
            behaviour: behaviour(&object["metadata"]["annotations"])?,
        })
    }
}

fn behaviour(annotations: &Value) -> Result<Behaviour, String> {
    let mut behaviour = Behaviour::default();
    for (key, value) in annotations.as_object().into_iter().flatten() {
        let span = || typed(value).map(|Duration(span)| span).map_err(|cause| format!("{key}: {cause}"));
        match key.strip_prefix(BEHAVIOUR_PREFIX) {
            None => {}
            Some("start") => behaviour.start = span()?,
            Some("run") => behaviour.run = Some(span()?),
            Some("stop") => behaviour.stop = span()?,
            Some("linger") => behaviour.linger = span()?,
            Some("refusal") => behaviour.refusal = Some(text(value).into()),
            Some("unmarked") => behaviour.unmarked = value == "true",
            Some(_) => return Err(format!("{key} is unknown; expected start, run, stop, linger, refusal or unmarked")),
        }
    }
    Ok(behaviour)
}

/// Reads `kind/name` or `kind/namespace/name`.
pub fn reference(text: &str) -> Result<ObjectId, String> {
    let (kind, namespace, name) = match text.split('/').collect::<Vec<_>>()[..] {
        [kind, name] => (kind, "default", name),
        [kind, namespace, name] => (kind, namespace, name),
        _ => return Err(format!("{text:?} is not a name such as deployment/web or pod/kube-system/dns")),
    };
    let stored = if kind.eq_ignore_ascii_case("Deployment") { "ReplicaSet" } else { kind };
    let source = Source::ALL.into_iter().find(|source| Kind::of(*source).name.eq_ignore_ascii_case(stored));
    let source =
        source.ok_or_else(|| format!("{kind} is not a kind that is simulated; spell it out, as in statefulset/db"))?;
    Ok(ObjectId::new(source, if Kind::of(source).namespaced { namespace } else { "" }, name))
}
