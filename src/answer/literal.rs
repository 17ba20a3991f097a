//! Code and quoted strings, where a model's control tags are only text. A delimiter that never closes hides nothing.

/// The places outside code and strings where one of the tags begins, each with the text from there on. A tag may also be
/// what opens a span of code.
pub fn find<'a>(text: &'a str, tags: &'a [&str]) -> impl Iterator<Item = (usize, &'a str)> {
    let mut is_sign = [false; 256];
    for first in tags.iter().filter_map(|tag| tag.bytes().next()).chain(*b"`~\"'\n") {
        is_sign.get_mut(usize::from(first)).into_iter().for_each(|it| *it = true);
    }
    let mut next = 0;
    std::iter::from_fn(move || {
        loop {
            // Most of a long answer passes through this line.
            while is_sign.get(usize::from(*text.as_bytes().get(next)?)) == Some(&false) {
                next += 1;
            }
            let (at, (before, rest)) = (next, text.split_at_checked(next)?);
            next += skipped(before, rest)?;
            if !rest.starts_with('\n') && tags.iter().any(|tag| rest.starts_with(tag)) {
                return Some((at, rest));
            }
        }
    })
}

/// The length of the code or string that `rest` opens with, or else of its first character.
fn skipped(before: &str, rest: &str) -> Option<usize> {
    let first = rest.chars().next()?;
    Some(match first {
        '`' | '~' => code(rest).map_or_else(|| run_of(first, rest), |code| code.length),
        '"' | '\'' if !before.ends_with(|c: char| c.is_alphanumeric() || c == '\\') => {
            string_length(first, rest).unwrap_or(1)
        }
        '\n' if before.ends_with('\n') => 1 + indented_length(rest.get(1..)?),
        _ => first.len_utf8(),
    })
}

pub struct Code<'a> {
    pub language: &'a str,
    pub body: &'a str,
    /// With its delimiters.
    pub length: usize,
}

/// The fenced block or inline code that a text opens with.
pub fn code(text: &str) -> Option<Code<'_>> {
    let mark = text.chars().next().filter(|c| "`~".contains(*c))?;
    let width = run_of(mark, text);
    let (inside, is_fence) = (text.get(width..)?, width >= 3);
    if mark == '~' && !is_fence {
        return None;
    }
    let (mut at, mut is_first_line) = (0, true);
    loop {
        at += inside.get(at..)?.find([mark, '\n'])?;
        let (body, rest) = inside.split_at_checked(at)?;
        let run = run_of(mark, rest);
        let after = rest.get(run..)?;
        let opens_line = || body.trim_end_matches([' ', '\t']).ends_with('\n');
        let closes = match is_first_line {
            true => run == width,
            false => run >= width && (opens_line() || after.is_empty() || after.starts_with(['\r', '\n', '<'])),
        };
        // A fence that names a language opens another block, so this one was left open.
        if (run == 0 && !is_fence) || (closes && !is_first_line && after.starts_with(char::is_alphabetic)) {
            return None;
        } else if closes {
            let word = body.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|_| is_fence);
            let named = word.filter(|_| body.starts_with(char::is_alphabetic)).unwrap_or(0);
            let (language, body) = body.split_at_checked(named)?;
            return Some(Code { language, body, length: width + at + run });
        }
        is_first_line &= run > 0;
        at += run.max(1);
    }
}

/// Markdown's other form of code. An indented list is none.
fn indented_length(text: &str) -> usize {
    let is_list = |line: &str| line.trim_start().starts_with(|c: char| c.is_ascii_digit() || "-*".contains(c));
    let is_code = |line: &&str| (line.starts_with("    ") || line.starts_with('\t')) && !is_list(line);
    text.split_inclusive('\n').take_while(is_code).map(str::len).sum()
}

fn run_of(mark: char, text: &str) -> usize {
    text.len() - text.trim_start_matches(mark).len()
}

/// A quote that a word follows opens the next string: it does not close this one.
fn string_length(quote: char, text: &str) -> Option<usize> {
    let mut chars = text.char_indices().skip(1);
    loop {
        match chars.next()? {
            (_, '\n') => return None,
            (_, '\\') => _ = chars.next(),
            (at, c) if c == quote => return chars.next().is_none_or(|(_, c)| !c.is_alphanumeric()).then_some(at + 1),
            _ => {}
        }
    }
}
