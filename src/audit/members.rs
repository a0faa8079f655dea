//! What belongs to a namespace or a workload. Most events name only a pod's uid, so this takes reading a segment.

use std::collections::{BTreeMap, BTreeSet};

use super::{AuditError, Filter, kinds::plain_kind};
use crate::{
    event::Event,
    model::*,
    store::{self, Entry, Order, Search, Segment, Subject, Trouble, View},
};

/// A namespace, a workload, or a workload in a namespace.
pub struct Family<'a> {
    namespace: Option<&'a str>,
    /// In lower case.
    kind: Option<String>,
    name: Option<&'a str>,
}

/// A family's part of one segment.
#[derive(Default)]
pub struct Members {
    pods: BTreeSet<Uid>,
    templates: BTreeSet<Digest>,
    objects: BTreeSet<Key>,
}

impl<'a> Family<'a> {
    pub fn of(filter: &'a Filter) -> Result<Option<Self>, AuditError> {
        let parts: Vec<_> = filter.workload.iter().flat_map(|workload| workload.split('/')).collect();
        let (kind, name) = match parts[..] {
            [] if filter.namespace.is_none() => return Ok(None),
            [] => (None, None),
            [name] => (None, Some(name)),
            [kind, name] => (Some(plain_kind(kind)), Some(name)),
            _ => {
                return Err(AuditError::Invalid(
                    "give a workload as deploy/web or web, and its namespace apart".into(),
                ));
            }
        };
        Ok(Some(Self { namespace: filter.namespace.as_deref(), kind, name }))
    }

    pub async fn members(&self, view: &mut View, segment: &Segment) -> Result<Members, Trouble> {
        let search = Search {
            subjects: vec![["template_seen", "pod_seen", "object_seen"].map(Subject::Kind).into()],
            restated: true,
            times: segment.times.clone(),
            order: Order::Oldest,
            after: Some(*segment.positions.start()),
        };
        let (mut templates, mut pods, mut objects) = (BTreeMap::new(), Vec::new(), BTreeMap::new());
        let gather = |Entry { position, record }| {
            match record.event {
                Event::TemplateSeen { id, template } if self.includes(&template.namespace) => {
                    templates.insert(id, (template.namespace, template.controller));
                }
                Event::PodSeen(pod) if templates.contains_key(&pod.template) => pods.push((pod.uid, pod.template)),
                Event::ObjectSeen { id, object } if self.includes(&id.key.namespace) => {
                    objects
                        .insert(id, if let Object::Workload(workload) = object { workload.controller } else { None });
                }
                _ => {}
            }
            segment.positions.contains(&position)
        };
        view.events(&search, gather).await?;

        let is_named = |owner: &Owner| self.names(&owner.kind, &owner.name);
        let owned = |namespace: &Str, owner: &Owner| {
            let id = owner.source().map(|source| ObjectId::new(source, namespace.clone(), owner.name.clone()));
            is_named(owner) || id.and_then(|id| objects.get(&id)?.as_ref()).is_some_and(is_named)
        };
        templates.retain(|_, (namespace, owner)| {
            self.name.is_none() || owner.as_ref().is_some_and(|owner| owned(namespace, owner))
        });
        objects.retain(|id, owner| {
            self.names(&id.source.to_string(), &id.key.name) || owner.as_ref().is_some_and(is_named)
        });
        Ok(Members {
            pods: pods.into_iter().filter(|(_, template)| templates.contains_key(template)).map(|pod| pod.0).collect(),
            templates: templates.into_keys().collect(),
            objects: objects.into_keys().map(|id| id.key).collect(),
        })
    }

    fn includes(&self, namespace: &str) -> bool {
        !namespace.is_empty() && self.namespace.is_none_or(|wanted| wanted == namespace)
    }

    fn names(&self, kind: &str, name: &str) -> bool {
        let is_kind = |wanted: &String| [&**wanted, wanted.trim_end_matches('s')].contains(&&*kind.to_lowercase());
        self.name.is_none_or(|wanted| wanted == name) && self.kind.as_ref().is_none_or(is_kind)
    }
}

impl Members {
    /// Those that the event names.
    pub fn named_by<'a>(&self, event: &'a Event) -> Vec<Subject<'a>> {
        let mut named = Vec::new();
        store::visit_subjects(event, &mut |subject| {
            let is_member = match subject {
                Subject::Pod(uid) => self.pods.contains(&uid),
                Subject::Template(id) => self.templates.contains(&id),
                Subject::Object(namespace, name) => self.objects.contains(&Key::new(namespace, name)),
                _ => false,
            };
            named.extend(is_member.then_some(subject));
        });
        named
    }
}
