//! Judges each write to the cloud by the limits, and each purchase by the need for it.

use std::collections::BTreeMap;

use tidelog::model::*;
use tidelog::sim::{Fact, GroupSpec};

use super::{
    Findings, Property,
    fitting::{fits_bare, fits_beside_daemons},
    thrift,
    truth::{Launch, TruePod, Truth},
};

/// After this long, pods no longer wait for a group that cannot be read. It counts from the call, not the launch.
const PATIENCE: Span = Span::seconds(15);

pub fn judge(truth: &Truth, fact: &Fact, findings: &mut Findings) {
    match fact {
        Fact::Sent(Intent { action: Action::Grow(resize), .. }) => {
            let group = truth.group(&resize.group);
            if resize.to > group.bounds.max {
                findings.add(truth, Property::LimitsHold, format!("{resize:?} is above the group's maximum"));
            }
            if !is_needed(truth, group, resize) {
                findings.add(truth, Property::BoughtOnce, format!("{resize:?} leaves more nodes coming than pods"));
            }
        }
        Fact::Landed { action, id, groups } => {
            let Some(resize) = action.resize() else { return };
            let is_known = |group: &Str| !truth.is_surprise(group, truth.reads_before(*id));
            let (group, before) = (truth.group(&resize.group), groups[&resize.group].target);
            let change = i64::from(resize.to) - i64::from(resize.from);
            if is_known(&group.name) && change > 0 && before > resize.from {
                findings.add(truth, Property::BoughtOnce, format!("{resize:?} came on top of a target of {before}"));
            }
            if is_known(&group.name) && change < 0 && i64::from(before) + change < group.bounds.min.into() {
                findings.add(truth, Property::LimitsHold, format!("{resize:?} of {before} is below the minimum"));
            }
            let takes_nodes = matches!(action, Action::Delete { members, .. } if members[0].node.is_some());
            if let Some(limit) = broken_limit(truth, groups, group, change)
                && (change > 0 || takes_nodes)
                && groups.keys().all(is_known)
            {
                findings.add(truth, Property::LimitsHold, format!("{resize:?} breaks the limit on {limit}"));
            }
        }
        _ => {}
    }
}

/// The cluster's maximum that a rise of the group's target would break, or the minimum that a fall would.
pub fn broken_limit(
    truth: &Truth,
    sizes: &BTreeMap<Str, GroupSize>,
    group: &GroupSpec,
    change: i64,
) -> Option<&'static str> {
    let limits = &truth.setup.policy.limits;
    // Of a group that is not managed, only the nodes can be seen.
    let size = |it: &GroupSpec| if it.managed { sizes[&it.name].target } else { truth.count_nodes(&it.name) };
    let breaks = |range: Range, each: fn(&Resources) -> i64| {
        let held = truth.groups().map(|it| each(&it.machine.capacity) * i64::from(size(it)));
        let total = held.sum::<i64>() + change * each(&group.machine.capacity);
        if change > 0 { total > range.max } else { total < range.min }
    };
    let checks = [
        ("nodes", breaks(Range { min: 0, max: limits.max_nodes.map_or(i64::MAX, i64::from) }, |_| 1)),
        ("cores", breaks(limits.cores, |machine| machine.cpu / 1000)),
        ("memory", breaks(limits.memory_gib, |machine| machine.memory >> 30)),
    ];
    checks.into_iter().find(|(_, is_broken)| *is_broken).map(|(name, _)| name)
}

/// A node is bought for some pod only once each coming node that would do for that pod has a pod of its own.
fn is_needed(truth: &Truth, group: &GroupSpec, resize: &Resize) -> bool {
    let as_of = truth.pod_watch_stopped.unwrap_or(truth.now);
    let lately = truth.served.iter().filter(|(until, _)| *until >= as_of).map(|(_, pod)| pod);
    let waiting: Vec<_> =
        truth.pods.values().chain(lately).filter(|pod| pod.is_waiting() && !truth.is_expendable(pod)).collect();
    let has_need = |pod: &&TruePod| {
        let template = &*pod.template;
        let is_simple = template.affinity.is_empty() && template.anti_affinity.is_empty() && template.spread.is_empty();
        let would_do = |other: &&GroupSpec| {
            other.name == group.name
                || (is_simple && pod.pod.claims.is_empty() && fits_beside_daemons(truth, template, other))
        };
        let groups: Vec<_> = truth.groups().filter(would_do).collect();
        let coming = truth.launches.iter().filter(|it| groups.iter().any(|group| group.name == it.group));
        let takers = waiting.iter().filter(|it| groups.iter().any(|group| fits_bare(&it.template, group)));
        let bought = if group.details.overrides.zero_or_max == Some(true) { 1 } else { resize.to - resize.from };
        fits_bare(template, group)
            && coming.filter(|it| is_coming(truth, it)).count() + bought as usize <= takers.count()
    };
    let minimum = if truth.setup.policy.scale_up.enforce_min_size { group.bounds.min } else { 0 };
    let unasked = thrift::spare_nodes(truth, group) + thrift::successors(truth, group);
    let coming = truth.launches.iter().filter(|it| it.group == group.name && is_coming(truth, it)).count();
    let is_thrift = unasked > 0 && coming + (resize.to - resize.from) as usize <= unasked + waiting.len();
    resize.to <= minimum || is_thrift || waiting.iter().any(has_need)
}

/// It will be ready in the time allowed, and the autoscaler has no ground to think otherwise.
fn is_coming(truth: &Truth, Launch { group, time, ready }: &Launch) -> bool {
    let is_unread = truth.reads.get(group).is_none_or(|read| read <= time) && truth.now >= *time + PATIENCE;
    truth.now < *ready
        && *ready < *time + truth.setup.policy.groups.provision_time - PATIENCE
        && !is_unread
        && !truth.is_surprise(group, &truth.reads)
}
