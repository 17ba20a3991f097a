//! Runs built fact by fact.

use std::rc::Rc;

use serde_json::{Value, json};
use swarm::journal::{Cause, Ending, Entry, Fact, Outcome, Reader, Run, Status};
use swarm::plan::Format;
use swarm::text::report::Export;
use swarm::types::settings::Settings;

use crate::support::{batch, call, prepare};

pub fn answered(text: &str) -> Option<Ending> {
    Some(Ending { outcome: Outcome::Completed, text: text.into(), cause: None })
}

pub fn failed(cause: &str) -> Option<Ending> {
    Some(Ending { outcome: Outcome::Failed, text: String::new(), cause: Some(Cause::Error(cause.into())) })
}

/// A closed run. A task without an ending never started.
pub fn closed(items: Value, endings: Vec<Option<Ending>>, status: Status) -> Run {
    let prepared = prepare(&call(batch(items, json!({}))), &[], &Settings::default()).unwrap();
    let (mut run, model) = (prepared.run, prepared.model);
    let mut apply = |fact| run.apply(Entry { at: 0, fact });
    apply(Fact::Opened {
        session: "lead".into(),
        call: "call-1".into(),
        model: model.clone(),
        budget: None,
        only: None,
        output_file: None,
        in_background: false,
    });
    for (task, ending) in endings.into_iter().enumerate() {
        let Some(ending) = ending else { continue };
        apply(Fact::Started { task, agent: format!("{task:036}"), model: Some(model.clone()), message: None });
        apply(Fact::Ended { task, ending });
    }
    apply(Fact::Closed { status });
    run
}

/// A stored run that no process holds.
pub fn unattended(journal: &[u8]) -> Run {
    let mut reader = Reader::new(Rc::new(journal.to_vec()));
    reader.push(journal);
    reader.set_attended(false);
    reader.run().unwrap().clone()
}

pub fn results(run: &Run) -> String {
    text_of(Export::results(run), run)
}

pub fn output(run: &Run, format: Format) -> String {
    text_of(Export::output(run, format), run)
}

fn text_of(mut export: Export, run: &Run) -> String {
    std::iter::from_fn(|| export.next(run).unwrap()).collect()
}
