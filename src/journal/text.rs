//! Long answers stay in the journal file. Memory holds their start, and where the rest is.

use std::borrow::Cow;
use std::fmt;
use std::rc::Rc;

use super::{Entry, Fact};

/// Memory holds this many bytes of each answer.
const KEPT: usize = 1_024;

/// Lines that are no further apart than this are read together.
const NEAR: u64 = 16_384;

/// A line of a journal, in bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub offset: u64,
    pub length: usize,
}

impl Span {
    fn end(self) -> u64 {
        self.offset + self.length as u64
    }
}

/// A journal file, which the host reads for the core.
pub trait File {
    fn read(&self, span: Span) -> Result<Vec<u8>, String>;
}

impl File for Vec<u8> {
    fn read(&self, Span { offset, length }: Span) -> Result<Vec<u8>, String> {
        let rest = self.get(offset as usize..).unwrap_or_default();
        rest.get(..length).map(Vec::from).ok_or_else(|| "it is too short".into())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("An answer could not be read back from the run's journal: {0}")]
pub struct LostText(String);

/// What a worker said. [`super::Run::load`] gives all of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Text {
    start: String,
    bytes: usize,
    chars: usize,
    /// The line that has the whole text, unless `start` is the whole text.
    line: Option<Span>,
}

impl Text {
    /// All of a short text, and the first kilobyte of a long one.
    pub fn start(&self) -> &str {
        &self.start
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn chars(&self) -> usize {
        self.chars
    }

    fn in_line(&self, line: &[u8]) -> Result<String, LostText> {
        match serde_json::from_slice(line) {
            Ok(Entry { fact: Fact::Ended { ending, .. }, .. }) if ending.text.len() == self.bytes => Ok(ending.text),
            _ => Err(LostText("the file was changed".into())),
        }
    }
}

/// Where a run's long texts are. That is no part of the run's state, so any two compare equal.
#[derive(Clone, Default)]
pub(super) struct Texts {
    file: Option<Rc<dyn File>>,
    /// Texts whose lines the host has yet to write.
    unwritten: Vec<(Span, String)>,
}

impl Texts {
    pub fn attach(&mut self, file: Rc<dyn File>) {
        self.file = Some(file);
    }

    /// A text with no `line` stays in memory, whatever its length.
    pub fn keep(&mut self, text: String, line: Option<Span>) -> Text {
        let (bytes, chars) = (text.len(), text.chars().count());
        let Some(span) = line.filter(|_| bytes > KEPT) else {
            return Text { start: text, bytes, chars, line: None };
        };
        let start = text.get(..text.floor_char_boundary(KEPT)).unwrap_or_default().into();
        self.unwritten.push((span, text));
        Text { start, bytes, chars, line }
    }

    pub fn mark_written(&mut self) {
        self.unwritten.clear();
    }

    pub fn load<'a>(&'a self, text: &'a Text) -> Result<Cow<'a, str>, LostText> {
        let Some(span) = text.line else { return Ok(text.start().into()) };
        if let Some((_, text)) = self.unwritten.iter().find(|(line, _)| *line == span) {
            return Ok(text.into());
        }
        Ok(text.in_line(&self.read(span)?)?.into())
    }

    pub fn load_each(
        &self,
        texts: Vec<(usize, &Text)>,
        is_wanted: &dyn Fn(&[u8]) -> bool,
        visit: &mut dyn FnMut(usize, &str),
    ) -> Result<(), LostText> {
        let mut long = Vec::new();
        for (key, text) in texts {
            match text.line.filter(|_| self.unwritten.is_empty()) {
                Some(span) => long.push((span, key, text)),
                None => visit(key, &self.load(text)?),
            }
        }
        long.sort_unstable_by_key(|(span, ..)| span.offset);
        for group in long.chunk_by(|(before, ..), (after, ..)| after.offset <= before.end() + NEAR) {
            let (offset, end) =
                group.iter().fold((u64::MAX, 0), |(from, _), (span, ..)| (from.min(span.offset), span.end()));
            let bytes = self.read(Span { offset, length: (end - offset) as usize })?;
            for (span, key, text) in group {
                let line = bytes.get((span.offset - offset) as usize..(span.end() - offset) as usize);
                if line.is_none_or(is_wanted) {
                    visit(*key, &text.in_line(line.unwrap_or_default())?);
                }
            }
        }
        Ok(())
    }

    fn read(&self, span: Span) -> Result<Vec<u8>, LostText> {
        self.file.as_ref().ok_or_else(|| LostText("it is not open".into()))?.read(span).map_err(LostText)
    }
}

impl PartialEq for Texts {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl fmt::Debug for Texts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Texts")
    }
}
