//! What `tidelog verify` asks of a log's records, with caches cold and through checkpoints now and then.

use tidelog::{
    event::{Event, Record},
    plan::plan,
    sim::Random,
    state::State,
};

use crate::checker::{Breach, Property};

pub fn verify(records: &[Record]) -> Result<(), Breach> {
    let (mut state, mut random) = (State::default(), Random::new(records.len() as u64));
    for (at, record @ Record { time, event }) in records.iter().enumerate() {
        let breach = |detail: &str| Err(Breach { property: Property::Verifies, time: *time, detail: detail.into() });
        if *time < state.time {
            return breach("log time goes back");
        }
        if at == 0 && *event != Event::SegmentOpened {
            return breach("the first record does not open a segment");
        }
        if let Event::Decided(decision) = event {
            match random.below(12) {
                0 => state = restated(&state),
                1 | 2 => state.drop_caches(),
                _ => {}
            }
            if decision.policy != state.world.policy_digest {
                return breach("a decision names a policy that was not in force");
            }
            let derived = plan(&mut state, *time, decision.scope).plan;
            if derived != decision.plan {
                return breach(&format!("the log has {:?} where the planner gives {derived:?}", decision.plan));
            }
        }
        state.apply(record);
    }
    Ok(())
}

fn restated(state: &State) -> State {
    let mut copy = State::default();
    for event in [Event::SegmentOpened].into_iter().chain(state.checkpoint()).chain([Event::CheckpointEnded]) {
        copy.apply(&Record { time: state.time, event });
    }
    copy
}
