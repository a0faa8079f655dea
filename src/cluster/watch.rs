//! Lists each source, follows it, and says when it cannot.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use k8s_openapi::api::core::v1::Namespace;
use kube::client::Body;
use rustc_hash::FxHashSet;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::{
    sync::mpsc::Sender,
    task::JoinSet,
    time::{Instant, sleep, timeout_at},
};

use super::{
    Cluster, Complaint,
    api::{Api, CallError, Status, parse, read_more, within},
    read::{Page, Pages, Versioned, selection},
};
use crate::{
    engine::Input,
    manifest::{Decoded, Decoder, Kind, PRIORITY_CONFIG_MAP, brake::brake},
    model::*,
    report::scrub,
};

/// The server ends each watch after this long, so a connection that is silent for longer is dead, not quiet.
const WATCH_LIFE: Duration = Duration::from_secs(60);
/// A watch that has stood this long has caught up. One that is too far behind is accepted, and fails just after.
const SETTLING: Duration = Duration::from_millis(500);
const FORBIDDEN_RECHECK: Duration = Duration::from_secs(60);
const MAX_DOUBTS_LOGGED: usize = 100;

impl Cluster {
    /// Watches every source until the set is dropped. A full channel slows the watches down, and loses nothing.
    pub fn watch(&self, inputs: Sender<Input>) -> JoinSet<()> {
        Source::ALL.into_iter().map(|source| self.watch_one(source, inputs.clone())).collect()
    }

    pub(super) fn watch_one(&self, source: Source, inputs: Sender<Input>) -> impl Future<Output = ()> + use<> {
        let selection = self.watched(source);
        let home = (source == Source::Namespaces).then(|| self.settings.namespace.clone());
        let feed = Feed { home, inputs, decoder: Decoder::new(source), doubts: FxHashSet::default() };
        Watch { api: self.api.clone(), source, selection, feed, version: None, standing: Standing::Starting }.run()
    }

    pub(super) fn watched(&self, source: Source) -> String {
        match source {
            Source::Priorities => {
                selection(source, Some(&self.settings.namespace), &format!("metadata.name%3D{PRIORITY_CONFIG_MAP}"))
            }
            _ => selection(source, None, ""),
        }
    }
}

/// What is given up if a source that RBAC forbids counts as empty; `None` if that could remove a node wrongly.
pub fn cost_of_doing_without(source: Source) -> Option<&'static str> {
    match source {
        Source::Attachments => Some("volumes left attached will not count against a node's limit"),
        Source::StorageCapacities => Some("no node will be bought for a claim whose driver tracks its capacity"),
        Source::Priorities => Some("the priority expander will rank all groups alike"),
        _ => None,
    }
}

struct Watch {
    api: Api,
    source: Source,
    selection: String,
    feed: Feed,
    /// Everything up to here has been delivered. `None` calls for a list.
    version: Option<String>,
    standing: Standing,
}

/// What the engine was last told.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    Starting,
    Synced,
    Lost,
}

impl Watch {
    async fn run(mut self) {
        let backoff = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(100))
            .with_max_delay(Duration::from_secs(2))
            .with_jitter()
            .without_max_times();
        let (mut pauses, mut complaint) = (backoff.build(), Complaint::default());
        let (mut ever_listed, plural) = (false, Kind::of(self.source).plural);
        while !self.feed.inputs.is_closed() {
            let step = match self.version.clone() {
                None => self.list().await.inspect(|()| ever_listed = true),
                // Only a watch that lasts shows that the trouble is over.
                Some(version) => self.follow(version).await.inspect(|()| {
                    pauses = backoff.build();
                    complaint.clear();
                }),
            };
            let Err(error) = step else { continue };
            match cost_of_doing_without(self.source) {
                Some(cost) if error.is_forbidden() && !ever_listed => {
                    tracing::warn!("Not allowed to list {plural}, so {cost}; grant list and watch on them");
                    self.do_without().await;
                    continue;
                }
                _ if error.is_forbidden() => {
                    complaint.raise(&error, format_args!("Waiting to be granted list and watch on {plural} ({error})"));
                }
                _ if !ever_listed => complaint.raise(&error, format_args!("Waiting to list {plural} ({error})")),
                _ => {}
            }
            if std::mem::replace(&mut self.standing, Standing::Lost) != Standing::Lost {
                self.feed.send(Input::Lost(self.source, error.message)).await;
            }
            sleep(pauses.next().expect("the backoff has no end")).await;
        }
    }

    /// Counts the source as empty until it may be listed.
    async fn do_without(&mut self) {
        self.standing = Standing::Synced;
        self.feed.send(Input::Listed(self.source)).await;
        loop {
            sleep(FORBIDDEN_RECHECK).await;
            if self.api.get_text(&format!("{}&limit=1", self.selection)).await.is_ok() {
                return;
            }
        }
    }

    async fn list(&mut self) -> Result<(), CallError> {
        self.feed.send(Input::Listing(self.source)).await;
        let mut pages = Pages::new(&self.api, self.source, self.selection.clone());
        let mut next = pages.next().await?;
        while let Some(page) = next {
            // The server encodes the next page while this one is decoded.
            (next, ()) = tokio::try_join!(pages.next(), self.feed.send_page(page))?;
        }
        (self.version, self.standing) = (Some(pages.resource_version), Standing::Synced);
        self.feed.send(Input::Listed(self.source)).await;
        Ok(())
    }

    /// Follows one connection. `Ok` if it lasted and then ended, when another can take over at once.
    async fn follow(&mut self, version: String) -> Result<(), CallError> {
        let path = format!(
            "{}&watch=true&allowWatchBookmarks=true&timeoutSeconds={}&resourceVersion={version}",
            self.selection,
            WATCH_LIFE.as_secs()
        );
        let opened = self.api.stream(&path).await;
        // The version is too old for the server, or too new.
        let mut body = opened.inspect_err(|error| drop(self.version.take_if(|_| matches!(error.code, 410 | 504))))?;
        let (settled_at, mut buffer) = (Instant::now() + SETTLING, Vec::new());
        loop {
            let unsearched = buffer.len();
            match self.receive(&mut body, &mut buffer, settled_at).await {
                Ok(true) => {}
                Err(error) if error.reason == "Timeout" => return Err(error),
                _ if Instant::now() >= settled_at => return Ok(()),
                Ok(false) => return Err(CallError::new("Unreachable", "the API server ended the watch at once")),
                Err(error) => return Err(error),
            }
            if let Some(last) = buffer[unsearched..].iter().rposition(|byte| *byte == b'\n') {
                let whole = unsearched + last + 1;
                // After an event that cannot be used, only a list can tell what was missed.
                self.deliver(&buffer[..whole]).await.inspect_err(|_| self.version = None)?;
                buffer.drain(..whole);
            }
        }
    }

    async fn receive(&mut self, body: &mut Body, buffer: &mut Vec<u8>, settled_at: Instant) -> Result<bool, CallError> {
        if self.standing == Standing::Lost {
            if Instant::now() < settled_at
                && let Ok(received) = timeout_at(settled_at, read_more(body, buffer)).await
            {
                return received;
            }
            self.standing = Standing::Synced;
            self.feed.send(Input::Resumed(self.source)).await;
        }
        within(WATCH_LIFE + self.api.deadline / 3, read_more(body, buffer)).await
    }

    async fn deliver(&mut self, lines: &[u8]) -> Result<(), CallError> {
        for line in str::from_utf8(lines).map_err(CallError::unreadable)?.lines() {
            let WatchEvent { r#type, object } = parse(line)?;
            self.version = Some(match r#type {
                Change::Error => return Err(parse::<Status>(object.get())?.into()),
                Change::Bookmark => parse::<Versioned>(object.get())?.metadata.resource_version,
                Change::Added | Change::Modified | Change::Deleted => {
                    let mut decoded = self.feed.decode(object)?;
                    self.feed.send_brake(object).await;
                    let version = std::mem::take(&mut decoded.resource_version);
                    self.feed.send(if r#type == Change::Deleted { decoded.gone() } else { decoded.input }).await;
                    version
                }
            });
        }
        Ok(())
    }
}

#[derive(Deserialize)]
struct WatchEvent<'a> {
    r#type: Change,
    #[serde(borrow)]
    object: &'a RawValue,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Change {
    Added,
    Modified,
    Deleted,
    Bookmark,
    Error,
}

struct Feed {
    /// For the watch of namespaces, the one that carries the brake.
    home: Option<String>,
    inputs: Sender<Input>,
    decoder: Decoder,
    doubts: FxHashSet<Str>,
}

impl Feed {
    async fn send_page(&mut self, page: Page) -> Result<(), CallError> {
        for object in page {
            // The same thread must send the request for the next page, and take in its answer.
            tokio::task::yield_now().await;
            let object = object?;
            let input = self.decode(&object)?.input;
            self.send_brake(&object).await;
            self.send(input).await;
        }
        Ok(())
    }

    async fn send_brake(&self, object: &RawValue) {
        if self.home.is_some()
            && let Ok(Namespace { metadata, .. }) = parse(object.get())
            && metadata.name == self.home
        {
            self.send(Input::Brake(Box::new(brake(&metadata.annotations.unwrap_or_default())))).await;
        }
    }

    fn decode(&mut self, object: &RawValue) -> Result<Decoded, CallError> {
        let decoded = self.decoder.decode(object.get()).map_err(CallError::unreadable)?;
        if let Some(doubt) = decoded.doubt.as_ref().filter(|_| self.doubts.len() < MAX_DOUBTS_LOGGED) {
            let doubt = scrub(&doubt.to_string());
            if self.doubts.insert(doubt.clone()) {
                tracing::warn!("Cannot read all of {doubt}; the nodes that it concerns will stay");
            }
        }
        Ok(decoded)
    }

    /// With no receiver left the process is stopping, and `run` ends at its next step.
    async fn send(&self, input: Input) {
        self.inputs.send(input).await.ok();
    }
}
