//! Asks the API server what this process may do. Nothing is stored.

use std::{collections::BTreeSet, fmt, time::Duration};

use k8s_openapi::api::authorization::v1::{ResourceAttributes, SelfSubjectAccessReview, SelfSubjectAccessReviewSpec};

use crate::report::scrub;

const DEADLINE: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Permission {
    /// With its subresource, if any, after a slash.
    resource: String,
    group: String,
    verb: String,
    namespace: Option<String>,
    name: Option<String>,
}

impl Permission {
    pub fn new(verb: &str, group: &str, resource: &str) -> Self {
        Self { verb: verb.into(), group: group.into(), resource: resource.into(), ..Self::default() }
    }

    pub fn within(self, namespace: &str) -> Self {
        Self { namespace: Some(namespace.into()), ..self }
    }

    pub fn named(self, name: &str) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    fn review(self) -> SelfSubjectAccessReview {
        let (resource, subresource) = self.resource.split_once('/').unwrap_or((&self.resource, ""));
        let attributes = ResourceAttributes {
            resource: Some(resource.into()),
            subresource: Some(subresource.into()),
            group: Some(self.group),
            verb: Some(self.verb),
            namespace: self.namespace,
            name: self.name,
            ..Default::default()
        };
        let spec = SelfSubjectAccessReviewSpec { resource_attributes: Some(attributes), ..Default::default() };
        SelfSubjectAccessReview { spec, ..Default::default() }
    }
}

impl fmt::Display for Permission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.verb, self.resource)?;
        self.name.iter().try_for_each(|name| write!(f, " {name}"))?;
        self.namespace.iter().try_for_each(|namespace| write!(f, " in {namespace}"))
    }
}

/// Those of the rights that are not granted, in words.
pub async fn lacking(client: &kube::Client, rights: Vec<Permission>) -> Result<Vec<String>, String> {
    let (reviews, mut lacking) = (kube::Api::<SelfSubjectAccessReview>::all(client.clone()), Vec::new());
    for right in BTreeSet::from_iter(rights) {
        let answer = tokio::time::timeout(DEADLINE, reviews.create(&Default::default(), &right.clone().review())).await;
        let review =
            answer.map_err(|_| "the API server does not answer")?.map_err(|it| scrub(&it.to_string()).to_string())?;
        lacking.extend((!review.status.is_some_and(|status| status.allowed)).then(|| right.to_string()));
    }
    Ok(lacking)
}
