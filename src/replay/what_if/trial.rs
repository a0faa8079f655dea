//! The second pass over a period: one simulator for each change, all driven by the same script.

use std::{
    ops::Range,
    sync::{Arc, Mutex, PoisonError},
};

use super::{
    Measures,
    demand::Demand,
    follower::Listener,
    meter::Meter,
    scenery::Scenery,
    script::{HINDSIGHT, Script},
    survey::Survey,
};
use crate::{
    audit::Progress,
    event::{Event, Record},
    model::*,
    replay::Change,
    sim::{self, CloudSpec, Setup, Simulator},
    state::{State, World},
};

/// How far the simulators go between two looks at the log, and at whether the job was cancelled.
const SLICE: Span = Span::minutes(10);

pub struct Trials<'a> {
    changes: &'a [Change],
    meter: &'a dyn Fn() -> Meter,
    survey: &'a Survey,
    progress: &'a Progress,
    script: Script,
    scenery: Scenery<'a>,
    demand: Demand,
    trials: Vec<Trial<'a>>,
}

struct Trial<'a> {
    change: &'a Change,
    simulator: Simulator<Box<dyn FnMut(Vec<Record>) + Send>>,
    meter: Arc<Mutex<Meter>>,
}

impl<'a> Trials<'a> {
    pub fn new(
        changes: &'a [Change],
        meter: &'a dyn Fn() -> Meter,
        survey: &'a Survey,
        progress: &'a Progress,
    ) -> Self {
        let (scenery, demand) = (Scenery::new(survey), Demand::new(survey.behaviour()));
        Self { changes, meter, survey, progress, script: Script::default(), scenery, demand, trials: Vec::new() }
    }

    pub fn finish(mut self, Range { end, .. }: Range<Time>) -> Vec<Measures> {
        while self.script.played < end && !self.progress.is_cancelled() {
            self.play(end.min(self.script.played + SLICE), end);
        }
        let close = |trial: Trial| std::mem::take(&mut *lock(&trial.meter)).close(end);
        self.trials.into_iter().map(close).collect()
    }

    /// The log has been read up to `known`.
    fn play(&mut self, until: Time, known: Time) {
        self.demand.expire(&mut self.script, known);
        let span = until - self.script.played;
        let steps = self.script.take_until(until);
        let share = self.trials.len().div_ceil(self.progress.threads());
        std::thread::scope(|scope| {
            for trials in self.trials.chunks_mut(share) {
                scope.spawn(|| trials.iter_mut().for_each(|trial| trial.play(&steps, until)));
            }
        });
        self.progress.advance(span.0.unsigned_abs() * self.trials.len() as u64);
    }
}

impl Listener for Trials<'_> {
    fn begin(&mut self, time: Time, State { world, .. }: &State) {
        self.script.played = time;
        self.scenery.begin(&mut self.script, time, world);
        let mut pods: Vec<_> = world.pods_in_order().collect();
        pods.sort_by_key(|pod| pod.created);
        pods.into_iter().for_each(|pod| self.demand.seat(&mut self.script, time, pod, world.template(pod)));
        let steps = self.script.take_until(time);
        let Catalog { gpu_label, pod_prices, .. } = world.catalog.clone();
        let cloud = CloudSpec { latency: self.survey.latency(), gpu_label, pod_prices };
        for change in self.changes {
            let meter = Arc::new(Mutex::new((self.meter)()));
            let policy = change.policy(&world.policy);
            let setup = Setup { start: time, seed: 0, policy, cloud: cloud.clone(), groups: Vec::new() };
            let mut trial = Trial { change, simulator: Simulator::new(setup, sink(meter.clone())), meter };
            steps.iter().for_each(|(_, step)| trial.take(step));
            for step in change.additions().chain([sim::Change::StartForGood]) {
                trial.simulator.change(step).ok();
            }
            self.trials.push(trial);
        }
    }

    fn observe(&mut self, time: Time, event: &Event, world: &World) {
        while self.script.played + SLICE + HINDSIGHT < time && !self.progress.is_cancelled() {
            self.play(self.script.played + SLICE, time);
        }
        let Self { script, demand, scenery, .. } = self;
        match event {
            Event::PodSeen(pod) if let Some(template) = world.find_template(pod.template) => {
                demand.see(script, time, pod, template);
            }
            Event::PodChanged { uid, status } if let Some(pod) = world.pods.get(uid) => {
                demand.see_status(script, time, pod, world.template(pod), status);
            }
            Event::PodGone { uid } if let Some(pod) = world.pods.get(uid) => {
                demand.end(script, time, *uid, &pod.status)
            }
            _ => scenery.observe(script, time, event, world),
        }
    }
}

impl Trial<'_> {
    fn play(&mut self, steps: &[(Time, sim::Change)], until: Time) {
        for (time, step) in steps {
            if *time > self.simulator.now() {
                self.simulator.run_until(*time);
            }
            self.take(step);
        }
        self.simulator.run_until(until);
    }

    fn take(&mut self, step: &sim::Change) {
        if let Some(step) = self.change.restage(step.clone()) {
            // It may name what this simulator lacks, such as a group that was taken away.
            self.simulator.change(step).ok();
        }
    }
}

fn sink(meter: Arc<Mutex<Meter>>) -> Box<dyn FnMut(Vec<Record>) + Send> {
    let mut restating = false;
    Box::new(move |records| {
        let mut meter = lock(&meter);
        for Record { time, event } in &records {
            match event {
                Event::SegmentOpened | Event::CheckpointEnded => restating = *event == Event::SegmentOpened,
                _ if restating => {}
                _ => meter.observe(*time, event),
            }
        }
    })
}

fn lock(meter: &Mutex<Meter>) -> std::sync::MutexGuard<'_, Meter> {
    meter.lock().unwrap_or_else(PoisonError::into_inner)
}
