//! The team's memory, ranked by the words that an entry shares with the query.

use indexmap::IndexSet;

use crate::types::Millis;

#[derive(Clone, Debug, PartialEq)]
pub struct Memory {
    pub text: String,
    pub tags: Vec<String>,
    pub by: String,
    pub at: Millis,
    lower_text: String,
    lower_tags: String,
}

pub struct Hit<'a> {
    pub id: String,
    pub memory: &'a Memory,
    pub score: usize,
}

/// Bounds the cost of a query made from a long reply.
const MAX_TERMS: usize = 128;

impl Memory {
    pub(super) fn new(text: String, tags: Vec<String>, by: String, at: Millis) -> Self {
        Self { lower_text: text.to_lowercase(), lower_tags: tags.join(" ").to_lowercase(), text, tags, by, at }
    }
}

pub fn id(index: usize) -> String {
    format!("mem-{}", index + 1)
}

/// A term scores 1 in an entry's text and 2 in its tags. The newer entry wins a tie.
pub fn search<'a>(memories: &'a [Memory], query: &str, limit: usize) -> Vec<Hit<'a>> {
    let terms = terms(&query.to_lowercase());
    let mut hits: Vec<Hit> = Vec::new();
    for (index, memory) in memories.iter().enumerate().rev() {
        let count = |text| terms.iter().filter(|term| holds(text, term)).count();
        let score = count(&memory.lower_text) + 2 * count(&memory.lower_tags);
        let place = hits.partition_point(|better| better.score >= score);
        if score > 0 && place < limit {
            hits.insert(place, Hit { id: id(index), memory, score });
            hits.truncate(limit);
        }
    }
    hits
}

/// Thai, kana, Han and Hangul: scripts in which spaces do not mark where a word ends.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{e7f}' | '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{20000}'..='\u{3134f}')
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() && !is_unspaced(c)
}

/// Whole words, and each pair of neighbours in the unspaced scripts.
fn terms(text: &str) -> IndexSet<String> {
    let words = text.split(|c| !is_in_word(c)).filter(|word| !word.is_empty()).map(String::from);
    let pairs = text.split(|c: char| !(is_unspaced(c) && c.is_alphanumeric())).flat_map(|run| {
        let chars: Vec<char> = run.chars().collect();
        chars.windows(chars.len().clamp(1, 2)).map(String::from_iter).collect::<Vec<_>>()
    });
    let mut terms: IndexSet<String> = words.chain(pairs).collect();
    terms.truncate(MAX_TERMS);
    terms
}

fn holds(text: &str, term: &str) -> bool {
    let is_whole = |at: usize| {
        !text.get(..at).is_some_and(|before| before.ends_with(is_in_word))
            && !text.get(at + term.len()..).is_some_and(|after| after.starts_with(is_in_word))
    };
    text.match_indices(term).any(|(at, _)| term.starts_with(is_unspaced) || is_whole(at))
}
