//! Reasoning that a server left in a message's text.

use super::literal;

/// The tags around reasoning. A chat template may have put the first in the prompt, so the second counts alone too.
const TAGS: [[&str; 2]; 10] = [
    ["<think>", "</think>"],
    ["<thinking>", "</thinking>"],
    ["<thought>", "</thought>"],
    ["<seed:think>", "</seed:think>"],
    ["<mm:think>", "</mm:think>"],
    ["[THINK]", "[/THINK]"],
    ["◁think▷", "◁/think▷"],
    ["<|START_THINKING|>", "<|END_THINKING|>"],
    ["<|channel>thought", "<channel|>"],
    ["<|channel|>analysis", "<|channel|>final<|message|>"],
];

/// A text without reasoning comes back as it is.
pub fn without_reasoning(message: &str) -> String {
    let (mut kept, mut from) = (String::new(), 0);
    // The reasoning that is open: where it began, and the tag that ends it.
    let mut open: Option<(usize, &str)> = None;
    for (at, rest) in literal::find(message, TAGS.as_flattened()) {
        let Some([_, closing]) = TAGS.iter().find(|[a, b]| rest.starts_with(a) || rest.starts_with(b)) else {
            continue;
        };
        match open {
            None if !rest.starts_with(closing) => open = Some((at, closing)),
            None => (kept, from) = (String::new(), at + closing.len()),
            Some((start, end)) if rest.starts_with(end) => {
                kept.extend(message.get(from..start));
                (open, from) = (None, at + end.len());
            }
            Some(_) => {}
        }
    }
    let mut rest = message.get(from..).unwrap_or_default();
    if let Some((start, closing)) = open
        && let Some((before, reasoning)) = rest.split_at_checked(start.saturating_sub(from))
        && before.rsplit('\n').next().is_some_and(|line| line.trim().is_empty())
    {
        // It was cut off, or a stray quote or fence in it hid its end. In mid-line the tag is only mentioned.
        kept.push_str(before);
        rest = reasoning.rsplit_once(closing).map_or("", |(_, answer)| answer);
    }
    kept.push_str(rest);
    if kept.len() == message.len() { kept } else { kept.trim().into() }
}
