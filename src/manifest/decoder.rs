//! One object's JSON to an `Input`, whatever is wrong with it.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Deserializer, de::IgnoredAny};
use serde_json::value::RawValue;

use super::{
    Kind, ManifestError,
    meta::{Manifest, Metadata},
    node, pod,
    pod_spec::PodSpec,
    priorities::ConfigMap,
    storage, workload,
};
use crate::{engine::Input, model::*};

/// Decodes the objects of one source, sharing what they have in common.
pub struct Decoder {
    source: Source,
    shared: pod::Shared,
}

#[derive(Debug)]
pub struct Decoded {
    /// `Input::Pod` or `Input::Object`; or `Input::ObjectGone`, if the object is safest left out.
    pub input: Input,
    pub resource_version: String,
    /// Why only a cautious stand-in could be made.
    pub doubt: Option<ManifestError>,
}

impl Decoded {
    /// For an object that has been deleted.
    pub fn gone(self) -> Input {
        match self.input {
            Input::Pod(pod) => Input::PodGone(pod),
            Input::Object(id, _) => Input::ObjectGone(id),
            gone => gone,
        }
    }
}

impl Decoder {
    pub fn new(source: Source) -> Self {
        Self { source, shared: pod::Shared::default() }
    }

    /// An object that cannot be decoded gives a stand-in that stops removal. It is an error only if even its name
    /// cannot be read, as when the text is not a Kubernetes object at all.
    pub fn decode(&mut self, json: &str) -> Result<Decoded, ManifestError> {
        let error = match self.decode_whole(json) {
            Ok(decoded) => return Ok(decoded),
            Err(error) => error,
        };
        let readable = self.readable_part(json).and_then(|part| self.decode_whole(&part));
        let Decoded { input, resource_version, .. } = readable.map_err(ManifestError::new)?;
        let key = match &input {
            Input::Pod(seen) => Key::new(seen.template.namespace.clone(), seen.pod.name.clone()),
            Input::Object(id, _) => id.key.clone(),
            _ => Key::default(),
        };
        let kind = Kind::of(self.source).name;
        if key.name.is_empty() {
            return Err(ManifestError::new(format!("a {kind} without a name: {error}")));
        }
        let doubt = ManifestError::new(format!("{kind} {}: {error}", key.to_string().trim_start_matches('/')));
        Ok(Decoded { input: stand_in(input, &doubt), resource_version, doubt: Some(doubt) })
    }

    fn decode_whole(&mut self, json: &str) -> serde_json::Result<Decoded> {
        self.convert(&mut serde_json::Deserializer::from_str(json))
    }

    /// The object's metadata, spec and status, less each field that does not decode by itself.
    fn readable_part(&mut self, json: &str) -> serde_json::Result<String> {
        type Fields<'a> = BTreeMap<String, &'a RawValue>;
        let object: Fields = serde_json::from_str(json)?;
        let mut part = BTreeMap::new();
        for section in ["metadata", "spec", "status"] {
            let fields = object.get(section).and_then(|raw| serde_json::from_str::<Fields>(raw.get()).ok());
            let mut fields = fields.unwrap_or_default();
            fields.retain(|name, value| {
                let alone = serde_json::to_string(&BTreeMap::from([(section, BTreeMap::from([(name, value)]))]));
                alone.and_then(|alone| self.decode_whole(&alone)).is_ok()
            });
            part.insert(section, fields);
        }
        serde_json::to_string(&part)
    }

    pub(super) fn convert<'de, D: Deserializer<'de>>(&mut self, from: D) -> Result<Decoded, D::Error> {
        let source = self.source;
        // Takes an object's identity before `$object` consumes it.
        macro_rules! object {
            ($manifest:ident: $shape:ty => $object:expr) => {{
                let mut $manifest = <$shape>::deserialize(from)?;
                let resource_version = std::mem::take(&mut $manifest.metadata.resource_version);
                let id = ObjectId::new(source, $manifest.metadata.namespace.clone(), $manifest.metadata.name.clone());
                (Input::Object(id, $object), resource_version)
            }};
        }
        type Unread = IgnoredAny;
        let (input, resource_version) = match source {
            Source::Pods => {
                let mut pod = Manifest::<PodSpec, pod::Status>::deserialize(from)?;
                let resource_version = std::mem::take(&mut pod.metadata.resource_version);
                (Input::Pod(pod.pod(&mut self.shared)), resource_version)
            }
            Source::Nodes => object!(it: Manifest<node::Spec, node::Status> => Object::Node(it.node().into())),
            Source::Namespaces => object!(it: Manifest<Unread, Unread> => namespace(&it.metadata)),
            Source::ReplicaSets | Source::ReplicationControllers | Source::StatefulSets | Source::Jobs => {
                object!(it: Manifest<workload::Replicated, Unread> => Object::Workload(it.workload().into()))
            }
            Source::DaemonSets => {
                object!(it: Manifest<workload::DaemonSetSpec, Unread> => Object::Workload(it.workload().into()))
            }
            Source::Budgets => {
                object!(it: Manifest<workload::BudgetSpec, workload::BudgetStatus> => Object::Budget(it.budget().into()))
            }
            Source::Claims => {
                object!(it: Manifest<storage::ClaimSpec, storage::Status> => Object::Claim(it.claim().into()))
            }
            Source::Volumes => {
                object!(it: Manifest<storage::VolumeSpec, storage::Status> => Object::Volume(it.volume().into()))
            }
            Source::StorageClasses => object!(it: storage::ClassManifest => Object::StorageClass(it.class().into())),
            Source::CsiNodes => {
                object!(it: Manifest<storage::CsiNodeSpec, Unread> => Object::CsiNode(it.spec.limits()))
            }
            Source::CsiDrivers => object!(it: Manifest<storage::CsiDriverSpec, Unread> => {
                Object::CsiDriver { tracks_capacity: it.spec.storage_capacity }
            }),
            Source::StorageCapacities => {
                object!(it: storage::CapacityManifest => Object::StorageCapacity(it.capacity().into()))
            }
            Source::Attachments => {
                object!(it: Manifest<storage::AttachmentSpec, Unread> => Object::Attachment(it.spec.attachment().into()))
            }
            Source::Priorities => object!(it: ConfigMap => it.object()),
        };
        Ok(Decoded { input, resource_version, doubt: None })
    }
}

fn namespace(metadata: &Metadata) -> Object {
    let mut labels = metadata.labels();
    labels.insert("kubernetes.io/metadata.name".into(), metadata.name.clone());
    Object::Namespace(labels)
}

/// Makes what could be read of an object err on the side of keeping nodes.
fn stand_in(readable: Input, doubt: &ManifestError) -> Input {
    match readable {
        Input::Pod(mut seen) => {
            Arc::make_mut(&mut seen.template).opaque = Some(Opaque::Undecodable);
            seen.pod.template = Digest::of(&*seen.template);
            Input::Pod(seen)
        }
        Input::Object(id, object) => {
            let object = match object {
                // Unhealthy, so that it is not taken as a template or as room for other nodes' pods.
                Object::Node(node) => Object::Node(Node { scale_down_disabled: true, healthy: false, ..*node }.into()),
                Object::Budget(_) => {
                    Object::Budget(Budget { selector: Some(Selector::default()), ..Budget::default() }.into())
                }
                Object::Priorities(_) | Object::BadPriorities { .. } => {
                    Object::BadPriorities { error: doubt.to_string().into() }
                }
                Object::CsiDriver { .. } => Object::CsiDriver { tracks_capacity: true },
                Object::Namespace(_) | Object::CsiNode(_) | Object::Attachment(_) => object,
                // A pod whose controller, claim, volume, class or capacity is missing is not moved.
                _ => return Input::ObjectGone(id),
            };
            Input::Object(id, object)
        }
        other => other,
    }
}
