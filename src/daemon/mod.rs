//! Wires the engine to the store, the cluster and the cloud.
//!
//! The engine and the store have a thread each. All else is tasks on the caller's runtime:
//!
//! ```text
//! watches ─► driver ─► journal ─► scribe
//!              ▲ │        │ durable intents
//!              │ └ reads ►▼
//!              └─────── caller
//! ```

mod backlog;
mod caller;
mod clock;
mod driver;
mod gauges;
mod health;
mod journal;
mod keeper;
mod logging;
mod metrics;
mod monitor;
mod observer;
mod publisher;
mod reloader;
mod scribe;
mod volume;

use std::{io, pin::pin, sync::Arc, time::Duration};

use anyhow::bail;
use caller::Caller;
use clock::Clock;
use driver::{Driver, Message, Ports};
use health::Pulse;
use journal::Journal;
use metrics::Metrics;
use observer::observer;
use publisher::Publisher;
pub use reloader::read as read_policy;
use scribe::Scribe;
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::{mpsc, watch},
    task::JoinSet,
    time::timeout,
};
use tracing::{info, warn};

use crate::{
    cloud::{self, Cloud, GrpcExpander},
    cluster::{Cluster, Leadership},
    config::Config,
    engine::{Engine, Input},
    event::{Event, Record, Run},
    model::{Digest, Span, Uid},
    report::{self, Level},
    store::Location,
};

const ENGINE_THREAD: &str = "engine";
const STORE_THREAD: &str = "store";
/// How far the watches may run ahead of the engine.
const WATCH_QUEUE: usize = 1024;
const SCANS_PER_TIDYING: i64 = 6;
/// The three steps of a shutdown fit in Kubernetes' default grace period of 30 seconds.
const LAST_COMMIT: Duration = Duration::from_secs(15);
const LAST_STATUS: Duration = Duration::from_secs(3);
const RELEASE: Duration = Duration::from_secs(3);

pub struct Daemon<'a> {
    config: &'a Config,
    cloud: Arc<dyn Cloud>,
    expander: Option<Arc<GrpcExpander>>,
    location: Location,
    metrics: Arc<Metrics>,
    pulse: Arc<Pulse>,
}

impl<'a> Daemon<'a> {
    /// Finds what is wrong with the flags before anything is waited for, and starts to answer probes.
    pub async fn prepare(config: &'a Config) -> anyhow::Result<Self> {
        abort_when_the_loop_panics();
        let cloud::Opened { cloud, notes } = cloud::open(config).await?;
        config.require_expander_for(&config.policy)?;
        let authority = config.expander_authority.as_deref().filter(|_| !config.expander_url.is_empty());
        let expander = authority.map(|authority| GrpcExpander::open(&config.expander_url, authority).map(Arc::new));
        let (expander, location) = (expander.transpose().map_err(anyhow::Error::msg)?, Location::at(&config.store)?);
        let pulse = Arc::new(Pulse::new(config));
        let (metrics, registry) = Metrics::new(config, pulse.clone());
        monitor::serve(&config.address, registry, pulse.clone()).await?;
        logging::start(config);
        config.notes.iter().chain(&notes).for_each(|note| info!("{}", report::printable(note)));
        if location.file().is_some_and(volume::goes_with_the_pod) {
            metrics.log_ephemeral.set(1);
            let path = report::printable(&location.to_string());
            warn!(
                "The log {path} will not outlive this pod: for history, mount a volume there or give --store a Postgres URL"
            );
        }
        Ok(Self { config, cloud, expander, location, metrics, pulse })
    }

    /// Autoscales until a signal says to stop.
    pub async fn run(self) -> anyhow::Result<()> {
        let mut stop = pin!(stop_signal()?);
        let elect = async {
            let cluster = Cluster::connect(&self.config.cluster).await?;
            let leadership = cluster.lead(&self.config.election).await;
            anyhow::Ok((cluster, leadership))
        };
        let (cluster, leadership) = tokio::select! {
            elected = elect => elected?,
            () = &mut stop => return Ok(()),
        };
        let result = tokio::select! {
            result = self.lead(cluster, leadership.clone(), stop) => result,
            () = leadership.lost() => bail!("the Lease could not be renewed, so another replica may lead: check the API server, and restart"),
        };
        // An unreleased Lease only makes the next leader wait.
        timeout(RELEASE, leadership.release()).await.ok();
        result
    }

    /// Opening the store fences its last writer, so this waits for the Lease.
    async fn lead(
        &self,
        cluster: Cluster,
        leadership: Leadership,
        mut stop: impl Future + Unpin,
    ) -> anyhow::Result<()> {
        let Self { config, cloud, expander, location, metrics, pulse } = self;
        metrics.leader.set(1);
        let config = &(*config).clone().on_kubernetes(cluster.version());
        let (to_engine, messages) = mpsc::unbounded_channel();
        let caller =
            Arc::new(Caller::new(cluster.clone(), leadership.clone(), cloud.clone(), expander.clone(), to_engine));
        let shadow = config.cluster.read_only;
        let term = leadership.clone();
        let scribe = Scribe::start(config.store.clone(), cluster.uid(), shadow, move || term.may_act())?;
        let mut journal = Journal::new(scribe.clone(), location, caller.clone(), metrics.clone());
        let past = tokio::select! {
            past = journal.restore() => past?,
            _ = &mut stop => return Ok(()),
        };

        let reading = reloader::read(config).await;
        let policy = match &reading {
            Ok(policy) => policy.clone(),
            Err(cause) if past.state.world.policy_digest == Digest::default() => bail!("{cause}"),
            Err(cause) => {
                caller.tell(Message::Input(Input::PolicyRefused(Some(cause.clone()))));
                past.state.world.policy.clone()
            }
        };
        let mut chores = JoinSet::new();
        let period = (policy.scan_interval * SCANS_PER_TIDYING).clamp(Span::seconds(1), Span::minutes(1)).to_std();
        chores.spawn(keeper::keep(scribe.clone(), location.clone(), config.retention, period, metrics.clone()));
        if config.policy_file.is_some() {
            chores.spawn(reloader::follow(config.clone(), reading, caller.clone()));
        }

        let (news, watches) = mpsc::channel(WATCH_QUEUE);
        let _watches = cluster.watch(news);
        let (commits, to_journal) = mpsc::unbounded_channel();
        let (status, to_publisher) = watch::channel(None);
        let ports = Ports {
            messages,
            watches,
            commits,
            status,
            caller: caller.clone(),
            metrics: metrics.clone(),
            pulse: pulse.clone(),
        };
        let run = Run {
            id: Uid(uuid::Uuid::new_v4()),
            build: crate::BUILD.into(),
            cluster: cluster.uid(),
            kubernetes_version: cluster.version().clone(),
            watched_until: past.watched_until,
            shadow,
        };
        let events = (!shadow).then(|| cluster.events());
        let mut observer = observer(Level::of_verbosity(config.verbosity), events.clone(), metrics.clone());
        spawn_thread(ENGINE_THREAD, async move || {
            let clock = Clock::start(past.end);
            // The engine records its start before it can be observed.
            observer(&Record { time: clock.now(), event: Event::Started(Box::new(run.clone())) }, &past.state);
            let mut engine = Engine::new(past.state, clock.now(), run, policy);
            engine.observe(Box::new(observer));
            Driver::new(engine, clock, ports).run().await;
        })?;
        let publisher = events.filter(|_| config.cluster.write_status).map(|events| {
            let (metrics, head, as_text) = (metrics.clone(), journal.head(), config.status_as_text);
            tokio::spawn(
                Publisher { cluster, leadership, events, scribe, metrics, status: to_publisher, head, as_text }.run(),
            )
        });

        let mut journal = pin!(journal.run(to_journal));
        tokio::select! {
            ended = &mut journal => return ended.map_err(Into::into).and(Err(anyhow::anyhow!("the engine has failed: please report this"))),
            _ = stop => caller.tell(Message::Stop),
        }
        drop(chores);
        match timeout(LAST_COMMIT, journal).await {
            Ok(Ok(())) => {}
            Ok(Err(error)) => warn!("The last records are lost: {error}"),
            Err(_) => warn!("The last records may be lost: the log did not take them within {LAST_COMMIT:?}"),
        }
        if let Some(publisher) = publisher {
            timeout(LAST_STATUS, publisher).await.ok();
        }
        Ok(())
    }
}

/// Half a loop must not go on, and a restart loses nothing. A reader's panic only fails its request.
fn abort_when_the_loop_panics() {
    let (report, tasks) = (std::panic::take_hook(), std::thread::current().id());
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        let thread = std::thread::current();
        if thread.id() == tasks || matches!(thread.name(), Some(ENGINE_THREAD | STORE_THREAD)) {
            std::process::abort();
        }
    }));
}

/// Listens from this call on.
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut signals = [signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?, signal(SignalKind::quit())?];
    Ok(async move {
        futures::future::select_all(signals.iter_mut().map(|signal| Box::pin(signal.recv()))).await;
        info!("Stopping");
    })
}

/// Runs `work` on a new thread, with a runtime of its own.
fn spawn_thread(name: &str, work: impl AsyncFnOnce() + Send + 'static) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    std::thread::Builder::new().name(name.into()).spawn(move || runtime.block_on(work())).map(drop)
}
