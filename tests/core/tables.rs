use serde_json::{Value, json};
use swarm::batch::table::{self, FileText};
use swarm::journal::Status;
use swarm::report::{self, Format};

use crate::runs::{answered, closed, failed};

fn read(name: &str, text: &str, wanted: &[&str]) -> Result<Vec<String>, String> {
    let wanted: Vec<String> = wanted.iter().map(|name| name.to_string()).collect();
    let table = table::read(name, &FileText { text: text.into(), is_legacy: false }, &wanted);
    table.map(|table| table.items).map_err(|problem| problem.to_string())
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let rows =
        [json!({ "id": "007", "full name": "Lovelace, Ada" }), json!({ "id": "1,50", "full name": "A \"b\"\nc" })];
    for text in [
        "id,full name\n007,\"Lovelace, Ada\"\n\"1,50\",\"A \"\"b\"\"\nc\"",
        "\u{feff}id;full name\r\n007;Lovelace, Ada\r\n1,50;\"A \"\"b\"\"\r\nc\"\r\n",
        "id\tfull name\r007\tLovelace, Ada\r1,50\t\"A \"\"b\"\"\nc\"\r",
        "sep=;\r\nid;full name\n007;Lovelace, Ada\n1,50;\"A \"\"b\"\"\nc\"\n",
        "People;;\n;;\n id ; full name ;\n007;Lovelace, Ada;\n\n;;\n1,50;\"A \"\"b\"\"\nc\";\n;;\n",
        "```csv\nid; full name\n007; Lovelace, Ada\n1,50;\"A \"\"b\"\"\nc\"\n```\n",
        "People, by id\n\nid;full name\n007;Lovelace, Ada\n1,50;\"A \"\"b\"\"\nc\"\n",
    ] {
        for wanted in [&["full name"][..], &[]] {
            assert_eq!(
                read("a.CSV", text, wanted).unwrap(),
                rows.iter().map(Value::to_string).collect::<Vec<_>>(),
                "{text:?}"
            );
        }
    }
}

#[test]
fn one_column_may_hold_commas() {
    let items = read("a.csv", "comment\nGood, fast\nBad; slow\n\"Fine, \"\"ok\"\"\"\n", &["comment"]).unwrap();
    assert_eq!(items, ["Good, fast", "Bad; slow", "Fine, \"ok\""].map(|text| json!({ "comment": text }).to_string()));
}

#[test]
fn lines_and_json_keep_their_values_as_written() {
    assert_eq!(read("a.txt", " a, b \r\n\r\nc\r\nc", &[]).unwrap(), ["a, b", "c", "c"]);
    assert_eq!(read("a.json", "[\"a\", 1.10, null]", &[]).unwrap(), ["a", "1.10"]);
    let rows = ["{\"n\":12345678901234567890123}", "{\"m\":1.0}"];
    for text in [
        rows.join("\r\n\r\n"),
        format!("[{}]", rows.join(",")),
        format!("{{\"count\":2,\"data\":[{}]}}", rows.join(",")),
    ] {
        assert_eq!(read("a.jsonl", &text, &[]).unwrap(), rows);
    }
}

#[test]
fn an_ambiguous_file_gets_its_cause_and_line() {
    for (name, text, cause) in [
        ("a.csv", "a,b\n1,2\n3,4,5\n6,7\n", "line 3 has 3 fields"),
        ("a.csv", "a,b\n1,\"2\n3,4\n", "line 2 is never closed"),
        ("a.csv", "a,b;c\n1,2;3\n4,5;6\n", "could be separated by"),
        ("a.csv", "a, b\n1, \"2\"\n", "line 2 has a space"),
        ("a.csv", "Id,id\n1,2\n", "two columns named"),
        ("a.csv", "PK\u{3}\u{4}\0\0", "binary"),
        ("a.jsonl", "{\"a\":1}\n{\"a\":}\n", "line 2 is not valid JSON"),
        ("a.json", "[{\"a\":1}, 2]", "entry 2"),
    ] {
        let problem = read(name, text, &[]).unwrap_err();
        assert!(problem.contains(cause), "{problem}");
    }
}

#[test]
fn no_cell_of_an_output_file_becomes_a_formula_or_markup() {
    let items = json!(["{\"id\":-5,\"Result\":\"=1+1\"}", "{\"id\":1.10,\"Result\":\" @x\"}", "{\"id\":\"-1+1\"}"]);
    let endings = vec![answered("{\n\"label\": \"a|<b>\\nc\", \"outcome\": [1]}"), failed("+No"), None];
    let mut run = closed(items, endings, Status::Cancelled);
    run.plan.columns = vec!["id".into(), "Result".into()];
    run.plan.stages[0].schema = Some(json!({ "properties": { "label": {} } }));
    insta::assert_snapshot!(
        [Format::Csv, Format::JsonLines, Format::Markdown].map(|format| report::output(&run, format)).join("\n")
    );
}
