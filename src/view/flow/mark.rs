//! What happens to a team apart from its messages. A mark is data, which the page puts in the user's language.

use serde::Serialize;
use serde_json::{Value, json};
use tsify::Tsify;

use crate::journal::team::{SYSTEM, Stopper, Team, TeamFact, Turn, TurnKind};
use crate::journal::{Cause, Fact, Outcome};

#[derive(Debug, Default, Serialize, Tsify)]
pub struct Mark {
    pub name: &'static str,
    /// The role that it is about, if any.
    pub role: String,
    /// A topic, a model or another role, as written.
    pub subject: String,
    /// As the journal has it, and in English.
    #[tsify(type = "[Coded, string] | null")]
    pub why: Option<(Value, String)>,
}

impl Mark {
    /// `team` has yet to fold the fact.
    pub(super) fn of(team: &Team, fact: &Fact, stopped: &[(usize, Stopper)]) -> Option<Self> {
        let named = |name| Self { name, ..Self::default() };
        let about = |name, role: &String| Self { role: role.clone(), ..named(name) };
        Some(match fact {
            Fact::Team(TeamFact::ChatStarted(rules)) => Self { subject: rules.topic.clone(), ..named("chat_started") },
            Fact::Team(TeamFact::ChatEnded(reason)) => {
                Self { why: Some((json!(reason), String::new())), ..named("chat_ended") }
            }
            Fact::Team(TeamFact::Checkpoint) => named("checkpoint"),
            Fact::Team(TeamFact::Resumed { .. } | TeamFact::Paused(None)) => named("resume"),
            Fact::Team(TeamFact::Paused(Some(pause))) => {
                Self { why: Some((json!(pause), pause.to_string())), ..named("paused") }
            }
            Fact::Team(TeamFact::Terminated) => named("terminated"),
            Fact::Team(TeamFact::Switched { role, model, .. }) => {
                Self { subject: model.model.clone(), ..about("switched", role) }
            }
            Fact::Team(TeamFact::ExchangeStopped { from, to }) => {
                Self { subject: to.clone(), ..about("exchange_stopped", from) }
            }
            Fact::Team(TeamFact::Sent(letter)) if letter.from == SYSTEM => Self::of_version_1(&letter.content),
            Fact::Ended { task, ending, .. } if ending.outcome != Outcome::Completed => {
                let (turn, role) = (team.turns.get(*task)?, &team.role_of(*task)?.name);
                match &ending.cause {
                    // A role may well have nothing to add to what it has sent.
                    Some(Cause::Blank) if turn.kind == TurnKind::Mail && !is_reply_due(team, turn) => return None,
                    Some(cause) => Self { why: Some((json!(cause), cause.to_string())), ..about("failed", role) },
                    None => match stopped.iter().find(|(stopped, _)| stopped == task) {
                        Some((_, Stopper::User)) => about("stopped_by_user", role),
                        Some((_, Stopper::Lead)) => about("stopped_by_lead", role),
                        None => about("interrupted", role),
                    },
                }
            }
            _ => return None,
        })
    }

    /// A journal of version 1 has only what the lead was told, in one of two sentences.
    fn of_version_1(notice: &str) -> Self {
        let between = |start, end| Some(notice.split_once(start)?.1.split_once(end)?.0);
        if let Some((from, to)) = between("The exchange between ", " was stopped").and_then(|it| it.split_once(" and "))
        {
            return Self { name: "exchange_stopped", role: from.into(), subject: to.into(), why: None };
        }
        let of_provider = |name: &str, verb, colon| {
            let (model, message) = (between("is paused. ", verb)?, between(colon, " No message is lost")?);
            Some(json!({ name: { "route": { "model": model }, "message": message } }))
        };
        let pause = of_provider("account", " refused the account", "account: ")
            .or_else(|| of_provider("outage", " admitted nothing", "(outageTimeoutMs): "))
            .or_else(|| Some(json!({ "budget": between("The budget of ", " tokens")? })))
            .or_else(|| Some(json!({ "storage": between("could not be written: ", " No message is lost")? })))
            .or_else(|| notice.contains("DSH's slots").then(|| json!("host_full")));
        Self { name: "paused", why: pause.map(|pause| (pause, String::new())), ..Self::default() }
    }
}

fn is_reply_due(team: &Team, turn: &Turn) -> bool {
    turn.reply.is_none() && team.letters_of(turn).any(|letter| letter.hops == 0)
}
