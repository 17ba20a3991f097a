//! What a group chat asks the user, in the user's language.

use crate::journal::team::chat::EndReason;
use crate::types::{Language, Question};

#[derive(Clone, Copy, PartialEq)]
pub enum Choice {
    End,
    Continue,
}

impl Choice {
    fn labels(self) -> [&'static str; 2] {
        match self {
            Self::End => ["End the chat", "结束群聊"],
            Self::Continue => ["Continue", "继续"],
        }
    }

    /// A label counts whether it was picked or typed, and in either language.
    pub fn read(answer: &str) -> Option<Self> {
        let answer = answer.trim().trim_end_matches(['.', '!', '。', '！']);
        [Self::End, Self::Continue].into_iter().find(|it| it.labels().iter().any(|it| it.eq_ignore_ascii_case(answer)))
    }
}

fn pick(language: Language, [english, chinese]: [&'static str; 2]) -> &'static str {
    match language {
        Language::English => english,
        Language::Chinese => chinese,
    }
}

pub fn who_speaks<'a>(language: Language, roles: impl Iterator<Item = &'a str>) -> Question {
    let question = pick(
        language,
        ["Who speaks next? You can also write to the group.", "下一位由谁发言？你也可以给群聊写一条消息。"],
    );
    Question::with_labels(question.into(), roles.chain([pick(language, Choice::End.labels())]))
}

/// With no reason to end, a round is over.
pub fn whether_to_go_on(language: Language, due: Option<EndReason>) -> Question {
    let news = match due {
        None => ["The team's chat has finished a round. ", "团队的群聊已完成一轮。"],
        Some(EndReason::TerminationMessage) => {
            ["A speaker has said that the team's chat is over. ", "有发言者表示群聊可以结束了。"]
        }
        Some(EndReason::MaxRounds) => {
            ["The team's chat has reached its limit of rounds. ", "团队的群聊已达到轮数上限。"]
        }
        Some(_) => ["The team's chat has reached its limit of turns. ", "团队的群聊已达到发言次数上限。"],
    };
    let how = ["Choose, or write to the group to go on.", "请选择，或给群聊写一条消息以继续。"];
    let labels = [Choice::End, Choice::Continue].map(|choice| pick(language, choice.labels()));
    Question::with_labels([pick(language, news), pick(language, how)].concat(), labels)
}
