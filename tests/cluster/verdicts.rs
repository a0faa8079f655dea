//! Gives `scheduler.py` the verdict of `fit` on each pair of unbound pod and node.
//!
//! In: a JSON array of lists, as the API server sends them. Out: by pod and node, null or the reason for a refusal.
//! With the argument `pods`, it reads one list of pods as JSON or protobuf, and prints each as it is decoded.

use std::{collections::BTreeMap, io::Read};

use anyhow::{Context, bail};
use serde::Deserialize;
use serde_json::value::RawValue;
use tidelog::{
    engine::{Input, SeenPod},
    event::{Event, Record},
    manifest::{Decoder, Kind, protobuf},
    model::*,
    state::{State, View},
};

#[derive(Deserialize)]
struct List {
    #[serde(default)]
    kind: String,
    items: Vec<Box<RawValue>>,
}

fn main() -> anyhow::Result<()> {
    if std::env::args().any(|argument| argument == "pods") {
        return print_pods();
    }
    let mut state = State::default();
    for list in serde_json::from_str::<Vec<List>>(&std::io::read_to_string(std::io::stdin())?)? {
        observed(&list)?.into_iter().for_each(|event| state.apply(&Record { time: Time::default(), event }));
    }
    let View { world, layout, .. } = state.view(Time::default());
    let mut verdicts: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
    for pod in world.unbound.values() {
        let tenant = layout.index.tenant(pod.clone(), world.template(pod));
        let shape = layout.index.shape(&layout.storage, &tenant);
        for name in world.nodes.keys() {
            let node = layout.index.node_id(name);
            let misfit = layout.index.check(&layout.storage, &shape, pod, node).err();
            verdicts.entry(&pod.name).or_default().insert(name, misfit);
        }
    }
    println!("{}", serde_json::to_string(&verdicts)?);
    Ok(())
}

fn print_pods() -> anyhow::Result<()> {
    let mut answer = Vec::new();
    std::io::stdin().read_to_end(&mut answer)?;
    let items = match protobuf::Answer::parse(&answer) {
        Some(answer) => answer?.pods().collect::<Result<_, _>>()?,
        None => serde_json::from_slice::<List>(&answer)?.items,
    };
    for item in items {
        println!("{:?}", Decoder::new(Source::Pods).decode(item.get())?);
    }
    Ok(())
}

fn observed(list: &List) -> anyhow::Result<Vec<Event>> {
    let source = Source::ALL.into_iter().find(|source| list.kind.strip_suffix("List") == Some(Kind::of(*source).name));
    let mut decoder = Decoder::new(source.with_context(|| format!("tidelog reads no {}", list.kind))?);
    let mut events = Vec::new();
    for item in &list.items {
        let decoded = decoder.decode(item.get())?;
        match (decoded.input, decoded.doubt) {
            (Input::Pod(SeenPod { pod, template }), None) => events.extend([
                Event::TemplateSeen { id: pod.template, template: Box::new((*template).clone()) },
                Event::PodSeen(Box::new(pod)),
            ]),
            (Input::Object(id, object), None) => events.push(Event::ObjectSeen { id, object }),
            (_, doubt) => bail!("an object was not read whole: {doubt:?}"),
        }
    }
    Ok(events)
}
