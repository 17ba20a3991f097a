//! Tells the failures that speak of the provider from those of chance or of one bad request.

use super::ledger::{Failure, Ledger, Stamp};

/// So many different requests must fault in a row. One fault in ten does so once in 10,000.
const FAULT_RUN: usize = 4;

/// A request that was refused so often may be too large for the provider to ever take.
const SUSPECT_ATTEMPTS: u32 = 3;

#[derive(Debug, Default)]
pub(super) struct NoiseFilter {
    /// The newest first attempts that faulted. Retries are left out, so no request counts twice.
    faults: Vec<Stamp>,
}

impl NoiseFilter {
    pub fn is_signal(&mut self, failure: &Failure, ledger: &Ledger) -> bool {
        if failure.refused {
            return failure.ticket.attempt < SUSPECT_ATTEMPTS;
        }
        if failure.ticket.attempt == 0 {
            self.faults.insert(self.faults.partition_point(|sent| *sent < failure.sent), failure.sent);
        }
        if self.faults.len() > FAULT_RUN {
            self.faults.remove(0);
        }
        let run = self.faults.first().zip(self.faults.last());
        self.faults.len() == FAULT_RUN
            && run.is_some_and(|(first, last)| ledger.taken(*first, failure.sent.max(*last)) == 0)
    }
}
