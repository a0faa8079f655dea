//! What-if over a grid of flags.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Basis, Measures, Metric, Study};
use crate::{
    audit::{Answer, AuditError, Job, Progress, Window},
    model::Time,
    replay::{Change, ChangeRequest},
    report::count,
    store::Reader,
};

const DEFAULT_GRID: [&str; 2] = ["scale-down-unneeded-time=2m,10m,30m", "scale-down-utilization-threshold=0.3,0.5,0.7"];
const MAX_POINTS: usize = 256;

/// Simulate a period under a grid of settings, and show the frontier of cost against waiting
#[derive(Default, clap::Args, Serialize, Deserialize, JsonSchema)]
pub struct Tune {
    #[command(flatten)]
    #[serde(flatten)]
    pub window: Window,
    /// A flag and the values to try, with + for a comma within one. Without it: unneeded time and utilisation threshold
    #[arg(long, value_name = "FLAG=VALUE,...", allow_hyphen_values = true)]
    #[serde(default)]
    pub vary: Vec<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub change: ChangeRequest,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Frontier {
    #[serde(flatten)]
    pub basis: Basis,
    /// What waiting is set against: cost, or else core-hours and GPU-hours.
    pub spending: Vec<Metric>,
    /// The cheapest first.
    pub points: Vec<Point>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Point {
    pub flags: Vec<String>,
    #[serde(flatten)]
    pub measures: Measures,
    /// No other point is as good in spending and in total waiting, and better in one.
    pub on_frontier: bool,
}

impl Job for Tune {
    type Answer = Frontier;

    async fn run(&self, reader: &Reader, now: Time, progress: &Progress) -> Result<Frontier, AuditError> {
        let (change, grid) = (Change::parse(&self.change)?, self.grid()?);
        let with = |flags: &Vec<String>| {
            Change::parse(&ChangeRequest { flags: [&self.change.flags[..], flags].concat(), ..self.change.clone() })
        };
        let changes: Vec<Change> = grid.iter().map(with).collect::<Result<_, _>>()?;
        if let Some(flag) = changes[0].idle_flags().find(|flag| !change.idle_flags().any(|given| given == *flag)) {
            return Err(AuditError::Invalid(format!("--vary: --{flag} changes no decision; vary another flag")));
        }
        let study = Study::of(reader, self.window, now, &change, progress).await?;
        for change in &changes {
            change.opening(&study.period.world)?;
        }
        let (baseline, runs) = study.simulate(changes).await?;
        let spending = match () {
            _ if runs.iter().all(|run| run.cost.is_some()) => vec![Metric::Cost],
            _ if runs.iter().any(|run| run.gpu_hours > 0.0) => vec![Metric::CoreHours, Metric::GpuHours],
            _ => vec![Metric::CoreHours],
        };
        let score = |run: &Measures| spending.iter().filter_map(|it| it.of(run)).chain([run.wait_total]).collect();
        let scores: Vec<Vec<f64>> = runs.iter().map(score).collect();
        let beats = |one: &Vec<f64>, other: &Vec<f64>| one != other && one.iter().zip(other).all(|(a, b)| a <= b);
        let point = |((flags, measures), own)| Point {
            flags,
            measures,
            on_frontier: !scores.iter().any(|other| beats(other, own)),
        };
        let mut points: Vec<Point> = grid.into_iter().zip(runs).zip(&scores).map(point).collect();
        let spent = |point: &Point| spending[0].of(&point.measures).unwrap_or_default();
        points.sort_by(|a, b| spent(a).total_cmp(&spent(b)));
        Ok(Frontier { basis: Basis::of(study, baseline), spending, points })
    }
}

impl Tune {
    /// The flags of each point.
    fn grid(&self) -> Result<Vec<Vec<String>>, AuditError> {
        let given: Vec<&str> = self.vary.iter().map(String::as_str).collect();
        let mut grid = vec![Vec::new()];
        for axis in if given.is_empty() { &DEFAULT_GRID } else { &given[..] } {
            let invalid = |cause: &str| AuditError::Invalid(format!("--vary {axis:?}: {cause}"));
            let (flag, values) = axis.split_once('=').ok_or_else(|| invalid("expected FLAG=VALUE,VALUE"))?;
            let flag = |value: &str| format!("--{}={}", flag.trim_start_matches('-'), value.replace('+', ","));
            let flags: Vec<_> = values.split(',').map(flag).collect();
            if grid.len() * flags.len() > MAX_POINTS {
                return Err(invalid(&format!("the grid would have over {MAX_POINTS} points; try fewer values")));
            }
            let extend =
                |point: Vec<String>| flags.iter().map(move |flag| [&point[..], std::slice::from_ref(flag)].concat());
            grid = grid.into_iter().flat_map(extend).collect();
        }
        Ok(grid)
    }
}

impl Frontier {
    fn write(&self, is_markdown: bool) -> String {
        let row = |run: &Measures, label: String| {
            let write = |metric: &Metric| metric.of(run).map_or("unknown".into(), |figure| metric.write(figure));
            let spent = self.spending.iter().map(write).collect::<Vec<_>>().join(", ");
            let [total, p99, evictions] = [Metric::WaitTotal, Metric::WaitP99, Metric::Evictions].map(|it| write(&it));
            [spent, total, p99, evictions, label]
        };
        let mut rows =
            vec![row(&self.basis.recorded, "(recorded)".into()), row(&self.basis.baseline, "(baseline)".into())];
        let best: Vec<_> = self.points.iter().filter(|point| point.on_frontier).collect();
        rows.extend(best.iter().map(|point| row(&point.measures, point.flags.join(" "))));
        let spent = self.spending.iter().map(|metric| metric.name()).collect::<Vec<_>>().join(", ");
        self.basis.write(is_markdown, |sheet| {
            sheet.table([&spent, "wait-total", "wait-p99", "evictions", "Flags"], rows);
            sheet.paragraph(&format!(
                "The frontier holds {} of {}: no other spends less without more waiting. The baseline is the recorded \
                 settings, simulated; a difference smaller than its distance from the record means little.",
                best.len(),
                count(self.points.len() as u64, "point"),
            ));
        })
    }
}

impl fmt::Display for Frontier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.write(false))
    }
}

impl Answer for Frontier {
    fn markdown(&self) -> String {
        self.write(true)
    }
}
