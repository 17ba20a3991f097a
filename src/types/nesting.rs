//! The limit on nested JSON. Reading JSON recurses, and the journal's reader stops at 128 levels.

/// How many objects and arrays may lie inside each other, in arguments, rows and answers.
pub const MAX_DEPTH: usize = 100;

/// Counts brackets, so it is safe on any text.
pub fn is_too_deep(json: &str) -> bool {
    let (mut depth, mut is_in_string, mut bytes) = (0_usize, false, json.bytes());
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => is_in_string = !is_in_string,
            b'\\' => _ = bytes.next(),
            _ if is_in_string => {}
            b'{' | b'[' if depth == MAX_DEPTH => return true,
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    false
}
