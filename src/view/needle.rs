//! The text of a filter, found in any case without a copy of what is searched.

pub struct Needle {
    lower: String,
    /// Horspool's table, unless the needle has letters beyond ASCII that have two cases.
    shifts: Option<[usize; 256]>,
}

impl Needle {
    pub fn new(text: &str) -> Self {
        let lower = text.to_lowercase();
        let is_simple = lower.chars().all(|c| c.is_ascii() || !c.is_lowercase());
        let mut shifts = [lower.len(); 256];
        for (shift, byte) in lower.bytes().rev().enumerate().skip(1).rev() {
            for byte in [byte, byte.to_ascii_uppercase()] {
                shifts.get_mut(usize::from(byte)).into_iter().for_each(|it| *it = shift);
            }
        }
        Self { lower, shifts: is_simple.then_some(shifts) }
    }

    pub fn is_in(&self, text: impl AsRef<[u8]>) -> bool {
        self.is_in_bytes(text.as_ref())
    }

    #[expect(
        clippy::indexing_slicing,
        reason = "a byte fits the table, and the loop bounds `end`; `get` is a call here"
    )]
    fn is_in_bytes(&self, text: &[u8]) -> bool {
        let Some(shifts) = &self.shifts else {
            return String::from_utf8_lossy(text).to_lowercase().contains(self.lower.as_str());
        };
        let needle = self.lower.as_bytes();
        let Some(last) = needle.last() else { return true };
        let mut end = needle.len();
        while end <= text.len() {
            let byte = text[end - 1];
            // The first test is only a quick sieve.
            if byte | 0x20 == last | 0x20 && text[end - needle.len()..end].eq_ignore_ascii_case(needle) {
                return true;
            }
            end += shifts[usize::from(byte)];
        }
        false
    }
}
