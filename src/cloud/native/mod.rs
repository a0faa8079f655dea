//! The rules that every native provider follows, whatever its vendor.
//!
//! - A write follows a fresh read. A size is written only if the target is still the one that the decision saw, since
//!   an old target may be a shrink by now, and never below the members, since the cloud would pick the victims.
//! - Only members that are not already leaving are removed, and no size is written after a removal.
//! - A write that was turned away for the moment starts again from the read. One that went unanswered is left to the
//!   engine, which settles it by looking.

mod operations;
mod roster;
mod service;
#[cfg(test)]
mod tests;

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use async_trait::async_trait;
use chrono::{TimeDelta, Utc};
pub use roster::Roster;
pub use service::*;
use tokio::time::{Instant, sleep, timeout};

use self::operations::{LastWrite, POLL_DEADLINE};
use super::{
    Cloud, Description, Finding,
    rest::{CallError, Ending, fault},
    setup::Setup,
};
use crate::{engine::Input, model::*, report::printable};

/// Nothing is sent later than this after its intent, so that a delete lands while its node's seal still holds.
const PATIENCE: Duration = Duration::from_secs(30);
/// A target that is not the expected one may be a stale read. After this long it is believed.
const STALE_PATIENCE: Duration = Duration::from_secs(4);
/// A removal that fails this soon is told to the engine. A later failure shows as an instance that stays.
const REMOVAL_WATCH: Duration = Duration::from_secs(3);
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);
/// How far the cloud's clock may be behind ours.
const CLOCK_SKEW: TimeDelta = TimeDelta::seconds(2);
/// An older failure says nothing about an instance that is missing now, such as one that the cloud is replacing.
const FAILURE_LIFE: TimeDelta = TimeDelta::minutes(15);
/// Begins the id that stands in for an instance which the cloud failed to make, and so never named.
const UNFILLED: &str = "unfilled://";

pub struct Native<S> {
    service: S,
    roster: Arc<Roster>,
    /// Shadow mode may look at a group that another autoscaler runs.
    only_watches: bool,
    writes: Mutex<BTreeMap<Str, LastWrite>>,
    warnings: Mutex<Vec<String>>,
}

/// A reading, with what is known of a growth that failed.
struct Sight<P> {
    reading: Reading<P>,
    /// It counts that growth, even if the cloud has taken it back, until the engine gives it up.
    target: u32,
    failure: Option<Fault>,
}

impl<S: Service> Native<S> {
    pub fn over(service: S, setup: &Setup) -> Arc<dyn Cloud> {
        let (roster, only_watches) = (setup.roster.clone(), setup.config.cluster.read_only);
        Arc::new(Self { service, roster, only_watches, writes: Mutex::default(), warnings: Mutex::default() })
    }

    fn writes(&self) -> MutexGuard<'_, BTreeMap<Str, LastWrite>> {
        self.writes.lock().expect("no holder of the lock panics")
    }

    async fn look(&self, group: &str) -> Result<Sight<S::Pool>, Fault> {
        let mut last = self.writes().get(group).cloned();
        if let Some(last) = &mut last {
            if let Some(fault) = last.poll(&self.service).await {
                tracing::warn!("The cloud accepted a write to group {}, and then failed it: {fault}", printable(group));
            }
            self.update(group, last);
        }
        let reading = self.service.read(group).await?;
        if let Some(fault) = reading.barred.as_ref().filter(|_| !self.only_watches) {
            return Err(fault.clone());
        }
        // What an earlier write asked for says nothing about a reading that may show a later one.
        last.take_if(|last| self.writes().get(group).is_some_and(|latest| latest.sent != last.sent));
        let (mut target, members, mut failure) = (reading.target, reading.member_count(), None);
        if let Some(last @ LastWrite { grown_to: Some(_), failure: Some(_), .. }) = &mut last {
            match last.grown_to.filter(|asked| *asked > members) {
                Some(asked) => (target, failure) = (target.max(asked), last.failure.clone()),
                // Instances tell of it themselves.
                None => self.update(group, &LastWrite { failure: None, ..last.clone() }),
            }
        }
        if failure.is_none() && target > members {
            let grown_at = self.writes().get(group).and_then(|last| last.grown_at);
            let since = grown_at.into_iter().fold(Utc::now() - FAILURE_LIFE, Ord::max);
            let is_current = |it: &LaunchFailure| it.began.is_none_or(|began| began + CLOCK_SKEW >= since);
            let found = timeout(POLL_DEADLINE, self.service.launch_failure(&reading)).await;
            failure = found.ok().and_then(Result::ok).flatten().filter(is_current).map(|it| it.fault);
        }
        Ok(Sight { reading, target, failure })
    }

    /// Unless a later write has replaced it.
    fn update(&self, group: &str, write: &LastWrite) {
        if let Some(known) = self.writes().get_mut(group).filter(|known| known.sent == write.sent) {
            known.clone_from(write);
        }
    }

    fn remember(&self, group: &Str, write: LastWrite) {
        let mut writes = self.writes();
        let grown_at = write.grown_at.or(writes.get(group).and_then(|last| last.grown_at));
        writes.insert(group.clone(), LastWrite { grown_at, ..write });
    }

    async fn look_before_writing(&self, group: &str, patience: &Patience) -> Result<Sight<S::Pool>, CallError> {
        let sight = self.look(group).await.map_err(CallError::unsent)?;
        match &sight.reading.busy {
            _ if patience.began.elapsed() > PATIENCE => {
                Err(CallError::unsent(fault("Late", "it took too long to send")))
            }
            Some(state) => Err(CallError::deferred(fault("Busy", format!("the group is {state}")), Duration::ZERO)),
            None => Ok(sight),
        }
    }

    async fn resize(&self, token: Uid, resize: &Resize, patience: &mut Patience) -> Result<(), CallError> {
        loop {
            match self.try_resize(token, resize, patience).await {
                Ok(()) => return Ok(()),
                Err(error) => patience.wait_out(error).await?,
            }
        }
    }

    async fn try_resize(&self, token: Uid, resize: &Resize, patience: &Patience) -> Result<(), CallError> {
        let &Resize { ref group, from, to } = resize;
        let Sight { reading, target, .. } = self.look_before_writing(group, patience).await?;
        if target != from {
            let moved = fault("SizeChanged", format!("not sent, because the target is {target} and no longer {from}"));
            let may_be_stale = patience.began.elapsed() < STALE_PATIENCE;
            return Err(if may_be_stale {
                CallError::deferred(moved, Duration::ZERO)
            } else {
                CallError::unsent(moved)
            });
        }
        let (grows, members, began) = (to > from, reading.member_count(), Utc::now());
        if !grows && to < members {
            let cause = format!("not sent, because a target of {to} would delete some of {members} instances");
            return Err(fault("BareShrink", cause).into());
        }
        let is_needed = grows || to < reading.target;
        let operations = if is_needed { self.service.resize(token, &reading, to).await? } else { Vec::new() };
        let (grown_to, grown_at) = grows.then_some((to, began)).unzip();
        self.remember(group, LastWrite { grown_to, grown_at, ..LastWrite::new(operations) });
        Ok(())
    }

    /// Makes one call, and takes from `left` the members that need no other.
    async fn try_remove(&self, token: Uid, group: &str, left: &mut Vec<&Member>, patience: &Patience) -> Sent {
        let reading = self.look_before_writing(group, patience).await?.reading;
        let staying: BTreeMap<_, _> = reading.members().map(|instance| (&instance.id, instance)).collect();
        left.retain(|member| staying.contains_key(&member.instance));
        let leaver = |member: &&Member| Leaver { instance: staying[&member.instance], has_node: member.node.is_some() };
        let leavers: Vec<_> = left.iter().take(S::REMOVALS_PER_CALL).map(leaver).collect();
        let Some(first) = leavers.first() else { return Ok(Vec::new()) };
        let token = Uid::derive(&[token.as_bytes(), first.instance.id.as_bytes()]);
        let operations = self.service.remove(token, &reading, &leavers).await?;
        left.drain(..leavers.len());
        Ok(operations)
    }

    async fn give_back(&self, token: Uid, resize: &Resize, members: &[Member]) -> Result<(), CallError> {
        let (unfilled, mut left): (Vec<_>, Vec<_>) = members.iter().partition(|it| it.instance.starts_with(UNFILLED));
        let (mut patience, mut operations, mut has_begun) = (Patience::new(), Vec::new(), !unfilled.is_empty());
        if has_begun {
            let to = resize.from.saturating_sub(unfilled.len() as u32);
            self.resize(token, &Resize { to, ..resize.clone() }, &mut patience).await?;
        }
        // Or the members that go would seem to be missing from the last growth.
        self.remember(&resize.group, LastWrite::new(Vec::new()));
        while !left.is_empty() {
            match self.try_remove(token, &resize.group, &mut left, &patience).await {
                Ok(accepted) => {
                    operations.extend(accepted);
                    (has_begun, patience.pause) = (true, FIRST_PAUSE);
                }
                Err(error) => {
                    patience.wait_out(error).await.map_err(|it| if has_begun { it.half_way() } else { it })?
                }
            }
        }
        let mut write = LastWrite::new(operations);
        let failure = write.watch(&self.service, REMOVAL_WATCH).await;
        self.remember(&resize.group, write);
        failure.map_or(Ok(()), |fault| Err(CallError::from(fault).half_way()))
    }
}

struct Patience {
    began: Instant,
    pause: Duration,
}

impl Patience {
    fn new() -> Self {
        Self { began: Instant::now(), pause: FIRST_PAUSE }
    }

    /// Gives the error back unless another try is both safe and in time.
    async fn wait_out(&mut self, error: CallError) -> Result<(), CallError> {
        match error.ending {
            Ending::Deferred(wait) if self.began.elapsed() + wait.max(self.pause) < PATIENCE => {
                sleep(wait.max(self.pause)).await;
                self.pause = (self.pause * 3 / 2).min(LONGEST_PAUSE);
                Ok(())
            }
            _ => Err(error),
        }
    }
}

#[async_trait]
impl<S: Service> Cloud for Native<S> {
    async fn catalog(&self) -> Result<Catalog, Fault> {
        let Listing { groups, mut names, warnings } = self.service.list().await?;
        let mut said = self.warnings.lock().expect("no holder of the lock panics");
        warnings.iter().filter(|it| !said.contains(it)).for_each(|it| tracing::warn!("{}", printable(it)));
        *said = warnings;
        names.retain(|id, name| groups.contains_key(id) && !name.is_empty());
        self.writes().retain(|id, _| groups.contains_key(id));
        Ok(Catalog { groups, names, gpu_label: S::GPU_LABEL.map(Str::from), pod_prices: None })
    }

    async fn read(&self, group: &str) -> Result<GroupSize, Fault> {
        let Sight { reading, target, failure } = self.look(group).await?;
        let missing = target.saturating_sub(reading.member_count()).min(u16::MAX.into());
        let mut instances: BTreeMap<_, _> = reading.instances.into_iter().map(|it| (it.id, it.state)).collect();
        if let Some(fault) = failure {
            // The count is part of each id, so that none outlives the removal of another under its name.
            let id = |n| format!("{UNFILLED}{group}/{n}-of-{missing}").into();
            instances.extend((1..=missing).map(|n| (id(n), InstanceState::Failed(Box::new(fault.clone())))));
        }
        Ok(GroupSize { target, instances, parked: reading.parked.into_iter().map(|it| it.id).collect() })
    }

    async fn describe(&self, group: &str, _: GroupOptions, _: Option<&Node>) -> Description {
        match self.service.describe(group).await {
            Ok(Traits { template, overrides }) => Description { template, overrides, price: Ok(None) },
            Err(fault) => Description { template: Err(fault.clone()), overrides: Err(fault), price: Ok(None) },
        }
    }

    async fn grow(&self, token: Uid, resize: &Resize) -> Outcome {
        self.resize(token, resize, &mut Patience::new()).await.map_or_else(Outcome::from, |()| Outcome::Done)
    }

    async fn cancel(&self, token: Uid, resize: &Resize) -> Outcome {
        self.resize(token, resize, &mut Patience::new()).await.map_or_else(Outcome::from, |()| Outcome::Done)
    }

    async fn delete(&self, token: Uid, resize: &Resize, members: &[Member]) -> Outcome {
        self.give_back(token, resize, members).await.map_or_else(Outcome::from, |()| Outcome::Done)
    }

    fn advice(&self) -> String {
        format!("check the credentials, their rights and the network, as docs/providers/{}.md says", S::PAGE)
    }

    fn see(&self, news: &mut Input) {
        let respell = |id: &mut Str| *id = S::instance_id(id);
        match news {
            Input::Object(_, Object::Node(node)) => respell(&mut node.provider_id),
            Input::Inspection(_, Ok(seen)) => seen.node.iter_mut().for_each(|node| respell(&mut node.provider_id)),
            Input::Nodes(Ok(nodes)) => nodes.iter_mut().for_each(|node| respell(&mut node.provider_id)),
            _ => {}
        }
        self.roster.see(news);
    }

    async fn examine(&self, catalog: &Catalog) -> Vec<Finding> {
        let mut findings = self.service.examine(catalog).await;
        let warnings = self.warnings.lock().expect("no holder of the lock panics");
        findings.extend(warnings.iter().cloned().map(Finding::Warning));
        findings
    }
}
