//! A stored run, folded once, and all that is made from it.

use std::cell::RefCell;
use std::rc::Rc;

use serde::Serialize;
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::*;

use super::engine::Engine;
use super::{from_js, typed};
use crate::edits;
use crate::journal::{self, Edits, Entry, Fact, File, Reader, Run, Span, Unreadable};
use crate::plan::query::Query;
use crate::plan::{CallError, Format};
use crate::text::report::{self, Files};
use crate::types::Millis;
use crate::view::{self, Outline};

#[wasm_bindgen(typescript_custom_section)]
const TYPES: &str = "export interface JournalFile { read(offset: number, length: number): Uint8Array }";

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(typescript_type = "JournalFile")]
    pub type JournalFile;
    #[wasm_bindgen(method, catch, js_name = read)]
    fn read_bytes(this: &JournalFile, offset: f64, length: usize) -> Result<Vec<u8>, js_sys::Error>;
}

impl File for JournalFile {
    fn read(&self, span: Span) -> Result<Vec<u8>, String> {
        self.read_bytes(span.offset as f64, span.length).map_err(|error| error.message().into())
    }
}

impl From<JournalFile> for Rc<dyn File> {
    fn from(file: JournalFile) -> Self {
        Rc::new(file)
    }
}

#[wasm_bindgen]
#[derive(Clone)]
pub struct StoredRun {
    id: String,
    reader: Rc<RefCell<Reader>>,
}

/// Reading.
#[wasm_bindgen]
impl StoredRun {
    #[wasm_bindgen(constructor)]
    pub fn new(id: String, file: JournalFile) -> Self {
        Self { id, reader: Rc::new(Reader::new(file.into()).into()) }
    }

    /// Where the next piece of the journal must start, unless there is no use in reading on.
    #[wasm_bindgen(getter)]
    pub fn position(&self) -> Option<f64> {
        self.reader.borrow().position().map(|position| position as f64)
    }

    pub fn push(&self, piece: &[u8]) {
        super::make_room(4 * piece.len().min(4_000_000));
        self.reader.borrow_mut().push(piece);
    }

    /// A run is attended while some process holds its lock.
    #[wasm_bindgen(js_name = setAttended)]
    pub fn set_attended(&self, is_attended: bool) {
        self.reader.borrow_mut().set_attended(is_attended);
    }

    /// Another handle on the same fold, for a function that uses up what it is given.
    pub fn share(&self) -> Self {
        self.clone()
    }

    pub(super) fn of(run: Run, file: JournalFile) -> Self {
        Self { id: run.plan.id.clone(), reader: Rc::new(Reader::resume(file.into(), run).into()) }
    }

    pub(super) fn file(&self) -> Rc<dyn File> {
        self.reader.borrow().file()
    }

    pub(super) fn with<T>(&self, read: impl FnOnce(&Run) -> T) -> Result<T, CallError> {
        self.reader.borrow().run().map(read).map_err(|problem| CallError::Unreadable { run: self.id.clone(), problem })
    }

    /// `None` if the journal is empty.
    pub(super) fn copy(&self) -> Result<Option<Run>, CallError> {
        match self.with(Run::clone) {
            Err(CallError::Unreadable { problem: Unreadable::Empty, .. }) => Ok(None),
            copy => copy.map(Some),
        }
    }
}

/// What is made from it.
#[wasm_bindgen]
impl StoredRun {
    /// Nothing if it cannot be read.
    pub fn outline(&self) -> Result<Option<Ts<Outline>>, JsError> {
        self.with(Outline::of).ok().as_ref().map(typed).transpose()
    }

    #[wasm_bindgen(js_name = hasWorker)]
    pub fn has_worker(&self, agent: &str) -> bool {
        self.with(|run| run.tasks.iter().flat_map(|task| &task.assignee).any(|it| it.agent == agent)).unwrap_or(false)
    }

    /// What the user has written to this role, and it has yet to read.
    #[wasm_bindgen(js_name = waitingFor)]
    pub fn waiting_for(&self, name: &str) -> Vec<String> {
        let waiting = |run: &Run| {
            let team = run.team.as_ref()?;
            Some(team.waiting_for(team.role(name)?).map(|text| crate::types::shorten(text, 200)).collect())
        };
        self.with(waiting).ok().flatten().unwrap_or_default()
    }

    /// The name of the role that has this agent or this name, if it still takes messages.
    pub fn addressee(&self, agent: Option<String>, name: Option<String>) -> Option<String> {
        let find = |run: &Run| {
            let mut roles = run.team.as_ref().filter(|team| !team.is_terminated)?.present_roles();
            let role = roles.find(|role| Some(&role.name) == name.as_ref() || (agent.is_some() && role.agent == agent));
            role.map(|role| role.name.clone())
        };
        self.with(find).ok()?
    }

    pub fn digest(&self, engine: &Engine, files: Ts<Files>) -> Result<String, JsError> {
        let files = files.to_rust()?;
        Ok(self.with(|run| report::digest(run, &files, engine.settings()))?)
    }

    #[wasm_bindgen(js_name = interruptionNotice)]
    pub fn interruption_notice(&self, engine: &Engine) -> Result<String, JsError> {
        Ok(self.with(|run| report::interruption_notice(run, engine.settings()))?)
    }

    /// When `session` opened it, if DSH then stopped while no call of the lead was waiting for it.
    #[wasm_bindgen(js_name = unheardSince)]
    pub fn unheard_since(&self, session: &str) -> Option<f64> {
        self.with(|run| view::unheard_since(run, session)).ok()?.map(|at| at as f64)
    }

    /// An `Answer`, as JSON.
    pub fn answer(&self, index: usize) -> Result<Option<String>, JsError> {
        Ok(self.with(|run| view::answer(run, index).map(|answer| answer.as_ref().map(journal::line)))??)
    }

    #[wasm_bindgen(js_name = resultsFile)]
    pub fn results_file(&self) -> Result<Export, JsError> {
        Ok(Export { inner: self.with(report::Export::results)?, run: self.clone() })
    }

    #[wasm_bindgen(js_name = outputFile)]
    pub fn output_file(&self, path: &str) -> Result<Export, JsError> {
        let format = Format::of(path).ok_or_else(|| CallError::OutputFormat(path.into()))?;
        Ok(Export { inner: self.with(|run| report::Export::output(run, format))?, run: self.clone() })
    }

    /// What it may write, if it is a sample that has an output file.
    #[wasm_bindgen(js_name = sampleOutput)]
    pub fn sample_output(&self) -> Result<Option<Ts<crate::plan::Output>>, JsError> {
        self.with(crate::plan::Output::of_sample)?.as_ref().map(typed).transpose()
    }

    pub fn download(&self, path: &str) -> Result<Export, JsError> {
        let format = Format::of(path).ok_or_else(|| CallError::OutputFormat(path.into()))?;
        Ok(Export { inner: self.with(|run| report::Export::download(run, format))?, run: self.clone() })
    }

    /// Every file of the shared tree that changed during the run, one a line.
    #[wasm_bindgen(js_name = changedList)]
    pub fn changed_list(&self) -> Result<String, JsError> {
        Ok(self.with(|run| run.changed.keys().flat_map(|path| [path, "\n"]).collect())?)
    }

    /// The journal's line for edits that were saved or merged outside the run, if its row lacks them.
    #[wasm_bindgen(js_name = amendmentLine)]
    pub fn amendment_line(&self, task: usize, edits: Ts<Edits>) -> Result<Option<String>, JsError> {
        let edits = edits.to_rust()?;
        Ok(self.with(|run| edits::amendment(run, task, edits))?.as_ref().map(journal::line))
    }
}

#[wasm_bindgen]
pub struct Export {
    inner: report::Export,
    run: StoredRun,
}

#[wasm_bindgen]
impl Export {
    pub fn counts(&self) -> Vec<String> {
        self.inner.counts()
    }

    /// Nothing after the last.
    #[wasm_bindgen(js_name = nextPiece)]
    pub fn next_piece(&mut self) -> Result<Option<Vec<u8>>, JsError> {
        Ok(self.run.with(|run| self.inner.next(run))??.map(String::into_bytes))
    }
}

/// The journal's line for an output file that is about to be written.
#[wasm_bindgen(js_name = outputLine)]
pub fn output_line(now: f64, sha256: String) -> String {
    journal::line(&Entry { at: now as Millis, fact: Fact::Output { sha256 } })
}

#[wasm_bindgen(js_name = outputFailedLine)]
pub fn output_failed_line(now: f64, problem: String, refusal: Option<String>) -> String {
    journal::line(&Entry { at: now as Millis, fact: Fact::OutputFailed { problem, refusal } })
}

/// Which stored runs a call reads: one by its id, or else a slice of the list.
#[derive(Serialize, Tsify)]
pub struct Wanted {
    #[tsify(optional)]
    run: Option<String>,
    first: usize,
    count: usize,
}

/// A call of `swarm_results`.
#[wasm_bindgen]
pub struct ResultsCall(Query);

#[wasm_bindgen]
impl ResultsCall {
    #[wasm_bindgen(constructor)]
    pub fn new(#[wasm_bindgen(unchecked_param_type = "unknown")] query: JsValue) -> Result<ResultsCall, JsError> {
        Ok(Self(Query::read(from_js(query)?)?))
    }

    pub fn wanted(&self) -> Result<Ts<Wanted>, JsError> {
        typed(&Wanted { first: self.0.position()?.0, run: self.0.run_id.clone(), count: report::RUNS_PER_PAGE })
    }

    pub fn page(&self, engine: &Engine, run: Option<StoredRun>) -> Result<String, JsError> {
        let run = run.ok_or_else(|| CallError::UnknownRun(self.0.run_id.clone().unwrap_or_default()))?;
        Ok(run.with(|run| report::page(run, &self.0, engine.settings()))??)
    }

    pub fn listing(
        &self,
        engine: &Engine,
        runs: Vec<StoredRun>,
        total: usize,
        folder: &str,
    ) -> Result<String, JsError> {
        let first = self.0.position()?.0;
        Ok(with_all(&runs, |runs| report::listing(runs, first, total, folder, engine.settings())))
    }
}

#[wasm_bindgen(js_name = runsInStatus)]
pub fn runs_in_status() -> usize {
    report::RUNS_IN_STATUS
}

fn with_all<T>(runs: &[StoredRun], read: impl FnOnce(&[report::Stored]) -> T) -> T {
    let readers: Vec<_> = runs.iter().map(|run| (run.id.as_str(), run.reader.borrow())).collect();
    read(&readers.iter().map(|(id, reader)| (*id, reader.run())).collect::<Vec<_>>())
}
