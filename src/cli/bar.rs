//! A job's progress, on a terminal.

use std::{
    io::{self, IsTerminal, Write},
    time::Duration,
};

use crate::{
    audit::{Progress, Stage},
    report::printable,
};

const REDRAW: Duration = Duration::from_millis(150);
const WIDTH: u64 = 30;
const CLEAR_LINE: &str = "\r\x1b[K";

/// Draws on standard error until the work ends, and leaves nothing behind.
pub async fn showing<T>(progress: &Progress, work: impl Future<Output = T>) -> T {
    if !io::stderr().is_terminal() {
        return work.await;
    }
    let mut work = std::pin::pin!(work);
    loop {
        let ended = tokio::time::timeout(REDRAW, &mut work).await;
        let line = if ended.is_ok() { String::new() } else { line(&progress.stage()) };
        write!(io::stderr(), "{CLEAR_LINE}{line}").ok();
        if let Ok(result) = ended {
            return result;
        }
    }
}

fn line(Stage { name, done, total }: &Stage) -> String {
    let Some(percent) = done.min(total).saturating_mul(100).checked_div(*total) else { return printable(name) };
    let bar = "#".repeat((percent * WIDTH / 100) as usize);
    format!("[{bar:-<width$}] {percent:3}% {:.40}", printable(name), width = WIDTH as usize)
}

#[test]
fn the_bar_fills_with_the_stage() {
    let at = |done, total| line(&Stage { name: "simulating".into(), done, total });
    assert_eq!(at(1, 2), "[###############---------------]  50% simulating");
    assert_eq!(at(0, 0), "simulating");
}
