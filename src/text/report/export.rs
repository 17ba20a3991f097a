//! The results file and the output file, a piece at a time, so that neither memory nor any one step grows with the run.

use super::output::{Fields, Table};
use super::results;
use super::row::Row;
use super::tally::Tally;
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
    /// The tasks to write, and how many of them this pass has had.
    order: Vec<usize>,
    next: usize,
    tally: Tally,
    has_synthesis_row: bool,
}

impl Export {
    /// JSON Lines, one task a line in input order, and then the synthesis.
    pub fn results(run: &Run) -> Self {
        let order = run.rows().map(|(index, ..)| index).chain(run.merged()).collect();
        Self { pass: Pass::Results, order, next: 0, tally: Tally::new(run), has_synthesis_row: false }
    }

    pub fn output(run: &Run, format: Format) -> Self {
        let pass = match format {
            Format::JsonLines => Pass::Rows(Table::new(run, format, Vec::new())),
            _ => Pass::Fields(format, Fields::of_schema(run)),
        };
        Self { pass, tally: Tally::default(), ..Self::results(run) }
    }

    /// As the output file, but with the synthesis even in a CSV.
    pub fn download(run: &Run, format: Format) -> Self {
        Self { has_synthesis_row: format == Format::Csv, ..Self::output(run, format) }
    }

    /// For the digest, once the results have been written.
    pub fn counts(&self) -> Vec<String> {
        self.tally.lines()
    }

    /// The next piece, which may be empty, or `None` after the last.
    pub fn next(&mut self, run: &Run) -> Result<Option<String>, LostText> {
        if let Pass::Fields(format, fields) = &self.pass
            && !(fields.is_possible() && self.next < self.order.len())
        {
            let table = Table::new(run, *format, fields.names());
            let head = table.head();
            (self.pass, self.next) = (Pass::Rows(table), 0);
            return Ok(Some(head));
        }
        let (mut piece, mut taken) = (String::new(), 0);
        while let Some(&index) = self.order.get(self.next).filter(|_| taken < PIECE_BYTES) {
            (self.next, taken) = (self.next + 1, taken + ROW_BYTES);
            let Some(row) = Row::at(run, index) else { continue };
            match &mut self.pass {
                Pass::Results => piece += &results::line(&row)?,
                Pass::Rows(table) if !run.is_item(index) && self.has_synthesis_row => {
                    piece += &table.synthesis_row(&row.text()?)
                }
                Pass::Rows(table) if !run.is_item(index) => piece += &table.synthesis(&row.text()?),
                Pass::Rows(table) => piece += &table.line(&row)?,
                Pass::Fields(_, fields) if run.is_item(index) => {
                    row.last_answer()?.iter().for_each(|it| fields.add(it))
                }
                Pass::Fields(..) => {}
            }
            if !self.tally.is_empty() && run.is_item(index) {
                row.last_answer()?.iter().for_each(|answer| self.tally.add(answer));
            }
            taken += row.plan.item.len() + row.task.ending.as_ref().map_or(0, |ending| ending.text.bytes());
        }
        Ok((taken > 0).then_some(piece))
    }
}
