//! A whole number as people type it.

const SCALES: [(char, usize); 5] = [('k', 3), ('万', 4), ('m', 6), ('亿', 8), ('b', 9)];

/// `50k`, `1.5M`, `5万` or `50,000`. Nothing that could mean two numbers, such as `1,5k` or `50.000`, is taken.
pub fn read_amount(text: &str) -> Option<u64> {
    let text = text.trim().to_lowercase();
    let scaled = SCALES.iter().find_map(|&(unit, zeros)| Some((text.strip_suffix(unit)?.trim_end(), zeros)));
    let (number, zeros) = scaled.unwrap_or((&text, 0));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let groups: Vec<&str> = whole.split([',', '，', ' ', '_']).collect();
    let digits = groups.concat() + fraction;
    let is_plain = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    if !is_plain || groups.iter().skip(1).any(|group| group.len() != 3) {
        return None;
    }
    (digits + &"0".repeat(zeros.checked_sub(fraction.len())?)).parse().ok()
}
