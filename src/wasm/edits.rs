//! The host's entry for edits.

use serde::Serialize;
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::*;

use super::engine::Engine;
use super::stored::StoredRun;
use super::workers::text_in;
use super::{from_js, typed};
use crate::edits::shared::Writer;
use crate::edits::{self, CheckResult, CommandEnd, MergeStep, StepResult};
use crate::engine::RunHandle;
use crate::journal::Edits;
use crate::plan::check;
use crate::text::access;

#[wasm_bindgen]
pub struct Merge(edits::Merge);

#[wasm_bindgen]
impl Merge {
    pub fn begin(
        #[wasm_bindgen(unchecked_param_type = "FileChange[]")] changes: JsValue,
        prefix: String,
    ) -> Result<Merge, JsError> {
        Ok(Self(edits::Merge::new(from_js(changes)?, prefix)))
    }

    pub fn recover(
        #[wasm_bindgen(unchecked_param_type = "FileChange[]")] plan: JsValue,
        is_committed: bool,
    ) -> Result<Merge, JsError> {
        Ok(Self(edits::Merge::recover(from_js(plan)?, is_committed)))
    }

    pub fn step(&self) -> Result<Ts<MergeStep>, JsError> {
        typed(&self.0.step())
    }

    pub fn advance(&mut self, result: Ts<StepResult>) -> Result<(), JsError> {
        self.0.advance(result.to_rust()?);
        Ok(())
    }
}

/// A tool call that can change files, with each run that it counts toward.
#[derive(Serialize, Tsify)]
pub struct Writing {
    writers: Vec<(RunHandle, Writer)>,
}

#[wasm_bindgen]
pub fn writing(
    engine: &Engine,
    agent: &str,
    tool: &str,
    #[wasm_bindgen(unchecked_param_type = "unknown")] arguments: JsValue,
) -> Result<Ts<Writing>, JsError> {
    let (argument, is_command) = (|name: &str| text_in(&arguments, name), access::is_shell(tool));
    let texts = if is_command { Vec::from_iter(argument("command")) } else { access::changed_files(tool, &argument) };
    let writers = |(run, task)| texts.iter().map(move |text| (run, Writer { task, text: text.clone(), is_command }));
    typed(&Writing { writers: engine.inner.tasks_of(agent).into_iter().flat_map(writers).collect() })
}

/// The files that this call of a tool changes, if it is by an agent of ours in the shared tree.
#[wasm_bindgen(js_name = changedFiles)]
pub fn changed_files(
    engine: &Engine,
    agent: &str,
    tool: &str,
    #[wasm_bindgen(unchecked_param_type = "unknown")] arguments: JsValue,
) -> Vec<String> {
    if !engine.inner.is_in_shared_tree(agent) {
        return Vec::new();
    }
    access::changed_files(tool, &|name| text_in(&arguments, name))
}

/// Whether a change to these files may need other packages than those installed.
#[wasm_bindgen(js_name = namesPackages)]
pub fn names_packages(files: Vec<String>) -> bool {
    let is_manifest = |path: &String| matches!(path.rsplit('/').next(), Some("package.json" | "pyproject.toml"));
    files.iter().any(is_manifest) || !Edits { files, ..Edits::default() }.lockfiles().is_empty()
}

#[wasm_bindgen(js_name = checkResult)]
pub fn check_result(end: Ts<CommandEnd>) -> Result<Ts<CheckResult>, JsError> {
    typed(&end.to_rust()?.result())
}

#[wasm_bindgen(js_name = withEnvironment)]
pub fn with_environment(
    tool: &str,
    command: &str,
    #[wasm_bindgen(unchecked_param_type = "[string, string][]")] variables: JsValue,
) -> Result<String, JsError> {
    Ok(check::with_environment(command, &from_js::<Vec<_>>(variables)?, tool == "pwsh"))
}

/// Where a run's edits are to be looked for.
#[derive(Serialize, Tsify)]
pub struct Edited {
    rows: usize,
    /// Each isolated task, with its key.
    worktrees: Vec<(usize, String)>,
    /// The files of the shared tree that changed, by any means.
    changed: Vec<String>,
}

#[wasm_bindgen]
impl StoredRun {
    /// `task` narrows `changed` to what that one may have written.
    pub fn edited(&self, task: Option<usize>) -> Result<Ts<Edited>, JsError> {
        typed(&self.with(|run| {
            let changed = run.changed.iter().filter(|(_, writers)| task.is_none_or(|task| writers.contains(&task)));
            Edited {
                rows: run.rows().count(),
                worktrees: run.rows().filter_map(|(index, ..)| Some((index, run.worktree(index)?))).collect(),
                changed: changed.map(|(path, _)| path.clone()).collect(),
            }
        })?)
    }
}
