use std::time::{Duration, Instant};

use serde_json::json;
use swarm::answer::{Expected, Judgement, Problem, judge};
use swarm::journal::Cause;

const CODER: Expected = Expected { array: None, schema: None, has_tools: true, may_give_up: true };
const NEG: &str = r#"{"label":"neg"}"#;

fn checked(message: &str) -> Judgement {
    judge(message, Expected { schema: Some(&json!({ "type": "object" })), ..CODER })
}

fn answer(text: &str) -> Judgement {
    Judgement::Answer(text.into())
}

#[test]
fn reasoning_is_never_the_answer() {
    let drafts = [
        "Maybe\n```json\n{\"label\":\"pos\"}\n```\nNo.\n",
        "```json\n{\"label\":\"pos\"}```",
        "An open fence:\n```json\n{\"label\":\"pos\"}\n",
        "It says \"great, and it's 5\" wide, a ` too {\"label\":\"pos\"}",
        "He wrote \"great",
        "Steps:\n\n    - so it is neg",
        "I end with `</think>`, as ever. TASK FAILED: no. <tool_call>{}",
        "",
    ];
    for draft in drafts {
        for (open, close) in [("<think>", "</think>"), ("", "</think>"), ("\n[THINK]", "[/THINK]\n\n")] {
            for last in [NEG.into(), format!("\n```json\n{NEG}\n```")] {
                assert_eq!(checked(&format!("{open}{draft}{close}{last}")), answer(NEG), "{open}{draft}{close}{last}");
            }
            assert_eq!(judge(&format!("{open}{draft}{close} No."), CODER), answer("No."), "{draft}");
        }
    }
    assert_eq!(judge("<think>a</think>One. <think>b</think>Two.", CODER), answer("One. Two."));
    assert_eq!(judge("a</think>b</think>c", CODER), answer("c"));
    assert_eq!(checked(&format!("<think>\n```\nx\n</think>\n```\n{NEG}\n```")), answer(NEG));
    for only_reasoning in ["<think>cut off", "so it is pos</think>\n"] {
        assert_eq!(judge(only_reasoning, CODER), Judgement::Failed(Cause::Blank));
    }
}

#[test]
fn a_tag_in_code_or_a_string_is_text() {
    let texts = [
        "Split at `</think>` first.\n",
        "Use:\n```py\ns.split(X)  # </think>\n```\nDone.",
        "~~~\n<think>a</think>\n~~~",
        "````md\n```\n</think>\n```\n````",
        "if (s.includes('</think>')) return",
        "The <think> tag opens it.",
        r#"{"note":"it \"ends\" at </think> ``` here","n":1}"#,
        "Like so:\n\n    cut(s) # at </think>\nDone.",
    ];
    for text in texts {
        assert_eq!(judge(text, CODER), answer(text));
        assert_eq!(judge(&format!("<think>hm</think>{text}"), CODER), answer(text.trim()));
    }
    assert_eq!(checked(&format!("hm</think>```json\n{}\n```", texts[6])), answer(texts[6]));
}

#[test]
fn one_value_is_taken_and_two_that_differ_are_asked_about() {
    let one = [
        format!("See [1] and [the docs](x) on {{braces}}: {NEG}."),
        format!("{{ \"label\": \"neg\" }}, that is:\n```JSON\n{NEG}\n```"),
        format!("```rust\nlet a = S {{ b: \"c\" }};\n```\n```{NEG}```"),
        format!("It is `{NEG}`"),
    ];
    one.iter().for_each(|message| assert_eq!(checked(message), answer(NEG), "{message}"));
    let unclear = [
        format!("```json\n{{\"label\":\"pos\"}}\n```\nNo: {NEG}"),
        format!("{{\"label\":\"pos\"}}\n{NEG}"),
        format!("{NEG} or rather {{\"label\":\"pos\",}}"),
        format!("{{\"all\": [{NEG}, oops]}}"),
        format!("{}1{}", "[".repeat(5_000), "]".repeat(5_000)),
        "negative".into(),
    ];
    for message in unclear {
        assert!(matches!(checked(&message), Judgement::AskAgain(Problem::Misfit(_))), "{message}");
    }
    assert_eq!(checked("```json\n1.10\n```"), answer("1.10"));
}

#[test]
fn a_tool_call_written_as_text_is_no_answer() {
    let tagged = [
        "<｜DSML｜tool_calls>\n<｜DSML｜invoke name=\"read\">\n</｜DSML｜invoke>\n</｜DSML｜tool_calls>",
        "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>read<｜tool▁sep｜>{}<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
        "<tool_call>\n{\"name\": \"read\", \"arguments\": {}}\n</tool_call>",
        "<function=read>\n<parameter=path>a</parameter>\n</function>",
        "<|tool_calls_section_begin|><|tool_call_begin|>functions.read:0<|tool_call_end|>",
        "<minimax:tool_call><invoke name=\"read\"></invoke></minimax:tool_call>",
        "[TOOL_CALLS]read[ARGS]{\"path\": \"a\"}",
        "<|python_tag|>{\"name\": \"read\"}",
        "<|channel|>commentary to=functions.read<|message|>{}<|call|>",
        "```tool_code\nread(path='a')\n```",
    ];
    let again = Judgement::AskAgain(Problem::ToolMarkup);
    for call in tagged {
        assert_eq!(judge(call, Expected::default()), again, "{call}");
        assert_eq!(checked(&format!("hm</think>Let me look.\n\n{call}\n")), again, "{call}");
        for report in [format!("````\n{call}\n````"), format!("It sent:\n{call}\nThat is the bug.")] {
            assert_eq!(judge(&report, CODER), answer(&report));
        }
    }
    for call in [r#"{"name": "read", "parameters": {"path": "a"}}"#, r#"[read(path="a")]"#] {
        assert_eq!(judge(call, CODER), again);
        assert_eq!(judge(call, Expected::default()), answer(call));
    }
    let mention = "Qwen opens with <tool_call> (see its template)";
    assert_eq!(judge(mention, CODER), answer(mention));
}

#[test]
fn a_worker_that_was_told_how_can_report_a_failure() {
    for message in ["TASK FAILED: no file\nI tried.", "hm</think>\n**TASK FAILED:** no file", "# TASK FAILED\nno file"]
    {
        assert_eq!(checked(message), Judgement::Failed(Cause::GaveUp("no file".into())), "{message}");
    }
    for text in ["The log says TASK FAILED: twice.", "Task failed twice, then passed."] {
        assert_eq!(judge(text, CODER), answer(text));
    }
    assert_eq!(judge("TASK FAILED: x", Expected::default()), answer("TASK FAILED: x"));
}

#[test]
fn a_model_that_repeats_itself_is_judged_quickly() {
    let start = Instant::now();
    for piece in
        ["[", "{", "[1,", " \"a", "\\\"", " 'a", "`", "` ", "```a\n", "~~~a\n", "<think>", "a <tool_call>", "[1] "]
    {
        checked(&piece.repeat(100_000));
    }
    assert!(start.elapsed() < Duration::from_secs(20));
}

#[test]
fn a_copy_of_the_schema_or_of_the_form_is_no_answer() {
    let schema = json!({ "type": "object", "properties": { "type": { "type": "string" } } });
    let judged = |text: &str| judge(text, Expected { schema: Some(&schema), ..Expected::default() });
    for copy in [&schema.to_string(), r#"{"type": "<text>"}"#, r#"{"type": "object", "properties": {"type": "bug"}}"#] {
        assert!(matches!(judged(copy), Judgement::AskAgain(_)), "{copy}");
    }
    assert_eq!(judged(r#"{"type": "object"}"#), Judgement::Answer(r#"{"type": "object"}"#.into()));
}
