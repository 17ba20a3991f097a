use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tsify::Tsify;

use super::{CallError, job, template};
use crate::journal::Run;
use crate::plan::repair::{self, Parameters, Shape};
use crate::types::bounded::{Bounded, UNBOUNDED};
use crate::types::is_run_id;
use crate::types::settings::Settings;

// The field comments are the parameter descriptions that the model reads.
#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
pub struct Arguments {
    /// A few words that name the run for the user.
    #[cfg_attr(feature = "schemars", schemars(required))]
    pub description: Option<String>,
    /// The whole task for one worker, with {{item}} where its item goes. Put the item last: a shared start is cached.
    pub prompt_template: Option<String>,
    /// One entry per worker, at least 2, all different.
    #[serde(default)]
    #[cfg_attr(feature = "schemars", schemars(with = "Vec<TextOrItem>"))]
    pub items: Vec<Item>,
    /// In place of items: the workspace files that match, such as src/**/*.rs. Respects .gitignore.
    pub items_glob: Option<String>,
    /// In place of items: a text file (one item a line), CSV, TSV, xlsx, JSON or JSON Lines. {{column}} names a column.
    pub items_file: Option<String>,
    /// coder (default): your tools. explore: read-only tools. plain: no tools, cheapest. fork: a coder that has this
    /// conversation's finished turns. Or another DSH subagent provider.
    pub subagent_type: Option<String>,
    /// A model id, provider/model, primary or secondary. Default: the model you are using.
    pub model: Option<String>,
    /// For example off, low or high. Default: yours. Thinking can be 95% of the bill, so use off for simple rows.
    pub reasoning_effort: Option<String>,
    /// For plain: this many short rows share one request, which is faster and cheaper. Try 20.
    pub rows_per_request: Option<Bounded<1, 1_000>>,
    /// A JSON Schema that each answer must fit. Workers retry until it does.
    #[cfg_attr(feature = "schemars", schemars(with = "Option<serde_json::Map<String, Value>>"))]
    pub output_schema: Option<Value>,
    /// A .csv, .xlsx, .jsonl or .md file that gets one row per item. It is new, or an earlier run's.
    pub output_file: Option<String>,
    /// Later stages for each item. {{result}} is its answer from the stage before; for one field of a JSON answer,
    /// write result.field in the braces.
    #[serde(default)]
    pub then: Vec<LaterStage>,
    /// Have one more worker merge all the answers into one text.
    pub synthesize: Option<bool>,
    /// For calls written for other plugins. kimi: a template and items. explore: angles or workers. divide: tasks.
    pub mode: Option<Mode>,
    /// The goal of the whole run, shown to every worker.
    pub objective: Option<String>,
    /// In place of items: this many workers study the objective, each from a stock angle.
    pub workers: Option<Bounded<2, 10_000>>,
    /// In place of items: one worker studies the objective from each.
    #[serde(default)]
    #[cfg_attr(feature = "schemars", schemars(with = "Vec<String>"))]
    pub angles: Vec<Item>,
    /// In place of items: one worker does each, toward the objective.
    #[serde(default)]
    #[cfg_attr(feature = "schemars", schemars(with = "Vec<String>"))]
    pub tasks: Vec<Item>,
    /// Each worker edits its own git worktree, and the edits are merged in input order. Use it when workers may
    /// change the same files.
    pub isolation: Option<Isolation>,
    /// A shell command, such as npm test, that must pass for a task's edits to be applied. May hold {{item}}. Failures
    /// go back to the worker. Implies isolation.
    pub check: Option<String>,
    /// Maps the agent_id of an earlier worker to its next prompt. It goes on with its history.
    #[serde(default)]
    pub resume_agent_ids: IndexMap<String, String>,
    /// A run id. Keeps its completed tasks and runs the rest. With items or a file, as its new input, it runs only the new
    /// and changed ones.
    pub resume_run: Option<String>,
    /// Run only this many items, then pause with the whole run's projected cost and time. Try 20 before a large run.
    pub sample: Option<Bounded<1, 100_000>>,
    /// Pause the run once this call has used this many tokens, input plus output.
    pub budget_tokens: Option<Bounded<1, UNBOUNDED>>,
    /// Return at once. The result reaches you by itself when the run ends.
    #[serde(default)]
    pub run_in_background: bool,
    /// Those of `given` that come from the resumed run, and not from this call.
    #[serde(skip)]
    inherited: Vec<String>,
    /// The arguments under their proper names.
    #[serde(skip)]
    pub given: serde_json::Map<String, Value>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Kimi,
    Explore,
    Divide,
}

#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Isolation {
    Worktree,
}

#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct LaterStage {
    pub prompt_template: String,
    /// An array field of the answer before. The stage runs once per element, which is its {{result}}.
    pub for_each: Option<String>,
    pub model: Option<String>,
    pub subagent_type: Option<String>,
    #[cfg_attr(feature = "schemars", schemars(with = "Option<serde_json::Map<String, Value>>"))]
    pub output_schema: Option<Value>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Item {
    pub item: String,
    pub model: Option<String>,
    /// Its own subagent_type.
    pub r#type: Option<String>,
    pub id: Option<String>,
    /// The ids of items that must finish first. It gets their answers and edits.
    #[serde(default)]
    pub after: Vec<String>,
}

#[cfg(feature = "schemars")]
#[derive(schemars::JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "only its schema is used: repair turns the text into an item")]
enum TextOrItem {
    Text(String),
    Item(Item),
}

const PARAMETERS: &Parameters = &[
    ("description", Shape::Name),
    ("prompt_template", Shape::Prose),
    ("items", Shape::List),
    ("items_glob", Shape::Name),
    ("items_file", Shape::Name),
    ("subagent_type", Shape::Name),
    ("model", Shape::Name),
    ("reasoning_effort", Shape::Name),
    ("rows_per_request", Shape::Number),
    ("output_schema", Shape::Object),
    ("output_file", Shape::Name),
    ("then", Shape::List),
    ("synthesize", Shape::Flag),
    ("mode", Shape::Name),
    ("objective", Shape::Prose),
    ("workers", Shape::Number),
    ("angles", Shape::List),
    ("tasks", Shape::List),
    ("isolation", Shape::Name),
    ("check", Shape::Prose),
    ("resume_agent_ids", Shape::Object),
    ("resume_run", Shape::Name),
    ("sample", Shape::Number),
    ("budget_tokens", Shape::Number),
    ("run_in_background", Shape::Flag),
];

const INPUTS: [&str; 6] = ["items", "items_glob", "items_file", "angles", "tasks", "workers"];

const STAGE_PARAMETERS: &Parameters = &[
    ("prompt_template", Shape::Prose),
    ("for_each", Shape::Name),
    ("model", Shape::Name),
    ("subagent_type", Shape::Name),
    ("output_schema", Shape::Object),
];

/// What the host must fetch before a call can be planned.
#[derive(Debug, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Needs {
    /// The journal of this run, locked.
    #[tsify(optional)]
    pub run: Option<String>,
    /// For each of these workers, the newest run that it worked in.
    pub agents: Vec<String>,
    /// Names that may be subagent providers, for a host that cannot list them.
    pub providers: Vec<String>,
    pub catalog: bool,
    /// The files that match. One more than `max_items` is enough.
    #[tsify(optional)]
    pub glob: Option<String>,
    pub max_items: usize,
    #[tsify(optional)]
    pub file: Option<String>,
    /// Those of the file that the template names.
    pub columns: Vec<String>,
    pub max_bytes: usize,
    /// JSON Schemas to be checked: each one's parameter, and its text.
    pub schemas: Vec<(String, String)>,
}

impl Arguments {
    pub fn read(value: Value, notes: &mut Vec<String>) -> Result<Self, CallError> {
        let mut given = repair::repair(value, PARAMETERS, notes)?;
        let as_given = given.clone();
        for list in ["items", "angles", "tasks"] {
            if let Some(Value::Array(items)) = given.get_mut(list) {
                repair_items(items, notes)?;
            }
        }
        if let Some(then) = given.get_mut("then") {
            let stages = if let Value::Array(stages) = then { std::mem::take(stages) } else { vec![then.take()] };
            let stages =
                stages.into_iter().map(|stage| repair::repair(stage, STAGE_PARAMETERS, notes).map(Value::Object));
            *then = stages.collect::<Result<_, _>>()?;
        }
        if let Some(agents) = given.get_mut("resume_agent_ids") {
            repair_agents(agents, notes);
        }
        let arguments = Self { given: as_given, ..repair::typed(given)? };
        match &arguments.resume_run {
            Some(run) if !is_run_id(run) => Err(CallError::UnknownRun(run.clone())),
            _ => Ok(arguments),
        }
    }

    /// Whether the call gives items, in any way.
    pub fn has_input(&self) -> bool {
        INPUTS.iter().any(|name| self.given.contains_key(*name))
    }

    /// Whether the call itself gave this parameter.
    pub fn names(&self, parameter: &str) -> bool {
        self.given.contains_key(parameter) && !self.inherited.iter().any(|name| name == parameter)
    }

    /// For a new input to this run: takes the arguments that were left out from the run's.
    pub fn inherit(&mut self, run: &Run) -> Result<(), CallError> {
        if self.resume_run.is_none() || !self.has_input() {
            return Ok(());
        }
        let mut all = job::parameters_of(run).unwrap_or_default();
        all.retain(|name, _| !INPUTS.contains(&name.as_str()) && !self.given.contains_key(name));
        // The run has these from its latest call.
        all.retain(|name, _| name != "output_file" && name != "budget_tokens");
        let inherited = all.keys().cloned().collect();
        all.extend(self.given.clone());
        *self = Self { inherited, ..Self::read(all.into(), &mut Vec::new())? };
        Ok(())
    }

    pub fn max_items(&self, settings: &Settings) -> usize {
        let types = self.items.iter().map(|it| &it.r#type).chain(self.then.iter().map(|it| &it.subagent_type));
        let mut types = types.chain([&None]).map(|own| own.as_ref().or(self.subagent_type.as_ref()));
        settings.agent_limit(types.all(|name| name.is_some_and(|name| name.trim().eq_ignore_ascii_case("plain"))))
    }

    pub fn needs(&self, settings: &Settings) -> Needs {
        let options = &settings.agent_options;
        let named = [&self.model, &self.reasoning_effort, &options.provider, &options.model].into_iter();
        let mut named = named.chain(self.items.iter().map(|it| &it.model)).chain(self.then.iter().map(|it| &it.model));
        let types = self.items.iter().map(|it| &it.r#type).chain(self.then.iter().map(|it| &it.subagent_type));
        let later = self.then.iter().enumerate().map(|(at, stage)| (format!("then[{at}]."), &stage.output_schema));
        let schemas = later.chain([(String::new(), &self.output_schema)]);
        let is_new = self.resume_run.is_none();
        Needs {
            run: self.resume_run.clone(),
            agents: self.resume_agent_ids.keys().filter(|_| is_new).map(|id| id.trim().into()).collect(),
            providers: types.chain([&self.subagent_type]).flatten().chain([&settings.provider]).cloned().collect(),
            catalog: named.any(Option::is_some)
                || !settings.mappings().is_empty()
                || self.synthesize.unwrap_or(settings.enable_synthesis),
            glob: self.items_glob.clone(),
            max_items: self.max_items(settings),
            file: self.items_file.clone(),
            columns: self.prompt_template.as_deref().map(template::columns).unwrap_or_default(),
            max_bytes: super::table::MAX_BYTES,
            schemas: schemas.filter_map(|(at, it)| Some((at + "output_schema", it.as_ref()?.to_string()))).collect(),
        }
    }
}

fn repair_items(items: &mut [Value], notes: &mut Vec<String>) -> Result<(), CallError> {
    let mut retyped = false;
    let mut emptied = false;
    for (index, entry) in items.iter_mut().enumerate() {
        // One-word names such as `model` are fair items; nobody reviews `subagent_type`.
        if let Some(name) = entry.as_str().map(|text| text.trim_matches([' ', '"', ':']))
            && name.contains('_')
            && PARAMETERS.iter().any(|(parameter, _)| *parameter == name)
        {
            return Err(CallError::ParameterAsItem { index, name: name.into() });
        }
        if !entry.is_object() {
            *entry = json!({ "item": entry.take() });
        }
        let Some(fields) = entry.as_object_mut() else { continue };
        let before = fields.len();
        fields.retain(|key, value| key == "item" || !repair::is_empty(value));
        emptied |= fields.len() < before;
        super::after::repair(fields);
        match fields.get_mut("item") {
            Some(Value::Null) => return Err(CallError::EmptyItem(index)),
            Some(Value::String(text)) if text.trim().is_empty() => return Err(CallError::EmptyItem(index)),
            Some(Value::String(_)) | None => {}
            Some(other) => (*other, retyped) = (other.to_string().into(), true),
        }
    }
    notes.extend(retyped.then(|| "Converted items that were not text to text.".into()));
    notes.extend(emptied.then(|| "Ignored empty fields in items.".into()));
    Ok(())
}

fn repair_agents(agents: &mut Value, notes: &mut Vec<String>) {
    let pair = |entry: &Value| {
        let id = entry.as_str().or_else(|| entry.get("agent_id")?.as_str())?;
        Some((id.to_owned(), entry.get("prompt").cloned().unwrap_or_default()))
    };
    if let Some(pairs) = agents.as_array().and_then(|list| list.iter().map(pair).collect()) {
        *agents = Value::Object(pairs);
        notes.push("Converted resume_agent_ids from a list to a map of id to prompt.".into());
    }
    let mut blank = false;
    for prompt in agents.as_object_mut().into_iter().flat_map(|map| map.values_mut()) {
        if repair::is_empty(prompt) {
            (*prompt, blank) = ("".into(), true);
        }
    }
    notes.extend(blank.then(|| "Resumed workers that had no prompt were told to finish their task.".into()));
}
