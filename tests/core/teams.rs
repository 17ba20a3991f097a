use serde_json::json;
use swarm::journal::team::{Team, TeamFact, memory};
use swarm::plan::team::Request;

fn ranked(entries: &[(&str, &[&str])], query: &str) -> Vec<(String, usize)> {
    let mut team = Team::default();
    for (text, tags) in entries {
        let tags = tags.iter().map(|tag| tag.to_string()).collect();
        team.apply(0, TeamFact::Remembered { text: text.to_string(), tags, by: "a".into() });
    }
    memory::search(&team.memories, query, 3).into_iter().map(|hit| (hit.id, hit.score)).collect()
}

#[test]
fn tags_count_double_and_the_newer_wins_a_tie() {
    let entries: [(&str, &[&str]); 5] = [
        ("Use a cache", &[]),
        ("Slow start", &["Cache"]),
        ("The CACHE, again", &[]),
        ("cached caches", &[]),
        ("cache size", &[]),
    ];
    assert_eq!(ranked(&entries, "cache size"), [("mem-5".into(), 2), ("mem-2".into(), 2), ("mem-3".into(), 1)]);
}

#[test]
fn part_of_a_chinese_or_japanese_sentence_matches() {
    let entries: [(&str, &[&str]); 3] =
        [("我们决定使用Redis数据库连接池。", &[]), ("明日の会議は延期します", &[]), ("数量不足", &[])];
    for (query, id) in [("连接池", "mem-1"), ("redis", "mem-1"), ("池", "mem-1"), ("会議はいつ？", "mem-2")] {
        assert_eq!(ranked(&entries, query).into_iter().map(|(id, _)| id).collect::<Vec<_>>(), [id], "{query}");
    }
}

#[test]
fn loose_arguments_are_read_and_wrong_ones_are_named() {
    for (tool, arguments) in [
        ("swarm_spawn", json!({ "role_name": "a", "model": "pro", "systemPrompt": null })),
        ("swarm_send_to", json!({ "to": "a", "content": 7, "wait": "True" })),
        ("swarm_ask_user", json!({ "question": "?", "options": "[\"yes\", \"no\"]" })),
        ("swarm_set_context", json!({ "key": "k", "value": "" })),
        ("swarm_list_children", json!({ "swarmId": 2 })),
    ] {
        Request::read(tool, arguments).unwrap();
    }
    for (tool, arguments, cause) in [
        ("swarm_spawn", json!({}), "roleName"),
        ("swarm_set_topology", json!({ "mode": "ring" }), "parent-child"),
        ("swarm_terminate", json!({ "roleName": "a" }), "roleName"),
        ("swarm_send_to", json!({ "to": "a", "content": "x".repeat(300_000) }), "over 200000 bytes"),
    ] {
        let message = Request::read(tool, arguments).unwrap_err().message;
        assert!(message.contains(cause), "{message}");
    }
}
