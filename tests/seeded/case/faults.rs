//! Random faults. They come in incidents: a snag for some call, and other troubles at the moment of that call.

use tidelog::{
    model::*,
    sim::{Call, Change, GroupFault, GroupSpec, NodeEdit, Setup, Snag, WatchTurn},
};

use super::{Deed, Dice, NodeDeed, Step, workloads::plain_pod};

/// A write is given 30 s to show in a read. It is at most this late, and a read at most this stale.
const LONGEST_LAG: u32 = 14;
const LAUNCH_FAULTS: [GroupFault; 3] = [GroupFault::StockOut, GroupFault::NeverJoins, GroupFault::NeverLaunches];

pub(super) fn generate(dice: &mut Dice, setup: &Setup) -> Vec<Step> {
    use Call::*;
    let mut steps = Vec::new();
    for _ in 0..dice.between(0, 14) {
        // Early, so that the call is likely still to come.
        let at = dice.moment().min(dice.moment());
        let call =
            dice.pick(&[Grow, Grow, Grow, Delete, Delete, Delete, Mark, Close, Close, Seal, Seal, Open, Evict, Evict]);
        if dice.percent(50) {
            steps.push(Step::at(at, snag(dice, call)));
        }
        let cue = dice.percent(65).then_some(call);
        for _ in 0..dice.pick(&[0, 1, 1, 2, 2, 3]) {
            steps.push(Step { at, cue, deed: trouble(dice, setup) });
        }
    }
    if dice.percent(30) {
        steps.push(Step { at: dice.moment().min(dice.moment()), cue: Some(Grow), deed: drought(dice, setup) });
    }
    if dice.percent(25) {
        // A pod lands on a node that is all but gone, perhaps unseen.
        let (at, cue) = (dice.moment().min(dice.moment()), Some(dice.pick(&[Close, Evict, Seal, Seal])));
        if dice.percent(60) {
            let turn = |turn| Change::Watch(Source::Pods, turn);
            let hang = vec![(Span::ZERO, turn(WatchTurn::Hang)), (lasting(dice), turn(WatchTurn::Resume))];
            steps.push(Step { at, cue, deed: Deed::Changes(hang) });
        }
        steps.push(Step { at, cue, deed: Deed::ToNode(Span::ZERO, 0, squat(dice)) });
    }
    if dice.percent(10) {
        let mut policy = Box::new(setup.policy.clone());
        (policy.groups.unneeded_time, policy.scale_down.max_soft_taints) = (dice.seconds(5, 60), dice.pick(&[0, 10]));
        steps.push(Step::at(dice.moment(), Change::Policy(policy)));
    }
    steps
}

/// No group supplies a node, for long enough that what was asked for is given back.
fn drought(dice: &mut Dice, setup: &Setup) -> Deed {
    let (mut changes, lasts) = (Vec::new(), dice.seconds(80, 200));
    for (GroupSpec { name, .. }, _) in &setup.groups {
        changes.push((Span::ZERO, Change::FailGroup(name.clone(), dice.pick(&LAUNCH_FAULTS))));
        changes.push((lasts, Change::RecoverGroup(name.clone())));
    }
    for call in [Call::ListNodes, Call::Cancel] {
        changes.extend(dice.percent(40).then(|| (Span::ZERO, snag(dice, call))));
    }
    Deed::Changes(changes)
}

fn snag(dice: &mut Dice, call: Call) -> Change {
    let lag = dice.seconds(1, LONGEST_LAG);
    // A call to the cloud has a deadline of 5 s.
    let slow = Snag::Slow(if call.is_to_cloud() { dice.seconds(2, 5) } else { lag });
    let (late, crashes) = (Snag::Late(lag), [Snag::CrashBeforeAppend, Snag::CrashAfterAppend]);
    let snag = match call == Call::Append || dice.percent(20) {
        true => dice.pick(&crashes),
        false => dice.pick(&[Snag::Refused, Snag::Unreachable, Snag::Lost, Snag::LostReply, late, late, slow]),
    };
    Change::Snag(call, snag, if snag.is_crash() { 1 } else { dice.pick(&[1, 1, 2, 6]) })
}

fn trouble(dice: &mut Dice, setup: &Setup) -> Deed {
    use Call::*;
    let (delay, lasts) = (dice.pick(&[Span::ZERO, Span::ZERO, Span::millis(50), Span::seconds(3)]), lasting(dice));
    let group = &setup.groups[dice.between(0, setup.groups.len() as u32 - 1) as usize].0;
    let for_a_while = |start, end| vec![(Span::ZERO, start), (lasts, end)];
    let changes = match dice.between(0, 21) {
        0..=3 => new_leader(dice),
        4..=6 => {
            use Source::*;
            let source = dice.pick(&[Pods, Pods, Pods, Nodes, Nodes, Nodes, Budgets, ReplicaSets, Claims, Volumes]);
            let start = dice.pick(&[WatchTurn::Hang, WatchTurn::Hang, WatchTurn::Break]);
            let end = dice.pick(&[WatchTurn::Resume, WatchTurn::Relist]);
            for_a_while(Change::Watch(source, start), Change::Watch(source, end))
        }
        7 | 8 => for_a_while(Change::FillDisk(dice.pick(&[20, usize::MAX])), Change::FreeDisk),
        9 | 10 => {
            let skew = dice.seconds_of(&[-150, -40, -3, 3, 40, 150]);
            for_a_while(Change::Skew(skew), Change::Skew(Span::ZERO))
        }
        11 | 12 => vec![(Span::ZERO, Change::Snag(ReadGroup, Snag::Stale(dice.seconds(1, LONGEST_LAG)), 30))],
        13 | 14 => {
            let call = dice.pick(&[Append, Append, ReadCatalog, ReadGroup, DescribeGroup, Inspect, Inspect]);
            vec![(Span::ZERO, snag(dice, call))]
        }
        15..=17 => group_trouble(dice, group, lasts),
        _ => return Deed::ToNode(delay, dice.between(0, 20) as usize, node_trouble(dice, lasts)),
    };
    Deed::Changes(changes.into_iter().map(|(after, change)| (delay + after, change)).collect())
}

fn lasting(dice: &mut Dice) -> Span {
    let most = dice.pick(&[10, 60, 150]);
    dice.seconds(1, most)
}

/// It shares the last one's log, or has an old one or none. The last one's calls go on.
fn new_leader(dice: &mut Dice) -> Vec<(Span, Change)> {
    let mut changes = vec![(Span::ZERO, dice.pick(&[Change::Kill, Change::Kill, Change::Stop]))];
    let old = dice.seconds(1, 120);
    changes.extend(dice.pick(&[None, Some(old), Some(Span::hours(24))]).map(|by| (Span::ZERO, Change::RewindLog(by))));
    changes.push((dice.pause(), Change::Start));
    changes
}

fn group_trouble(dice: &mut Dice, group: &GroupSpec, lasts: Span) -> Vec<(Span, Change)> {
    use GroupFault::*;
    let (name, now) = (group.name.clone(), Span::ZERO);
    let fail =
        |fault, lasts| vec![(now, Change::FailGroup(name.clone(), fault)), (lasts, Change::RecoverGroup(name.clone()))];
    match dice.between(0, 9) {
        0 => vec![(now, Change::Reclaim(name, 1))],
        1 => vec![(now, Change::Resize(name, dice.between(group.bounds.min, group.bounds.max)))],
        2 => {
            // About as long as an instance is waited for.
            let slow = GroupSpec { boot: dice.seconds(85, 135), ..group.clone() };
            vec![(now, Change::Group(Box::new(slow))), (lasts, Change::Group(Box::new(group.clone())))]
        }
        3..=5 => fail(dice.pick(&LAUNCH_FAULTS), lasts + Span::minutes(2)),
        _ => fail(dice.pick(&[RefusedCalls, LostReplies, LostCalls, Unreadable, Unreadable]), lasts),
    }
}

fn node_trouble(dice: &mut Dice, lasts: Span) -> NodeDeed {
    let switch = |dice: &mut Dice, edit: fn(bool) -> NodeEdit, on: bool| {
        NodeDeed::Edit(edit(on), dice.percent(60).then(|| (lasts, edit(!on))))
    };
    match dice.between(0, 9) {
        0 => switch(dice, NodeEdit::Cordon, true),
        1 => switch(dice, NodeEdit::DisableScaleDown, true),
        2 => switch(dice, NodeEdit::DelayDeletion, true),
        3 | 4 => switch(dice, NodeEdit::Reachable, false),
        5 => NodeDeed::Delete,
        _ => squat(dice),
    }
}

fn squat(dice: &mut Dice) -> NodeDeed {
    let mut pod = plain_pod("squatter", 100);
    pod.eviction.safe_to_evict = dice.pick(&[None, Some(SafeToEvict::Yes), Some(SafeToEvict::No)]);
    NodeDeed::Squat(Box::new(pod.into()))
}
