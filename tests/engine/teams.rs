//! Teams under random commands, faults and restarts, and the chat's rules.

use std::collections::BTreeMap;

use proptest::prelude::*;
use serde_json::{Value, json};
use swarm::engine::{Control, Effect, Event, LeadRecord, TicketId, UserAct, UserMessage};
use swarm::journal::team::{Delivery, Team};
use swarm::types::UserAnswer;

use crate::properties::{behaviour, config, settings};
use crate::world::{Behaviour, RUN, World};

/// The lead and its user.
struct Lead {
    world: World,
    /// The user's answers, last first. With none left there is no user.
    answers: Vec<&'static str>,
    asked: Vec<String>,
    mail: String,
    read_through: usize,
    results: BTreeMap<TicketId, Value>,
}

impl Lead {
    fn new(settings: Value, behaviour: Behaviour, seed: u64) -> Self {
        let mut world = World::new(settings, behaviour, seed);
        world.open_team(LeadRecord::default());
        let mut lead = Self {
            world,
            answers: vec![],
            asked: vec![],
            mail: String::new(),
            read_through: 0,
            results: BTreeMap::new(),
        };
        for name in ["a", "b", "c"] {
            lead.call("swarm_spawn", json!({ "roleName": name }));
        }
        lead
    }

    fn calm(settings: Value) -> Self {
        Self::new(settings, Behaviour { steps: 1, request_ms: 100, ..Behaviour::default() }, 1)
    }

    fn team(&self) -> &Team {
        self.world.engine.run(self.world.top).unwrap().team.as_ref().unwrap()
    }

    fn react(&mut self) {
        let handle = self.world.top;
        while let Some(effect) = self.world.team_effects.pop() {
            match effect {
                Effect::Return { ticket, text } => {
                    assert!(
                        self.results.insert(ticket, serde_json::from_str(&text).unwrap()).is_none(),
                        "a call returned twice"
                    );
                }
                Effect::Ask { ticket, question, .. } => {
                    self.asked.push(question.question);
                    let answer = self.answers.pop().map_or(UserAnswer::Nobody, |text| UserAnswer::Given(text.into()));
                    self.world.tell(Event::UserAnswered { run: handle, ticket, answer });
                }
                _ => {}
            }
        }
    }

    fn read_mail(&mut self) {
        let handle = self.world.top;
        while let Some(mail) =
            swarm::text::mail::collect(self.world.engine.run(handle).unwrap(), self.world.engine.settings())
        {
            self.mail += &mail.text;
            self.read_through = mail.through;
            self.world.tell(Event::LeadStepped { run: handle, through: Some(mail.through) });
        }
    }

    /// Gives `None` if the call has not returned after `patience`.
    fn try_call(&mut self, tool: &str, arguments: Value, patience: u64) -> Option<Value> {
        let (ticket, until) = (self.world.call_team("lead", tool, arguments), self.world.now + patience);
        loop {
            self.react();
            if self.results.contains_key(&ticket) || self.world.now >= until {
                return self.results.get(&ticket).cloned();
            }
            let next = until.min(self.world.now + 500);
            self.world.run_until(next);
            self.world.now = next;
        }
    }

    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.try_call(tool, arguments, 3_600_000).unwrap_or_else(|| panic!("{tool} hangs"))
    }

    /// Resume, or a message to a role.
    fn user_acts(&mut self, message: Option<(&str, &str)>) {
        let message = message.map(|(to, text)| UserMessage { to: to.into(), text: text.into() });
        let call = Box::new(crate::support::call(Value::Null));
        self.world.tell(Event::UserActed { run: self.world.top, call, act: UserAct { message, model: None } });
    }

    /// Each message's sender and receiver.
    fn routes(&self) -> Vec<String> {
        self.team().messages.iter().map(|it| format!("{}>{}", it.letter.from, it.letter.to)).collect()
    }

    fn restart(&mut self) {
        self.world.crash();
        self.world.team_effects.clear();
        self.world.open_team(LeadRecord { read_through: self.read_through, lost_call: None });
    }

    fn speakers(&mut self, arguments: Value) -> String {
        let report = self.call("swarm_next_turn", arguments);
        let speakers: String =
            report["turns"].as_array().unwrap().iter().map(|turn| turn["speaker"].as_str().unwrap()).collect();
        format!("{speakers} {}", report["endReason"].as_str().unwrap_or("open"))
    }
}

proptest! {
    #![proptest_config(config(400))]

    #[test]
    fn every_message_is_seen_once_and_in_order(
        actions in proptest::collection::vec((0..14u8, 0..3usize, prop_oneof![0..60u64, 0..3_000u64]), 1..12),
        mut settings in settings(), behaviour in behaviour(), seed: u64,
    ) {
        settings["maxPeerHops"] = 2.into();
        settings["maxAgents"] = 100.into();
        let mut lead = Lead::new(settings, Behaviour { nests: 0.0, ..behaviour }, seed);
        lead.world.ledger.checks_prefixes = true;
        lead.call("swarm_set_topology", json!({ "mode": "peer" }));
        lead.call("swarm_start_chat", json!({ "topic": "Anything" }));
        for (number, (action, role, pause)) in actions.into_iter().enumerate() {
            let role = ["a", "b", "c"][role];
            let letter = |wait| json!({ "to": role, "content": format!("order-{number}."), "wait": wait });
            match action {
                0..=3 => _ = lead.call("swarm_send_to", letter(action == 0)),
                4 => _ = lead.call("swarm_interrupt", json!({ "roleName": role })),
                5 => _ = lead.call("swarm_spawn", json!({ "roleName": role })),
                6 => _ = lead.call("swarm_next_turn", json!({ "turns": 2 })),
                7 => lead.world.control(Control::Cancel),
                8 => lead.read_mail(),
                9 => {
                    lead.try_call("swarm_next_turn", json!({ "turns": 3 }), pause);
                    lead.restart();
                }
                10 => lead.user_acts(Some((role, &format!("typed-{number}.")))),
                11 => {
                    let turn = lead.team().role(role).unwrap().open_turn;
                    lead.world.control(Control::StopTask(turn.unwrap_or(0)));
                }
                _ => lead.restart(),
            }
            lead.world.run_until(lead.world.now + pause);
        }

        lead.world.finish();
        lead.world.heal();
        for _ in 0..2 {
            for role in ["a", "b", "c"] {
                lead.call("swarm_send_to", json!({ "to": role, "content": "Last" }));
            }
            lead.world.finish();
        }
        lead.read_mail();
        prop_assert!(lead.world.engine.is_idle());

        // A role that starts afresh is shown its earlier messages, apart from the new ones.
        let fresh = |prompt: &str| prompt.rsplit("</swarm_history>").next().unwrap().to_owned();
        let sessions: Vec<String> = lead.world.sessions.values().map(|it| it.prompts.iter().map(|(_, prompt)| fresh(prompt)).collect()).collect();
        let mut places = BTreeMap::new();
        for message in lead.team().messages.iter().filter(|it| it.letter.content.starts_with(['l', 'o', 't'])) {
            let (content, to) = (&message.letter.content, &message.letter.to);
            if matches!(message.delivery, Delivery::Handed(_)) {
                prop_assert!(!lead.mail.contains(content));
                continue;
            }
            let readers = sessions.iter().chain([&lead.mail]).enumerate();
            let seen: Vec<_> = readers.flat_map(|(reader, text)| text.match_indices(content).map(move |(at, _)| (reader, at))).collect();
            prop_assert_eq!(seen.len(), 1, "{} for {}", content, to);
            prop_assert!(places.insert((seen[0].0, message.letter.from == "human"), seen[0].1).is_none_or(|before| before < seen[0].1), "{} is out of order", content);
        }
    }
}

#[test]
fn speakers_are_chosen_in_four_ways() {
    let mut lead = Lead::calm(json!({}));
    let start = |lead: &mut Lead, selection| {
        lead.call("swarm_start_chat", json!({ "topic": "x", "speakerSelection": selection }))
    };
    start(&mut lead, "round_robin");
    assert_eq!(lead.speakers(json!({ "turns": 4 })), "abca open");
    lead.restart();
    assert_eq!(lead.speakers(json!({})), "b open");

    start(&mut lead, "random");
    let random = lead.speakers(json!({ "turns": 30 }));
    assert!(!["aa", "bb", "cc"].iter().any(|twice| random.contains(twice)), "{random}");
    assert!(["ab", "ac", "ba", "cb"].iter().all(|pair| random.contains(pair)), "{random}");

    start(&mut lead, "auto");
    assert_eq!(lead.call("swarm_next_turn", json!({}))["code"], "invalid_argument");
    assert_eq!(lead.speakers(json!({ "speaker": "c" })), "c open");

    start(&mut lead, "manual");
    lead.answers = vec!["a", "Stay on the subject", "c"];
    assert_eq!(lead.speakers(json!({ "turns": 2 })), "ca open");
    assert_eq!(lead.call("swarm_next_turn", json!({}))["code"], "unavailable");
    lead.answers = vec!["end the chat."];
    assert_eq!(lead.speakers(json!({})), " user");
}

#[test]
fn the_user_has_as_much_say_as_the_mode_gives() {
    for (mode, answers, limit, outcome, questions) in [
        ("NEVER", vec![], json!({ "maxTurns": 4 }), "abca max_turns", 0),
        ("TERMINATE", vec![], json!({ "maxRounds": 2 }), "abcabc max_rounds", 1),
        ("TERMINATE", vec!["End the chat", "Continue"], json!({ "maxTurns": 2 }), "abcab max_turns", 2),
        ("ALWAYS", vec!["End the chat", "Think harder"], json!({}), "abcabc user", 2),
        ("NEVER", vec![], json!({ "terminationMessage": "Done" }), "a termination_message", 0),
    ] {
        let (mut lead, mut rules) = (Lead::calm(json!({ "humanInputMode": mode })), limit);
        rules["topic"] = "x".into();
        lead.answers = answers;
        lead.call("swarm_start_chat", rules);
        assert_eq!((lead.speakers(json!({ "turns": 20 })).as_str(), lead.asked.len()), (outcome, questions));
        assert_eq!(lead.team().pending_questions().count(), 0);
        assert_eq!(lead.call("swarm_ask_user", json!({ "question": "Well?" }))["code"], "unavailable");
    }
}

#[test]
fn a_chat_in_which_nobody_can_speak_ends() {
    let mut lead = Lead::calm(json!({}));
    lead.world.behaviour.host_faults = 1.0;
    lead.call("swarm_start_chat", json!({ "topic": "x" }));
    assert_eq!(lead.speakers(json!({ "turns": 20 })), "abc no_replies");
}

#[test]
fn a_chat_on_a_dead_route_tells_the_lead_why() {
    let mut lead = Lead::calm(json!({}));
    lead.world.behaviour.rejections = 1.0;
    lead.call("swarm_start_chat", json!({ "topic": "x" }));
    let report = lead.call("swarm_next_turn", json!({ "turns": 20 })).to_string();
    assert!(report.contains("INVALID_REQUEST"), "{report}");
}

#[test]
fn checkpoints_follow_their_frequency() {
    for (frequency, expected) in [("manual", 1), ("auto", 4), ("per_turn", 6)] {
        let mut lead = Lead::calm(json!({ "checkpoint": { "frequency": frequency } }));
        lead.call("swarm_start_chat", json!({ "topic": "x" }));
        lead.speakers(json!({ "turns": 2 }));
        assert_eq!(lead.call("swarm_checkpoint", json!({}))["roleCount"], 3);
        let journal = String::from_utf8(lead.world.ledger.journal(RUN)).unwrap();
        assert_eq!(journal.matches(r#"{"team":"checkpoint"}"#).count(), expected, "{frequency}");
    }
}

#[test]
fn a_team_pauses_on_an_empty_account_or_a_spent_budget_and_loses_no_message() {
    let mut lead = Lead::calm(json!({ "budgetTokens": 3_000 }));
    let ask = |lead: &mut Lead| lead.call("swarm_send_to", json!({ "to": "a", "content": "Work", "wait": true }));
    lead.world.behaviour.balance = Some(0);
    assert!(ask(&mut lead)["message"].as_str().unwrap().contains("refused the account"));
    lead.world.behaviour.balance = None;
    assert!(ask(&mut lead)["reply"].is_string());
    assert_eq!(lead.world.tally.served.len(), 2);
    ask(&mut lead);
    lead.restart();
    assert!(ask(&mut lead)["message"].as_str().unwrap().contains("budget of 3000"));
    assert_eq!(lead.world.tally.tokens, 3_000);
}

#[test]
fn a_reply_whose_call_was_lost_in_a_crash_comes_as_mail() {
    let mut lead = Lead::calm(json!({}));
    let reply = lead.call("swarm_send_to", json!({ "to": "a", "content": "Work", "wait": true }))["reply"].clone();
    let Delivery::Handed(call) = lead.team().messages.last().unwrap().delivery.clone() else { panic!("not handed") };
    lead.world.crash();
    lead.world.open_team(LeadRecord { read_through: 0, lost_call: Some(call) });
    lead.read_mail();
    assert!(lead.mail.contains(reply.as_str().unwrap()));
}

#[test]
fn the_user_gets_a_turn_of_their_own_and_the_lead_its_report() {
    let mut lead = Lead::calm(json!({}));
    let send = |lead: &mut Lead| lead.try_call("swarm_send_to", json!({ "to": "a", "content": "Work" }), 0);
    send(&mut lead);
    send(&mut lead);
    lead.user_acts(Some(("a", "Hurry")));
    lead.world.finish();
    assert_eq!(lead.routes()[2..], ["human>a", "a>orchestrator", "a>human", "a>orchestrator"]);
}

#[test]
fn a_stopped_role_takes_the_users_message_and_otherwise_rests() {
    for (message, rest) in [
        (Some(("a", "Instead")), vec!["human>a", "system>orchestrator", "a>human"]),
        (None, vec!["system>orchestrator"]),
    ] {
        let mut lead = Lead::calm(json!({}));
        lead.world.behaviour.request_ms = 60_000;
        lead.try_call("swarm_send_to", json!({ "to": "a", "content": "Work" }), 0);
        lead.world.run_until(lead.world.now + 2_000);
        lead.user_acts(message);
        lead.world.control(Control::StopTask(3));
        lead.world.finish();
        assert_eq!(lead.routes()[1..], rest);
    }
}

#[test]
fn what_the_user_writes_to_the_group_on_the_last_turn_reaches_the_lead_and_the_next_speaker() {
    let mut lead = Lead::calm(json!({ "humanInputMode": "ALWAYS" }));
    lead.answers = vec!["Think harder"];
    lead.call("swarm_start_chat", json!({ "topic": "x" }));
    assert_eq!(lead.call("swarm_next_turn", json!({ "turns": 3 }))["userWrote"], json!(["Think harder"]));
    assert!(lead.call("swarm_next_turn", json!({})).get("userWrote").is_none());
    assert!(lead.world.sessions.values().flat_map(|it| &it.prompts).any(|(_, prompt)| prompt.contains("Think harder")));
}

#[test]
fn a_pause_is_journalled_and_the_user_lifts_it() {
    let mut lead = Lead::calm(json!({}));
    lead.world.behaviour.balance = Some(0);
    lead.call("swarm_send_to", json!({ "to": "a", "content": "Work", "wait": true }));
    assert!(lead.team().pause.is_some());
    lead.world.behaviour.balance = None;
    lead.user_acts(None);
    lead.world.finish();
    assert_eq!((&lead.team().pause, lead.routes().last().unwrap().as_str()), (&None, "a>orchestrator"));
}
