//! Gets the pods off one node, in order, through the Eviction API.

use std::cmp::Reverse;

use super::{SeenPod, recorder::Recorder};
use crate::{
    model::*,
    plan::{Clock, DrainRules, Fate},
    state::{SETTLING_TIME, World},
};

/// A refused eviction is tried again after this, doubling up to `LONGEST_RETRY`.
const FIRST_RETRY: Span = Span::seconds(1);
const LONGEST_RETRY: Span = Span::seconds(10);

/// In the order in which they leave.
#[derive(Default)]
pub(super) struct Evictions(Vec<Evictee>);

struct Evictee {
    pod: PodRef,
    grace: Span,
    /// Pods of a band are evicted together, once those of every lower one are gone.
    band: i64,
    /// Within a band the larger are asked first, so that the scheduler has not given their room to smaller ones.
    bulk: Reverse<(i64, i64, i64)>,
    /// A DaemonSet's pod gets one try, and never fails the drain.
    is_daemon: bool,
    /// The wall clock says that it is stuck terminating. That clock may be wrong, so it is still given its grace.
    is_overdue: bool,
    status: Status,
    first_try: Option<Time>,
    retry_delay: Span,
}

#[derive(Clone, Copy, PartialEq)]
enum Status {
    Due(Time),
    Sent(Uid),
    Granted(Time),
    Done,
    /// It is still there, and has had its time.
    Outwaited,
}

impl Evictions {
    /// Fails if the node holds a pod that the decision did not reckon with.
    pub fn plan(world: &World, now: Time, removal: &Removal, pods: &[SeenPod]) -> Result<Self, Abandonment> {
        let (policy, mut rules) = (&world.policy.drain, DrainRules::new(world));
        let evicts_daemons =
            if removal.moves.is_empty() { policy.evict_daemons_of_empty } else { policy.evict_daemons_of_occupied };
        let mut evictees = Vec::new();
        for seen @ SeenPod { pod, template } in pods {
            let terms = &template.eviction;
            let fate = rules.fate(&mut Clock::at(now), pod, template);
            let is_overdue = !fate.needs_draining() && may_be_at_work(removal, seen);
            let is_daemon = match fate {
                _ if is_overdue => false,
                Fate::Daemon
                    if terms.evict_daemon.unwrap_or(evicts_daemons) && terms.safe_to_evict != Some(SafeToEvict::No) =>
                {
                    true
                }
                Fate::Daemon | Fate::Ignored => continue,
                Fate::Leaves { needs_room, .. }
                    if !needs_room || removal.moves.iter().any(|it| it.pod.uid == pod.uid) =>
                {
                    false
                }
                Fate::Leaves { .. } => return Err(Abandonment::PodArrived { pod: seen.name() }),
                Fate::Blocks(by) => return Err(Abandonment::Blocked { pod: seen.name(), by }),
            };
            let bands = &policy.priority_bands;
            let band = bands.range(..=template.priority.unwrap_or(0)).next_back().or(bands.first_key_value());
            // Without bands, daemons go last, since the other pods may need them until they have ended.
            let (band, cap) =
                band.map_or((i64::from(is_daemon), policy.max_grace), |(band, cap)| ((*band).into(), *cap));
            evictees.push(Evictee {
                pod: seen.name(),
                grace: if cap > Span::ZERO { terms.grace.min(cap) } else { terms.grace },
                band,
                bulk: Reverse(template.requests.bulk()),
                is_daemon,
                is_overdue,
                status: if pod.status.deleted.is_some() { Status::Granted(now) } else { Status::Due(now) },
                first_try: None,
                retry_delay: FIRST_RETRY,
            });
        }
        evictees.sort_by(|a, b| (a.band, a.bulk, &a.pod).cmp(&(b.band, b.bulk, &b.pod)));
        Ok(Self(evictees))
    }

    /// Returns whether all are gone.
    pub fn drive(&mut self, log: &mut Recorder, clock: &mut Clock, drain: &Drain) -> Result<bool, Abandonment> {
        let (mut open_band, mut unanswered) = (None, None);
        for evictee in &mut self.0 {
            if open_band.is_some_and(|band| band < evictee.band) || unanswered.is_some_and(|bulk| bulk < evictee.bulk) {
                break;
            }
            evictee.drive(log, clock, drain)?;
            if matches!(evictee.status, Status::Sent(_)) && evictee.retry_delay == FIRST_RETRY {
                unanswered = Some(evictee.bulk);
            }
            if !matches!(evictee.status, Status::Done | Status::Outwaited) {
                open_band = Some(evictee.band);
            }
        }
        Ok(open_band.is_none())
    }

    /// Whether the node may go with this pod on it, which the drain rules take to need no draining.
    pub fn may_leave_behind(&self, removal: &Removal, seen: &SeenPod) -> bool {
        let is_outwaited = |it: &Evictee| it.pod.uid == seen.pod.uid && it.status == Status::Outwaited;
        !may_be_at_work(removal, seen) || self.0.iter().any(is_outwaited)
    }

    pub fn finished(&mut self, now: Time, action: Uid, outcome: &Outcome) {
        let Some(evictee) = self.0.iter_mut().find(|evictee| evictee.status == Status::Sent(action)) else { return };
        evictee.status = match outcome {
            Outcome::Done => Status::Granted(now),
            _ if evictee.is_daemon => Status::Done,
            _ => Status::Due(now + evictee.retry_delay),
        };
        evictee.retry_delay = (evictee.retry_delay * 2).min(LONGEST_RETRY);
    }
}

fn may_be_at_work(removal: &Removal, SeenPod { pod, template }: &SeenPod) -> bool {
    template.role == Role::Ordinary && !pod.status.finished() && removal.kind != RemovalKind::Unready
}

impl Evictee {
    fn drive(&mut self, log: &mut Recorder, clock: &mut Clock, drain: &Drain) -> Result<(), Abandonment> {
        let world = &log.state.world;
        let Some(pod) = world.pods.get(&self.pod.uid).filter(|pod| !pod.status.finished()) else {
            self.status = Status::Done;
            return Ok(());
        };
        let stayed = || Abandonment::PodStayed { pod: self.pod.clone() };
        match self.status {
            Status::Due(_) if pod.status.deleted.is_some() => {
                self.status = Status::Granted(log.now);
                return self.drive(log, clock, drain);
            }
            Status::Due(time) if !clock.is_before(time) => {
                if log.now > *self.first_try.get_or_insert(log.now) + world.policy.drain.max_eviction_time {
                    return Err(stayed());
                }
                match DrainRules::new(world).fate(clock, pod, world.template(pod)) {
                    Fate::Blocks(by) => return Err(Abandonment::Blocked { pod: self.pod.clone(), by }),
                    // The watch will tell when the budget recovers. It may not apply, so the server is still asked now and then.
                    Fate::Leaves { budget: Some((_, Budget { allowed: 0, .. })), .. }
                        if pod.status.ready && clock.is_before(time + LONGEST_RETRY) =>
                    {
                        return Ok(());
                    }
                    _ => {}
                }
                let evict =
                    Action::Evict { node: drain.removal.node.clone(), pod: self.pod.clone(), grace: self.grace };
                self.status = Status::Sent(log.intend(Some(drain.decision), evict));
            }
            Status::Granted(_) if self.is_daemon && world.policy.drain.priority_bands.is_empty() => {
                self.status = Status::Done
            }
            Status::Granted(time) => {
                let stuck_at = DrainRules::stuck_at(world, pod).unwrap_or(time + self.grace + SETTLING_TIME);
                if clock.is_before(stuck_at.max(time + self.grace)) {
                    return Ok(());
                }
                // A dead kubelet never reports that a pod has ended.
                if !self.is_daemon && !self.is_overdue && drain.removal.kind != RemovalKind::Unready {
                    return Err(stayed());
                }
                self.status = Status::Outwaited;
            }
            Status::Due(_) | Status::Sent(_) | Status::Done | Status::Outwaited => {}
        }
        Ok(())
    }
}
