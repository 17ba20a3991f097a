//! The results file and the output file, a piece at a time, so that neither memory nor any one step grows with the run.

use super::output::{Fields, Table};
use super::results;
use super::row::Row;
use crate::journal::{LostText, Run};
use crate::plan::Format;

/// A piece ends once it has taken in this much.
const PIECE_BYTES: usize = 500_000;
/// What a row counts for, beside its text.
const ROW_BYTES: usize = 400;

enum Pass {
    Results,
    /// The header needs the fields of all the answers.
    Fields(Format, Fields),
    Rows(Table),
}

pub struct Export {
    pass: Pass,
    next: usize,
}

impl Export {
    /// JSON Lines, one task a line in input order.
    pub fn results() -> Self {
        Self { pass: Pass::Results, next: 0 }
    }

    pub fn output(run: &Run, format: Format) -> Self {
        let pass = match format {
            Format::JsonLines => Pass::Rows(Table::new(run, format, Vec::new())),
            _ => Pass::Fields(format, Fields::of_schema(run)),
        };
        Self { pass, next: 0 }
    }

    /// The next piece, which may be empty, or `None` after the last.
    pub fn next(&mut self, run: &Run) -> Result<Option<String>, LostText> {
        if let Pass::Fields(format, fields) = &self.pass
            && !(fields.is_possible() && run.is_item(self.next))
        {
            let table = Table::new(run, *format, fields.names());
            let head = table.head();
            (self.pass, self.next) = (Pass::Rows(table), 0);
            return Ok(Some(head));
        }
        let (mut piece, mut taken) = (String::new(), 0);
        while let Some(row) = Row::at(run, self.next).filter(|row| run.is_item(row.index) && taken < PIECE_BYTES) {
            match &mut self.pass {
                Pass::Results => piece += &results::line(&row)?,
                Pass::Rows(table) => piece += &table.line(&row)?,
                Pass::Fields(_, fields) if row.task.is_completed() => fields.add(&row.text()?),
                Pass::Fields(..) => {}
            }
            taken += ROW_BYTES + row.task.ending.as_ref().map_or(0, |ending| ending.text.bytes());
            self.next += 1;
        }
        Ok((taken > 0).then_some(piece))
    }
}
