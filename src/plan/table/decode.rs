//! From a file's bytes to its text.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;

use super::{ItemFile, Problem};

/// The detector is slow, so it sees this many bytes, counted from the first that is not ASCII.
const SAMPLE: usize = 65_536;

/// Gives the text and the name of its encoding. A byte order mark overrules the detector.
pub fn decode(ItemFile { bytes, region }: &ItemFile) -> Result<(Cow<'_, str>, &'static str), Problem> {
    let sample = bytes.get(..Encoding::ascii_valid_up_to(bytes) + SAMPLE).unwrap_or(bytes);
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(sample, sample.len() == bytes.len());
    let domain = region.as_deref().map(str::to_lowercase).filter(|it| it.bytes().all(|byte| byte.is_ascii_lowercase()));
    let guess = detector.guess(domain.as_deref().map(str::as_bytes), Utf8Detection::Allow);
    let (text, encoding, is_damaged) = guess.decode(bytes);
    let line_of = |sign: char| text.split(sign).next().unwrap_or_default().split('\n').count();
    if text.contains('\0') {
        return Err(Problem::Binary(line_of('\0')));
    } else if is_damaged {
        return Err(Problem::Encoding { line: line_of(char::REPLACEMENT_CHARACTER), encoding: encoding.name() });
    }
    Ok((text, encoding.name()))
}
