//! The question before a large run.

use super::{Call, CallError, Prepared, template};
use crate::types::model::Usage;
use crate::types::price::{Cost, Price};
use crate::types::settings::Settings;
use crate::types::{CARD_CALL, Question, UserAnswer, listed};

const YES: &str = "Start";
const TRY: &str = "Try a sample first";
const NO: &str = "Do not start";
const SAMPLE: usize = 20;

/// What a worker is taken to use beside its task, until a sample has shown it.
const DIRECT: Usage = Usage { input: 40, cached: 0, output: 200, thinking: 0 };
const AGENT: Usage = Usage { input: 40_000, cached: 32_000, output: 2_000, thinking: 0 };
const BYTES_PER_TOKEN: usize = 4;

/// It is asked for items that the user has not agreed to yet: those of a new input, or the rest after a sample.
pub(super) fn question(prepared: &Prepared, call: &Call, settings: &Settings) -> Option<Question> {
    let (run, workers) = (&prepared.run, workers(prepared));
    let is_unasked = prepared.is_new || run.has_new_plan() || run.is_sample();
    let is_by_lead = call.caller.depth == 0 && !call.caller.call_id.starts_with(CARD_CALL);
    if !is_unasked || !is_by_lead || workers <= settings.confirm_above.count() {
        return None;
    }
    let least = if run.has_for_each() { "at least " } else { "" };
    let models = listed(prepared.models().into_iter().map(|model| match &model.reasoning_effort {
        Some(effort) => format!("{} (effort {effort})", model.model),
        None => model.model.clone(),
    }));
    let priced = |cost: Option<Cost>| cost.map(|cost| format!(", or {cost} at list price")).unwrap_or_default();
    let estimate = match run.projection() {
        Some(all) => format!("By its sample, the whole run takes {} tokens{}.", all.tokens, priced(all.cost)),
        None => {
            let (tokens, cost) = guess(prepared, settings);
            format!("A rough estimate is {tokens} tokens{}. Thinking or long answers can multiply that.", priced(cost))
        }
    };
    let sentences = [
        Some(format!("Start {least}{workers} workers for “{}”, on {models}?", run.plan.description)),
        prepared.source.as_ref().map(|source| format!("The items come from {source}.")),
        prepared.output_file.as_ref().map(|file| format!("The answers go to {file}.")),
        Some(estimate),
        Some(prepared.budget.map_or("The run has no budget.".into(), |n| format!("The run pauses at {n} tokens."))),
    ];
    let can_sample = prepared.rest.is_none() && prepared.first_tasks().nth(1).is_some();
    let labels = [YES, TRY, NO].into_iter().filter(|label| can_sample || *label != TRY);
    Some(Question::with_labels(sentences.into_iter().flatten().collect::<Vec<_>>().join(" "), labels))
}

/// A large run starts only on the user's yes, or where there is no user to ask.
pub fn require_consent(prepared: &mut Prepared, answer: UserAnswer) -> Result<(), CallError> {
    let words = match answer {
        UserAnswer::Nobody => return Ok(()),
        UserAnswer::Given(choice) if choice == YES => return Ok(()),
        UserAnswer::Given(choice) if choice == TRY => {
            prepared.take_sample(prepared.first_tasks().count().div_ceil(4).min(SAMPLE));
            prepared.notes.push("The user chose to try a sample first.".into());
            return Ok(());
        }
        UserAnswer::Given(words) if words != NO => format!(" They wrote: {words}"),
        UserAnswer::Given(_) | UserAnswer::Cancelled => String::new(),
    };
    Err(CallError::Declined { tasks: prepared.first_tasks().count(), words })
}

/// The stages that are sure to run for this task.
fn stages_left(prepared: &Prepared, index: usize) -> std::ops::Range<usize> {
    let (stages, task) = (&prepared.run.plan.stages, prepared.run.tasks.get(index));
    task.map_or(0, |task| task.stage())..stages.iter().position(|it| it.for_each.is_some()).unwrap_or(stages.len())
}

fn workers(prepared: &Prepared) -> usize {
    let elements = prepared.run.rows().filter(|(.., task)| task.element.is_some() && !task.is_completed()).count();
    prepared.first_tasks().map(|index| stages_left(prepared, index).len()).sum::<usize>() + elements
}

/// From the prompts of a few items.
fn guess(prepared: &Prepared, settings: &Settings) -> (u64, Option<Cost>) {
    let (plan, all) = (&prepared.run.plan, prepared.first_tasks().collect::<Vec<_>>());
    let few: Vec<usize> = all.iter().copied().step_by(all.len().div_ceil(SAMPLE).max(1)).collect();
    let (mut tokens, mut costs) = (0, Vec::new());
    for (&index, task) in few.iter().filter_map(|index| Some((index, plan.tasks.get(*index)?))) {
        let values = template::values(&plan.columns, &task.item, None);
        for (number, stage) in stages_left(prepared, index).filter_map(|at| Some((at, plan.stages.get(at)?))) {
            let own = Some(task).filter(|_| number == 0);
            let kind = own.and_then(|task| task.kind.as_ref()).unwrap_or(&stage.kind);
            let model = own.and_then(|task| task.model.as_ref()).or(stage.model.as_ref()).unwrap_or(&prepared.model);
            let mut usage = if kind.is_direct() { DIRECT } else { AGENT };
            usage.input += (template::fill(&stage.template, &values).len() / BYTES_PER_TOKEN) as u64;
            tokens += usage.total();
            costs.push(Price::of(&settings.prices, model).map(|price| price.cost(usage)));
        }
    }
    let times = all.len() as f64 / few.len().max(1) as f64;
    let cost = costs.into_iter().reduce(|sum, cost| sum?.plus(&cost?)).flatten();
    (((tokens as f64 * times) as u64).next_multiple_of(1_000), cost.map(|it| Cost { amount: it.amount * times, ..it }))
}
