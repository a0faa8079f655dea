//! `tidelog hold` and `backup`.

use std::{fmt, path::PathBuf};

use anyhow::{Context, ensure};
use schemars::JsonSchema;
use serde::Serialize;

use super::{output::Output, source::Store};
use crate::{
    audit::{self, Answer, Moment, Window},
    model::{Span, Time},
    report::{count, scrub},
    store::{self, Head, Kept, Lapse, Reader, View},
};

#[derive(clap::Args)]
pub struct HoldArgs {
    /// 2026-03-01T03:12:00Z, 2026-03-01, 03:12 (UTC), or 2h for that long ago. With no times, the holds are listed
    #[arg(requires = "to")]
    from: Option<Moment>,
    to: Option<Moment>,
    /// What it is kept for
    #[arg(long, value_name = "TEXT", requires = "from")]
    reason: Option<String>,
    /// End the hold with this number
    #[arg(long, value_name = "ID", conflicts_with = "from")]
    release: Option<i64>,
    #[command(flatten)]
    store: Store,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
pub struct BackupArgs {
    /// A new file, or the postgres:// URL of an empty database
    to: PathBuf,
    #[command(flatten)]
    store: Store,
    #[command(flatten)]
    output: Output,
}

#[derive(Serialize, JsonSchema)]
struct Holds {
    holds: Vec<Kept>,
    /// The times within holds of which something had been dropped already.
    lapses: Vec<Lapse>,
}

#[derive(Serialize, JsonSchema)]
struct Backup {
    to: String,
    head: Head,
}

pub fn hold(HoldArgs { from, to, reason, release, store, output }: HoldArgs) -> anyhow::Result<()> {
    super::block_on(async {
        let location = store.location();
        let reader = Reader::open(&location).await?;
        if from.is_some() {
            let times = Window { since: from, until: to }.resolve(audit::present(&reader).await?)?;
            // A mistyped year would hold every new segment, until the disk is full.
            let latest = Time(chrono::Utc::now().timestamp_millis()) + Span::hours(24);
            ensure!(times.end <= latest, "a hold must end within a day from now");
            let (first, lapses) =
                reader.read(async |view: &mut View| Ok((view.first_moment().await?, view.lapses().to_vec()))).await?;
            let is_gone = |it: &Lapse| it.has_expired && it.since <= times.start && times.end < it.until;
            ensure!(
                first.is_none_or(|first| first <= times.end) && !lapses.iter().any(is_gone),
                "the log has nothing of that time"
            );
            store::hold(&location, times.start, times.end, &scrub(&reason.unwrap_or_default())).await?;
        }
        if let Some(id) = release {
            ensure!(store::release(&location, id).await?, "there is no hold {id}: `tidelog hold` lists them");
        }
        let (holds, mut lapses) =
            reader.read(async |view: &mut View| Ok((view.holds().await?, view.lapses().to_vec()))).await?;
        lapses.retain(|lapse| holds.iter().any(|hold| hold.touches(lapse.since + Span(1), lapse.until - Span(1))));
        output.print(&Holds { holds, lapses })
    })
}

pub fn backup(BackupArgs { to, store, output }: BackupArgs) -> anyhow::Result<()> {
    super::block_on(async {
        let source = Reader::open(store.location()).await?;
        // On a signal the work is dropped, which removes its draft.
        let head = tokio::select! {
            head = store::copy(&source, &to) => head?,
            () = crate::daemon::stop_signal()? => anyhow::bail!("cancelled"),
        };
        let copy = Reader::lazy(&to)?;
        copy.read(async |view: &mut View| view.check_all().await)
            .await
            .context("the copy was made, but is not whole")?;
        output.print(&Backup { to: copy.location().to_string(), head })
    })
}

impl fmt::Display for Holds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let period = |since: &Time, until: &Time| format!("from {since} to {until}");
        for Kept { id, since, until, reason } in &self.holds {
            writeln!(
                f,
                "Hold {id} keeps the log {}{}{reason}",
                period(since, until),
                if reason.is_empty() { "." } else { ": " }
            )?;
        }
        for Lapse { since, until, has_expired, .. } in &self.lapses {
            let what = if *has_expired { "Everything" } else { "The observations" };
            writeln!(f, "{what} {} had been dropped already.", period(since, until))?;
        }
        if self.holds.is_empty() { writeln!(f, "Nothing is held.") } else { Ok(()) }
    }
}

impl fmt::Display for Backup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "{} has {}, and its chain is whole.\nIts head is {}",
            self.to,
            count(self.head.position, "record"),
            self.head
        )
    }
}

impl Answer for Holds {}
impl Answer for Backup {}
