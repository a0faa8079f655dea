//! The objects of one dump or of several, as a watch would deliver them.

use std::collections::{BTreeMap, btree_map::Entry};

use super::blame;
use crate::{
    audit::{AuditError, Upload},
    engine::Input,
    manifest::{self, Kind},
    model::*,
};

const NO_OBJECT: &str =
    "it has no object that an autoscaler reads: give the output of `kubectl get nodes,pods -A -o json`";

/// In order of kind and name, so that it does not matter how they are spread over files.
pub fn read(dumps: &[Upload]) -> Result<Vec<Input>, AuditError> {
    let mut found = BTreeMap::new();
    for dump in dumps {
        let take = |object, line| {
            let Some((id, input)) = manifest::read(&object).map_err(|error| error.to_string())?.and_then(settled)
            else {
                return Ok(());
            };

            match found.entry(id) {
                Entry::Vacant(place) => drop(place.insert((input, &dump.name, line))),
                Entry::Occupied(held) if held.get().0 == input => {}
                Entry::Occupied(held) => {
                    let (ObjectId { source, key }, (_, file, line)) = (held.key(), held.get());
                    let kind = Kind::of(*source).name;
                    return Err(format!("{kind} {} differs from the one at line {line} of {file}; keep one", key.name));
                }
            }
            Ok(())
        };
        manifest::each_object(&dump.text, take).map_err(|error| error.to_string()).map_err(blame(dump))?;
    }
    if let Some(dump) = dumps.first().filter(|_| found.is_empty()) {
        return Err(blame(dump)(NO_OBJECT.into()));
    }
    Ok(found.into_values().map(|(input, ..)| input).collect())
}

/// With its name, and with what a scheduler or a cloud would have added to one that was written by hand.
fn settled(mut input: Input) -> Option<(ObjectId, Input)> {
    let id = match &mut input {
        Input::Pod(seen) => {
            if seen.pod.status.unbound() {
                seen.pod.status.unscheduled.get_or_insert(Unscheduled::Refused { message: Str::default() });
            }
            ObjectId::new(Source::Pods, seen.template.namespace.clone(), seen.pod.name.clone())
        }
        Input::Object(id, Object::Node(node)) if node.provider_id.is_empty() => {
            node.provider_id = node.name.clone();
            id.clone()
        }
        Input::Object(id, _) => id.clone(),
        _ => return None,
    };
    Some((id, input))
}
