//! A period of a log, surveyed once and then simulated under any number of changes.

use super::{
    Measures,
    follower::{Period, follow},
    meter::Meter,
    survey::{Survey, Surveyor},
    trial::Trials,
};
use crate::{
    audit::{AuditError, Progress, Window},
    model::Time,
    replay::{Change, Opening},
    store::Reader,
};

pub struct Study<'a> {
    reader: &'a Reader,
    progress: &'a Progress,
    pub(super) change: &'a Change,
    pub(super) survey: Survey,
    pub period: Period,
    pub opening: Opening,
    pub recorded: Measures,
}

impl<'a> Study<'a> {
    pub async fn of(
        reader: &'a Reader,
        window: Window,
        now: Time,
        change: &'a Change,
        progress: &'a Progress,
    ) -> Result<Self, AuditError> {
        let times = window.resolve(now)?;
        let mut surveyor = Surveyor::new(Meter::new(change.prices()), progress, times.end.min(now));
        let period = follow(reader, times, progress, &mut surveyor).await?;
        let opening = change.opening(&period.world)?;
        let recorded = surveyor.meter.close(period.times.end);
        Ok(Self { reader, progress, change, survey: surveyor.survey, period, opening, recorded })
    }

    /// The measures under the recorded settings, and under each change.
    pub async fn simulate(&self, changes: Vec<Change>) -> Result<(Measures, Vec<Measures>), AuditError> {
        let changes = [vec![Change::default()], changes].concat();
        let times = &self.period.times;
        self.progress.begin("simulating", (times.end - times.start).0.unsigned_abs() * changes.len() as u64);
        let (meter, mut measures) = (|| Meter::new(self.change.prices()), Vec::new());
        // Each simulator holds a whole cluster, so only a few exist at a time.
        for round in changes.chunks(self.progress.threads().max(2)) {
            let mut trials = Trials::new(round, &meter, &self.survey, self.progress);
            follow(self.reader, times.clone(), self.progress, &mut trials).await?;
            measures.extend(trials.finish(times.clone()));
            self.progress.check()?;
        }
        Ok((measures.remove(0), measures))
    }
}
