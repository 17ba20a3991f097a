use serde::Serialize;
use tsify::Tsify;

use super::table::Problem;
use crate::journal::Unreadable;
use crate::plan::repair::BadArguments;

/// Why a call starts nothing. A model reads these, so each gives the cause and the mend. The GUI words them for
/// the user from their data, in `pkg-js/words`.
#[derive(Debug, Serialize, thiserror::Error, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum CallError {
    #[error(transparent)]
    Arguments(#[from] BadArguments),
    #[error("description is required. Give the run a name of a few words.")]
    NoDescription,
    #[error("A batch needs at least 2 items, and this call has {0}. Add items, or do a single task yourself.")]
    TooFewItems(usize),
    #[error(
        "This call has at least {tasks} tasks, but maxAgents ({limit}) leaves room for {room}. Send fewer items, or put \
         several in each."
    )]
    TooManyAgents { tasks: usize, limit: usize, room: usize },
    #[error("This run has used all the agents that maxAgents ({0}) allows. Do the work yourself.")]
    NoAgentsLeft(usize),
    #[error("prompt_template is required with items. Write the task, with {{{{item}}}} where each item goes.")]
    NoTemplate,
    #[error("prompt_template has no {{{{item}}}} placeholder. Put {{{{item}}}} where each item goes.")]
    NoPlaceholder,
    #[error(
        "A prompt_template uses {{{{{name}}}}}, which cannot be filled there. Use {known}, or write \
         \\{{{{{name}}}}} to keep it as text."
    )]
    UnknownColumn { name: String, known: String },
    #[error(
        "A prompt_template uses {{{{{0}}}}}, but the output_schema of the stage before has no such field. Name one that \
         it has, or add it there."
    )]
    UnknownField(String),
    #[error("{0} and {1} are both given. Send one source of items.")]
    TwoSources(&'static str, &'static str),
    #[error("The explore and divide modes need an objective. Say what the whole job is for.")]
    NoObjective,
    #[error("items_file {name} cannot be read: {problem}.")]
    File {
        name: String,
        #[serde(rename = "cause")]
        problem: Problem,
    },
    #[error("output_file {0:?} must end in .csv, .xlsx, .jsonl or .md.")]
    OutputFormat(String),
    #[error("isolation is not possible here: {0}. Leave it out, and give each worker files of its own.")]
    Isolation(NoIsolation),
    #[error("rows_per_request is only for subagent_type plain. Use that type, or leave it out.")]
    NothingToPack,
    #[error("check needs a shell, and this session has no shell tool. Leave it out.")]
    NoShell,
    #[error("check uses {{{{{name}}}}}, which cannot be filled there. Use {known}.")]
    CheckColumn { name: String, known: String },
    #[error(
        "check could run the item {0:?} as code, since it hands its text to another shell or evaluator. Give the \
         placeholder to a program or a script as a plain argument."
    )]
    Unquotable(String),
    #[error(
        "check fails before any edit, so it could judge no task. Nothing was started. Fix the project or the command, \
         or check each item alone with {{{{item}}}}.\n{0}"
    )]
    FailingCheck(String),
    #[error("{0} Nothing was started.")]
    BrokenCheck(String),
    #[error("items[{first}] and items[{second}] both have the id {id:?}. Make them differ.")]
    DuplicateId { first: usize, second: usize, id: String },
    #[error("items[{index}].after names {name:?}, which is no item's id. The ids are: {known}.")]
    UnknownId { index: usize, name: String, known: String },
    #[error("The items wait for each other in a cycle: {0}. Remove one of these needs.")]
    Cycle(String),
    #[error(
        "for_each is {0:?}, but the output_schema of the stage before has no such array. Name a field that holds one, \
         or add it there."
    )]
    NoArray(String),
    #[error("Only one stage may have for_each. The stages after it go on for each element by themselves.")]
    SecondForEach,
    #[error("for_each cannot be used with items that have after. Send the stage with for_each in a call of its own.")]
    ForEachAfter,
    #[error("then may hold at most {0} stages. Join some.")]
    TooManyStages(usize),
    #[error("items[{0}] is empty. Remove it or fill it in.")]
    EmptyItem(usize),
    #[error(
        "items[{index}] is \"{name}\", the name of a parameter, which seems to have slipped into the list. Move it \
         out, or send {{\"item\": \"{name}\"}} if it really is an item."
    )]
    ParameterAsItem { index: usize, name: String },
    #[error("Duplicate subagent prompts: {list}[{first}] and {list}[{second}] are both {item:?}. Make them differ.")]
    Duplicate { list: &'static str, first: usize, second: usize, item: String },
    #[error("Unknown subagent type {name:?}. Use one of: {known}.")]
    UnknownType { name: String, known: String },
    #[error("The subagent provider {name:?} is not loaded in DSH. Loaded: {known}.")]
    NoSubagentProvider { name: String, known: String },
    #[error("The {provider} provider runs its workers outside DSH, so {what}. Leave that out, or use another type.")]
    OutOfProcess { provider: String, what: &'static str },
    #[error("No provider serves the model {name:?}. Use one of: {known}.")]
    UnknownModel { name: String, known: String },
    #[error("Several providers serve the model {name:?}. Use one of: {known}.")]
    AmbiguousModel { name: String, known: String },
    #[error("model is \"secondary\", but the secondaryModel setting is not set. Name a model, or leave it out.")]
    NoSecondary,
    #[error("{model} has no reasoning effort {effort:?}. It accepts: {known}.")]
    UnknownEffort { model: String, effort: String, known: String },
    #[error(
        "Unknown agent id {0:?}: no run of this session has that worker. Copy an agent_id from a result, or use \
         resume_run for a run of another session."
    )]
    UnknownAgent(String),
    #[error("The worker {0} is still working. Wait for its run to end.")]
    AgentBusy(String),
    #[error("The worker {agent} came from the one-shot provider {provider} and cannot go on. Send its item anew.")]
    OneShot { agent: String, provider: String },
    #[error("Unknown run {0:?} in this workspace. Call swarm_results with no arguments to list the runs.")]
    UnknownRun(String),
    #[error("The run {run} cannot be opened: {problem}.")]
    Unreadable {
        run: String,
        #[serde(rename = "cause")]
        problem: Unreadable,
    },
    #[error("resume_run cannot take resume_agent_ids. Send those in a call of their own.")]
    ResumeBoth,
    #[error("resume_run alone finishes a run as it was, so it cannot take {0}. To change the run, send its items too.")]
    ResumeRunWith(&'static str),
    #[error("The new input has no items, so it would empty the run. Check it, or send resume_run alone.")]
    EmptyInput,
    #[error(
        "Items of this run have made edits in worktrees, so a new input may only add items after them. Send the \
         changed items in a call of their own."
    )]
    EditsMoved,
    #[error("Workers would be at depth {depth}, past the limit of {limit} ({setting}). Do this work yourself.")]
    TooDeep { depth: u32, limit: u32, setting: &'static str },
    #[error(
        "DSH allows {0} live subagents (subagent.maxActiveSubagents), and the others already wait for batches of \
         their own, so none of yours could start. Do this work yourself."
    )]
    NoSlot(usize),
    #[error("The user declined to start {tasks} tasks. Nothing ran. Ask how they want to go on.{words}")]
    Declined {
        tasks: usize,
        #[serde(skip)]
        words: String,
    },
}

#[derive(Debug, Serialize, thiserror::Error, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum NoIsolation {
    #[error("only the lead can ask for it")]
    NotTheLead,
    #[error("the elements of for_each would share their item's worktree")]
    SharedByElements,
    #[error("a resumed worker that began in the shared tree stays there")]
    BeganShared,
    #[error("the {0} provider cannot work in another folder")]
    FixedFolder(String),
}
