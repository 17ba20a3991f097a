use super::xml;

/// DSH cuts the middle out of a tool result of 50,000 bytes or more.
const MAX_BYTES: u64 = 49_500;

/// Measures text against two limits at once: `maxResultChars`, and DSH's limit in bytes.
///
/// A character weighs its share of whichever limit it takes more of, so weights can be added up.
#[derive(Clone, Copy)]
pub struct Scale {
    max_chars: u64,
}

impl Scale {
    pub fn new(max_chars: u64) -> Self {
        Self { max_chars: max_chars.min(MAX_BYTES) }
    }

    pub fn capacity(self) -> u64 {
        self.max_chars * MAX_BYTES
    }

    /// The weight of this many ASCII characters.
    pub fn ascii(self, chars: u64) -> u64 {
        chars * MAX_BYTES
    }

    fn of(self, c: char) -> u64 {
        (c.len_utf16() as u64 * MAX_BYTES).max(c.len_utf8() as u64 * self.max_chars)
    }

    /// Stops counting once the text could not fit at all.
    pub fn weigh(self, text: &str) -> u64 {
        text.chars().take(MAX_BYTES as usize + 1).map(|c| self.of(c)).sum()
    }

    /// The longest start of an escaped text within `weight` that does not end in what looks like one of our tags.
    pub fn take(self, escaped: &str, weight: u64) -> &str {
        let mut used = 0;
        let end = escaped.char_indices().find(|&(_, c)| {
            used += self.of(c);
            used > weight
        });
        let start = end.and_then(|(end, _)| escaped.get(..end)).unwrap_or(escaped);
        start.rsplit_once('<').filter(|(_, tail)| xml::opens_tag(tail)).map_or(start, |(before, _)| before)
    }
}
