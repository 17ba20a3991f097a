//! The question before a large run.

use super::{Call, CallError, Prepared, template};
use crate::types::model::{Model, Usage};
use crate::types::price::{Cost, Price};
use crate::types::settings::Settings;
use crate::types::{CARD_CALL, Language, Question, UserAnswer, listed};

/// Each in English, then in Chinese.
const YES: [&str; 2] = ["Start", "开始"];
const TRY: [&str; 2] = ["Try a sample first", "先试运行样本"];
const NO: [&str; 2] = ["Do not start", "不开始"];
/// A typed answer is a yes if it has one of these words, and none but these and the fillers.
const YES_WORDS: &str = "start yes y yeah yep yup ok okay sure go proceed continue confirm run do \
                         开始 开始吧 是 是的 好 好的 好啊 好吧 行 可以 确认 确定 同意 继续 对 嗯 没问题";
const FILLERS: &str = "please ahead on it them all now thanks 请 谢谢";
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
    let pick = |english: String, chinese: String| if call.language == Language::Chinese { chinese } else { english };
    let (name, least) = (&run.plan.description, run.has_for_each().then(|| pick("at least ".into(), "至少".into())));
    let models =
        listed(prepared.models().into_iter().map(|Model { model, reasoning_effort, .. }| match reasoning_effort {
            Some(effort) => pick(format!("{model} (effort {effort})"), format!("{model}（推理强度 {effort}）")),
            None => model.clone(),
        }));
    let projection = run.projection().map(|all| (all.tokens, all.cost));
    let is_sampled = projection.is_some();
    let (tokens, cost) = projection.unwrap_or_else(|| guess(prepared, settings));
    let cost = cost.map(|cost| pick(format!(", or {cost} at list price"), format!("，按标价约 {cost}")));
    let (least, cost) = (least.unwrap_or_default(), cost.unwrap_or_default());
    let sentences = [
        Some(pick(
            format!("Start {least}{workers} workers for “{name}”, on {models}?"),
            format!("要为“{name}”启动{least} {workers} 个子智能体吗？模型为 {models}。"),
        )),
        prepared.source.as_ref().map(|it| pick(format!("The items come from {it}."), format!("条目来自 {it}。"))),
        prepared.output_file.as_ref().map(|it| pick(format!("The answers go to {it}."), format!("回答将写入 {it}。"))),
        Some(match is_sampled {
            true => pick(
                format!("By its sample, the whole run takes {tokens} tokens{cost}."),
                format!("按样本推算，整次运行需要 {tokens} Token{cost}。"),
            ),
            false => pick(
                format!("A rough estimate is {tokens} tokens{cost}. Thinking or long answers can multiply that."),
                format!("粗略估计需要 {tokens} Token{cost}。思考或较长的回答可能使用量成倍增加。"),
            ),
        }),
        Some(match prepared.budget {
            Some(n) => pick(format!("The run pauses at {n} tokens."), format!("用量达到 {n} Token 时会暂停。")),
            None => pick("The run has no budget.".into(), "本次运行没有预算上限。".into()),
        }),
    ];
    let can_sample = prepared.rest.is_none() && prepared.first_tasks().nth(1).is_some();
    let offered = [YES, TRY, NO].into_iter().filter(|label| can_sample || *label != TRY);
    let labels = offered.map(|[english, chinese]| if call.language == Language::Chinese { chinese } else { english });
    let text = sentences.into_iter().flatten().collect::<Vec<_>>().join(&pick(" ".into(), String::new()));
    Some(Question::with_labels(text, labels))
}

/// "Yes, but only ten" is none: the lead must hear it first.
fn is_yes(answer: &str) -> bool {
    let answer = answer.to_lowercase();
    let is_in = |list: &str, word: &str| list.split(' ').any(|known| known == word);
    let mut words =
        answer.split(|c: char| c.is_whitespace() || ",.!，。！、".contains(c)).filter(|word| !word.is_empty());
    words.clone().any(|word| is_in(YES_WORDS, word)) && words.all(|word| is_in(YES_WORDS, word) || is_in(FILLERS, word))
}

/// A large run starts only on the user's yes, or where there is no user to ask.
pub fn require_consent(prepared: &mut Prepared, answer: UserAnswer) -> Result<(), CallError> {
    let words = match answer {
        UserAnswer::Nobody => return Ok(()),
        UserAnswer::Given(choice) if is_yes(&choice) => return Ok(()),
        UserAnswer::Given(choice) if TRY.contains(&choice.as_str()) => {
            prepared.take_sample(prepared.first_tasks().count().div_ceil(4).min(SAMPLE));
            prepared.notes.push("The user chose to try a sample first.".into());
            return Ok(());
        }
        UserAnswer::Given(words) if !NO.contains(&words.as_str()) => format!(" They wrote: {words}"),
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
