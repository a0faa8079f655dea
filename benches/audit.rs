//! Times the questions on a given log: `cargo bench --bench audit -- week.db`.
//!
//! Each is asked about many subjects and times, taken from the log itself, and opens the log afresh as a command does.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tidelog::{
    audit::{self, Explain, Moment, Question, Window},
    event::Event,
    model::{Span, Time},
    store::{Entry, Reader, Search, Subject, View},
};

const SAMPLES: i64 = 20;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let Some(path) = std::env::args().skip(1).find(|argument| !argument.starts_with('-')) else {
        println!("Skipped: give it a log, as in `cargo bench --bench audit -- week.db`");
        return Ok(());
    };
    let reader = Reader::open(path).await?;
    let first = reader.read(async |view: &mut View| view.first_moment().await).await?.context("the log is empty")?;
    let length = audit::present(&reader).await? - first;
    let times: Vec<_> = (1..=SAMPLES).map(|n| first + Span(length.0 / SAMPLES * n)).collect();

    let (mut pods, mut old_pods, mut nodes, mut workloads) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (n, &time) in times.iter().enumerate() {
        pods.extend(pod_before(&reader, time, false).await?);
        old_pods.extend(pod_before(&reader, time, true).await?);
        let state = audit::StateAt { at: Some(Moment::At(time)), nodes: true }.answer(&reader, time).await?;
        nodes.extend(state.nodes.get(state.nodes.len() * n / times.len()).map(|node| node.name.to_string()));
        let named = state.workloads.iter().rev().filter(|it| !it.workload.name.is_empty());
        workloads.extend(named.cycle().nth(n * 3).map(|it| (it.workload.to_string(), time)));
    }
    let explain = |subject, at: Option<Time>| Explain { subject, namespace: None, at: at.map(Moment::At) };
    let history =
        |parameters: serde_json::Value| serde_json::from_value::<audit::Events>(parameters).expect("they are valid");
    let page = |filter: &str, value: String| history(serde_json::json!({ filter: value, "limit": 50 }));
    let window = |time: Time| Window { since: Some(Moment::At(time - Span::hours(2))), until: Some(Moment::At(time)) };

    let of_workload = |(workload, time): &(String, Time)| {
        history(serde_json::json!({"workload": workload.rsplit('/').next(), "until": time, "limit": 50}))
    };
    let workload_pages: Vec<_> = workloads.iter().map(of_workload).collect();

    println!("| Question | Asked | Median | Slowest |\n|---|---|---|---|");
    time(&reader, "`explain` a pod", pods.iter().map(|pod| explain(format!("pod/{pod}"), None))).await?;
    time(&reader, "`explain` a long-lived pod", old_pods.iter().map(|pod| explain(format!("pod/{pod}"), None))).await?;
    time(&reader, "`explain` a workload, `--at`", workloads.into_iter().map(|(it, at)| explain(it, Some(at)))).await?;
    time(&reader, "`explain` a node", nodes.iter().map(|node| explain(format!("node/{node}"), None))).await?;
    let pages = times.iter().map(|time| history(serde_json::json!({"until": time, "level": "info", "limit": 50})));
    time(&reader, "`history`, a page of 50", pages).await?;
    time(&reader, "`history --pod`", pods.iter().map(|pod| page("pod", pod.clone()))).await?;
    time(&reader, "`history --node`", nodes.iter().map(|node| page("node", node.clone()))).await?;
    time(&reader, "`history --workload`", workload_pages).await?;
    time(&reader, "`state --at`", times.iter().map(|time| audit::StateAt { at: Some(Moment::At(*time)), nodes: true }))
        .await?;
    time(&reader, "`audit diff`, two hours", times.iter().map(|it| audit::Compare { window: window(*it), top: None }))
        .await?;
    time(&reader, "`audit incident`, two hours", times.iter().map(|it| audit::Incident { window: window(*it) }))
        .await?;
    time(&reader, "`audit blockers`, whole log", thrice::<audit::Blockers>()).await?;
    time(&reader, "`audit drivers`, whole log", thrice::<audit::Drivers>()).await?;
    time(&reader, "`audit groups`, whole log", thrice::<audit::Groups>()).await?;
    time(&reader, "`audit changes`, whole log", thrice::<audit::Changes>()).await?;
    time(&reader, "`audit load`, whole log", thrice::<audit::LoadOverTime>()).await
}

fn thrice<Q: Default>() -> [Q; 3] {
    Default::default()
}

/// The last pod to be created before `time` or, if `restated`, one that the checkpoint before it holds.
async fn pod_before(reader: &Reader, time: Time, restated: bool) -> Result<Option<String>> {
    let find = async |view: &mut View| {
        let before = |kind, after| Search {
            subjects: vec![vec![Subject::Kind(kind)]],
            times: Time(i64::MIN)..time,
            after,
            restated,
            ..Search::default()
        };
        let mut last = None::<Entry>;
        if restated {
            view.events(&before("checkpoint_ended", None), |entry| last.replace(entry).is_some()).await?;
        }
        let search = before("pod_seen", last.take().map(|entry| entry.position));
        view.events(&search, |entry| last.replace(entry).is_some()).await?;
        Ok(last)
    };
    Ok(match reader.read(find).await?.map(|entry| entry.record.event) {
        Some(Event::PodSeen(pod)) => Some(pod.name.to_string()),
        _ => None,
    })
}

async fn time<Q: Question>(reader: &Reader, name: &str, questions: impl IntoIterator<Item = Q>) -> Result<()> {
    let mut times = Vec::<Duration>::new();
    for question in questions {
        let began = Instant::now();
        std::hint::black_box(question.answer(reader, audit::present(reader).await?).await?.to_string());
        times.push(began.elapsed());
    }
    times.sort_unstable();
    if let Some(slowest) = times.last() {
        println!(
            "| {name} | {} | {} ms | {} ms |",
            times.len(),
            times[times.len() / 2].as_millis(),
            slowest.as_millis()
        );
    }
    Ok(())
}
