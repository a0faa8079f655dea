//! Kubernetes Events, sent as far as a rate limit of their own allows.

use std::{
    collections::{BTreeSet, VecDeque},
    sync::{Arc, Mutex},
    time::Duration,
};

use chrono::{SecondsFormat, Utc};
use http::Method;
use serde_json::{Value, json};
use tokio::{
    sync::mpsc::{self, Receiver, Sender},
    time::Instant,
};

use super::{
    Cluster, Complaint,
    api::{Api, CallError, config_maps},
    limiter::Limiter,
};
use crate::{
    config::ClusterSettings,
    manifest::PRIORITY_CONFIG_MAP,
    report::{About, Notice},
};

/// Like Events are sent once in this time, as by Cluster Autoscaler.
const QUIET_TIME: Duration = Duration::from_secs(300);
const QUEUE_LENGTH: usize = 1024;

#[derive(Clone)]
pub struct Events {
    /// Pods come in thousands, so they wait behind the rest.
    of_pods: Sender<Notice>,
    of_others: Sender<Notice>,
    recent: Arc<Mutex<Recent>>,
    settings: Arc<ClusterSettings>,
}

impl Cluster {
    /// Starts a sender, which ends when every clone of its handle is dropped.
    pub fn events(&self) -> Events {
        let ((of_pods, pods), (of_others, others)) = (mpsc::channel(QUEUE_LENGTH), mpsc::channel(QUEUE_LENGTH));
        tokio::spawn(send_all(self.api.apart(Limiter::new(10.0, 50)), self.settings.clone(), others, pods));
        Events { of_pods, of_others, recent: Arc::default(), settings: self.settings.clone() }
    }
}

impl Events {
    /// Never waits. A repeat is dropped, and so is a notice for which there is no room: the log has it anyway.
    pub fn publish(&self, notice: Notice) {
        let queue = match notice.about {
            About::Status if !self.settings.write_status => return,
            About::Pod(_) => &self.of_pods,
            _ => &self.of_others,
        };
        let Ok(room) = queue.try_reserve() else { return };
        let mut recent = self.recent.lock().expect("nothing panics under this lock");
        if self.settings.repeat_events || recent.admit(&notice, Instant::now()) {
            room.send(notice);
        }
    }
}

/// The subject and reason; and for the status ConfigMap, which speaks for all groups, the message.
type Likeness = (About, &'static str, Option<String>);

#[derive(Default)]
pub(super) struct Recent {
    sent: BTreeSet<Likeness>,
    oldest_first: VecDeque<(Instant, Likeness)>,
}

impl Recent {
    pub(super) fn admit(&mut self, notice: &Notice, now: Instant) -> bool {
        while let Some((_, expired)) = self.oldest_first.pop_front_if(|(sent, _)| now - *sent >= QUIET_TIME) {
            self.sent.remove(&expired);
        }
        let message = (notice.about == About::Status).then(|| notice.news().to_owned());
        let likeness = (notice.about.clone(), notice.reason, message);
        let new = self.sent.insert(likeness.clone());
        self.oldest_first.extend(new.then_some((now, likeness)));
        new
    }
}

async fn send_all(api: Api, settings: Arc<ClusterSettings>, mut first: Receiver<Notice>, mut second: Receiver<Notice>) {
    let mut complaint = Complaint::default();
    loop {
        let notice = tokio::select! {
            biased;
            Some(notice) = first.recv() => notice,
            Some(notice) = second.recv() => notice,
            else => return,
        };
        match send(&api, &settings, notice).await {
            Ok(()) => complaint.clear(),
            Err(error) => complaint.raise(&error, format_args!("Cannot send Events ({error}); scaling goes on")),
        }
    }
}

async fn send(api: &Api, settings: &ClusterSettings, notice: Notice) -> Result<(), CallError> {
    // `kubectl describe` finds an object's Events by its uid, for which a node's name stands in.
    let subject = match &notice.about {
        About::Pod(pod) => {
            json!({"apiVersion": "v1", "kind": "Pod", "namespace": pod.key.namespace, "name": pod.key.name, "uid": pod.uid})
        }
        About::Node(name) => json!({"apiVersion": "v1", "kind": "Node", "name": name, "uid": name}),
        About::Status => config_map(api, &settings.namespace, &settings.status_config_map).await,
        About::Priorities => config_map(api, &settings.namespace, PRIORITY_CONFIG_MAP).await,
    };
    let path = format!("/api/v1/namespaces/{}/events", subject["namespace"].as_str().unwrap_or("default"));
    let now = Utc::now().to_rfc3339_opts(SecondsFormat::Secs, true);
    let event = json!({
        "metadata": {"name": format!("tidelog.{}", uuid::Uuid::new_v4().simple())},
        "involvedObject": subject,
        "type": if notice.warning { "Warning" } else { "Normal" },
        "reason": notice.reason,
        "message": notice.message,
        "source": {"component": "cluster-autoscaler"},
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    });
    api.write(Method::POST, &path, &event, None).await
}

/// Without a uid if the ConfigMap cannot be read, since the Event is still worth sending.
async fn config_map(api: &Api, namespace: &str, name: &str) -> Value {
    let found: Option<Value> = api.find(&format!("{}/{name}", config_maps(namespace))).await.unwrap_or_default();
    let uid = &found.unwrap_or_default()["metadata"]["uid"];
    json!({"apiVersion": "v1", "kind": "ConfigMap", "namespace": namespace, "name": name, "uid": uid})
}
