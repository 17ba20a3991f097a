use encoding_rs::{GBK, SHIFT_JIS, UTF_8, WINDOWS_1252};
use serde_json::{Value, json};
use swarm::journal::Status;
use swarm::plan::Format;
use swarm::plan::table::{self, ItemFile, Wanted};

use crate::runs::{answered, closed, failed, output};
use crate::support::names;

fn read(name: &str, text: &str, wanted: &[&str]) -> Result<Vec<String>, String> {
    let wanted: Vec<String> = wanted.iter().map(|name| name.to_string()).collect();
    let table =
        table::read(name, &ItemFile { bytes: text.into(), region: None }, Wanted { columns: &wanted, max_items: 5 });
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
fn a_legacy_encoding_is_detected_and_named() {
    let read = |bytes: &[u8], region: &str| {
        let file = ItemFile { bytes: bytes.into(), region: Some(region.into()) };
        table::read("a.txt", &file, Wanted { columns: &[], max_items: 5 })
    };
    for (text, encoding, region) in [
        ("Dupont;Général", WINDOWS_1252, "US"),
        ("Müller\nBjörn", WINDOWS_1252, "419"),
        ("张三\n李四", GBK, "US"),
        ("好\n坏", GBK, "CN"),
        ("名前\n東京", SHIFT_JIS, "JP"),
        ("Général 好", UTF_8, "CN"),
    ] {
        let table = read(&encoding.encode(text).0, region).unwrap();
        assert_eq!((table.items.join("\n").as_str(), table.encoding.as_str()), (text, encoding.name()));
    }
    let damaged = read(b"\xef\xbb\xbfa\nb\xe9\n", "US").unwrap_err().to_string();
    assert!(damaged.starts_with("it is UTF-8 text, but line 2 is not"), "{damaged}");
}

#[test]
fn one_row_is_never_taken_for_a_list() {
    let (lines, findings) = (r#"{"file":"a.js","lines":[3,9]}"#, r#"{"file":"a.js","found":[{"at":3},{"at":9}]}"#);
    for row in [lines, findings, r#"{"file":"a.js"}"#] {
        assert_eq!(read("a.jsonl", &format!("{row}\n"), &[]).unwrap(), [row]);
        assert_eq!(read("a.json", row, &["file"]).unwrap(), [row]);
    }
    assert_eq!(read("a.jsonl", "[3,9]", &[]).unwrap(), ["[3,9]"]);
    assert_eq!(read("a.jsonl", "\"a\"", &[]).unwrap(), ["a"]);
    assert_eq!(read("a.json", findings, &["at"]).unwrap().len(), 2);
    assert_eq!(read("a.json", r#"{"count":2,"items":[3,9]}"#, &[]).unwrap(), ["3", "9"]);
    assert!(read("a.json", lines, &[]).unwrap_err().contains("could be one row"));
    for (name, empty) in [("a.txt", "\n"), ("a.csv", ""), ("a.csv", "a,b\n"), ("a.json", "[]"), ("a.jsonl", "")] {
        assert_eq!(read(name, empty, &[]), Ok(Vec::new()));
    }
}

#[test]
fn a_file_is_refused_at_the_first_item_past_the_limit() {
    for (name, start, row, end) in [
        ("a.txt", "", "1\n", "1"),
        ("a.csv", "a,b\n", "1,2\n", "1,2"),
        ("a.jsonl", "", "1\n", "1"),
        ("a.json", "[", "1,", "1]"),
        ("a.json", "{\"data\":[", "1,", "1]}"),
    ] {
        let of = |count: usize| read(name, &format!("{start}{}{end}", row.repeat(count - 1)), &[]);
        assert_eq!(of(5).unwrap().len(), 5);
        [6, 7, 99].iter().for_each(|&count| assert!(of(count).unwrap_err().contains("more than 5 items"), "{name}"));
    }
    assert!(read("a.csv", &"a,".repeat(20_000), &[]).unwrap_err().contains("16384 columns"));
    let deep = format!("{}1{}\n", "{\"a\":".repeat(9_999), "}".repeat(9_999));
    assert!(read("a.jsonl", &deep, &[]).unwrap_err().contains("100 levels"));
}

#[test]
fn a_number_in_a_csv_stays_a_number() {
    let numbers = ["-1.5e3", "+2E-7", "-.5", "-12%", "-$5", "-1.234,50 €", "-7\n"];
    let formulas = ["-1+1", "-e3", "-inf", "+1e", "=1", "-1e3+A1", "+49 30 1234"];
    let endings = numbers.iter().chain(&formulas).map(|text| answered(text)).collect();
    let csv = output(&closed(names(14), endings, Status::Finished), Format::Csv);
    numbers.iter().for_each(|text| assert!(csv.contains(text) && !csv.contains(&format!("'{text}")), "{text}"));
    formulas.iter().for_each(|text| assert!(csv.contains(&format!(",'{text},")), "{text}"));
}

#[test]
fn merged_cells_above_the_header_are_passed_over() {
    assert_eq!(read("a.csv", "Who,,,Order\na,b,c,d\n1,2,3,4", &[]), read("a.csv", "a,b,c,d\n1,2,3,4", &[]));
    assert_eq!(read("a.csv", ",name\nx,Ada", &[]).unwrap(), [r#"{"column 1":"x","name":"Ada"}"#]);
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
        assert_eq!(read("a.json", &text, &[]).unwrap(), rows);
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
        [Format::Csv, Format::JsonLines, Format::Markdown].map(|format| output(&run, format)).join("\n")
    );
}
