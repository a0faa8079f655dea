//! Asks the API server whose a bearer token is, and whether they may use tidelog's API.

use std::{
    collections::BTreeMap,
    sync::Mutex,
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::{
    api::{Api, CallError, parse},
    connect,
    limiter::Limiter,
};
use crate::{config::ClusterSettings, model::Fault};

/// The API group of the resources that stand for tidelog's API in RBAC rules.
const GROUP: &str = "tidelog";
/// How long a verdict is believed, and so how long a right outlasts its removal.
const GRANT_LIFE: Duration = Duration::from_secs(30);
const REFUSAL_LIFE: Duration = Duration::from_secs(2);
const MAX_REMEMBERED: usize = 1024;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Access {
    Granted,
    /// The token is nobody's.
    Unknown,
    /// With the reason.
    Forbidden(String),
}

/// A verb and a resource.
pub type Right = (&'static str, &'static str);

/// By the token's digest, until they lapse.
type Verdicts = BTreeMap<([u8; 32], Right), (Access, Instant)>;

pub struct Reviewer {
    settings: ClusterSettings,
    /// Its own, so that strangers' requests never use up the autoscaler's rate limit.
    api: OnceCell<Api>,
    verdicts: Mutex<Verdicts>,
}

impl Reviewer {
    pub fn new(settings: ClusterSettings) -> Self {
        Self { settings, api: OnceCell::new(), verdicts: Mutex::default() }
    }

    pub async fn check(&self, token: &str, right: Right) -> Result<Access, Fault> {
        let (key, now) = ((*blake3::hash(token.as_bytes()).as_bytes(), right), Instant::now());
        let verdicts = || self.verdicts.lock().expect("nothing panics under this lock");
        if let Some((access, _)) = verdicts().get(&key).filter(|(_, until)| now < *until) {
            return Ok(access.clone());
        }
        let access = self.review(token, right).await?;
        let life = if access == Access::Granted { GRANT_LIFE } else { REFUSAL_LIFE };
        let mut verdicts = verdicts();
        verdicts.retain(|_, (_, until)| now < *until);
        if verdicts.len() < MAX_REMEMBERED {
            verdicts.insert(key, (access.clone(), now + life));
        }
        Ok(access)
    }

    async fn review(&self, token: &str, (verb, resource): Right) -> Result<Access, CallError> {
        let identity = self.ask("authentication.k8s.io/v1/tokenreviews", json!({"token": token})).await?;
        if identity["authenticated"] != true {
            return Ok(Access::Unknown);
        }
        let (user, namespace) = (&identity["user"], &self.settings.namespace);
        let question = json!({
            "user": user["username"], "uid": user["uid"], "groups": user["groups"], "extra": user["extra"],
            "resourceAttributes": {"namespace": namespace, "group": GROUP, "resource": resource, "verb": verb},
        });
        let refusal = format!("{} may not {verb} {resource}.{GROUP} in namespace {namespace}", user["username"]);
        let is_allowed = self.ask("authorization.k8s.io/v1/subjectaccessreviews", question).await?["allowed"] == true;
        Ok(if is_allowed { Access::Granted } else { Access::Forbidden(refusal) })
    }

    /// A review stores nothing, so shadow mode may ask for one too.
    async fn ask(&self, kind: &str, spec: Value) -> Result<Value, CallError> {
        let connect = async || {
            let (client, _) =
                connect::client(&self.settings).await.map_err(|it| CallError::new("Unreachable", &it.to_string()))?;
            let mut api = Api::new(client, Limiter::new(20.0, 40));
            api.deadline = Duration::from_secs(3);
            Ok::<_, CallError>(api)
        };
        let answer =
            self.api.get_or_try_init(connect).await?.post(&format!("/apis/{kind}"), &json!({"spec": spec})).await?;
        Ok(parse::<Value>(&answer)?["status"].take())
    }
}
