use swarm::journal::Access;
use swarm::text::access::{changed_files, refusal};
use swarm::text::features::{Missing, report};
use swarm::text::reopening::{Limit, limit_of, tagged, with_crash_note};
use swarm::types::Language;

fn only(key: &'static str, value: &'static str) -> impl Fn(&str) -> Option<String> {
    move |name| (name == key).then(|| value.into())
}

#[test]
fn a_message_to_the_parent_is_refused_under_each_of_its_names() {
    let parent = ["session-1".to_string(), "lead".to_string()];
    for key in ["agent_id", "agent", "name"] {
        let refused = |to| refusal(Access::Full, "send_message", &only(key, to), &parent).is_some();
        assert_eq!([refused("session-1"), refused("lead"), refused("its-own-child")], [true, true, false], "{key}");
    }
}

#[test]
fn a_patch_names_each_file_that_it_touches() {
    let patch = "*** Begin Patch\r\n*** Update File: a b.txt\r\n*** Move to: c.txt\r\n@@\r\n+*** Add File: text\r\n\
                 *** Delete File: d\r\n*** Add File: 新.txt\r\n*** End Patch";
    assert_eq!(changed_files("apply_patch", &only("input", patch)), ["a b.txt", "c.txt", "d", "新.txt"]);
}

#[test]
fn a_label_keeps_the_limit_whatever_the_task_is_called() {
    for label in ["Review: a.js", "Review: [plain]", "Review: x [explore]"] {
        assert_eq!(limit_of(&tagged(label, Access::ReadOnly, false)), Some(Limit::Access(Access::ReadOnly)));
        assert_eq!(limit_of(&tagged(label, Access::None, false)), Some(Limit::Access(Access::None)));
        assert!(matches!(limit_of(&tagged(label, Access::Full, true)), Some(Limit::Refused(_))));
    }
    assert_eq!(limit_of(&tagged("Review: a.js", Access::Full, false)), None);
}

#[test]
fn a_worker_is_warned_of_a_command_that_could_not_be_ended() {
    let prompt = with_crash_note("Migrate it", "psql -c \"drop\"\nnext", false);
    assert!(prompt.starts_with("Migrate it\n\n"));
    assert!(prompt.contains(r#"was "psql -c \"drop\" next". That may still be running."#), "{prompt}");
}

#[test]
fn a_complete_host_gets_no_report() {
    assert_eq!(report(&[], Language::English), None);
    for language in [Language::English, Language::Chinese] {
        let text = report(&[Missing::Jobs, Missing::Files], language).unwrap();
        assert_eq!(text.lines().filter(|line| line.is_ascii() == (language == Language::English)).count(), 3);
    }
}

#[test]
fn a_reply_to_the_user_is_not_the_answer() {
    use swarm::engine::{History, LogEntry};
    let history = |script: &str| {
        let entry = |word: &str| match word {
            "prompt" => LogEntry::Heard("task".into()),
            "user" => LogEntry::UserWrote,
            "tool" => LogEntry::Worked,
            "completed" | "aborted" | "error" | "max-tokens" => LogEntry::TurnEnded(word.into()),
            text => LogEntry::Said(text.into()),
        };
        match History::of(&script.split(", ").map(entry).collect::<Vec<_>>(), Some("task")) {
            History::Answered(text) => text,
            other => format!("{other:?}"),
        }
    };
    for (script, answer) in [
        ("prompt, tool, Report, completed", "Report"),
        ("prompt, Report", "Unfinished"),
        ("prompt, Wrong, completed, prompt", "Unfinished"),
        ("prompt, Report, user, prompt, Noted, completed", "Report"),
        ("prompt, Report, user, tool, Done, user, Noted, completed", "Report"),
        ("prompt, Report, user, error", "Report"),
        ("prompt, Report, completed, user, Noted, completed", "Report"),
        ("prompt, Report, user, TASK ANSWER: Better, completed", "Better"),
        ("prompt, Repo, user, Noted, max-tokens", "Unfinished"),
        ("prompt, tool, user, tool, Report, completed", "Report"),
        ("prompt, tool, user, Noted, completed", "Unfinished"),
        ("prompt, tool, user, Noted, completed, prompt, Report, completed", "Report"),
        ("prompt, Repo, aborted, user, Noted, completed", "Unfinished"),
    ] {
        assert_eq!(history(script), answer, "{script}");
    }
}
