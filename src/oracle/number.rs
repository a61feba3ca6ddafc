//! The numbers in expressions. Each is exact: `0.1` is one tenth.

use rug::ops::Pow;
use rug::{Integer, Rational};

/// Far past every format, yet cheap to write out.
const MAX_EXPONENT: i32 = 2000;

/// The length of the number that starts `text`, including any letters stuck to it.
pub fn length(text: &str) -> usize {
    let marker = if is_hex(text) { b'p' } else { b'e' };
    let bytes = text.as_bytes();
    let continues = |index: usize| match bytes[index] {
        b'+' | b'-' => index > 0 && bytes[index - 1].to_ascii_lowercase() == marker,
        byte => byte.is_ascii_alphanumeric() || byte == b'.',
    };
    (0..bytes.len()).take_while(|&index| continues(index)).count()
}

fn is_hex(text: &str) -> bool {
    text.starts_with("0x") || text.starts_with("0X")
}

/// Reads a decimal or a hex float, with or without C's suffix `f`.
pub fn read(text: &str) -> Result<Rational, String> {
    let lower = text.to_ascii_lowercase();
    let (body, radix, marker, base, digit_weight) =
        if is_hex(text) { (&lower[2..], 16, 'p', 2, 4) } else { (&lower[..], 10, 'e', 10, 1) };
    let has_suffix = radix == 10 || body.contains(marker);
    let body = body.strip_suffix('f').filter(|_| has_suffix).unwrap_or(body);
    let (digits, exponent) = body.split_once(marker).unwrap_or((body, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let (Ok(digits), Ok(exponent)) =
        (Integer::from_str_radix(&[whole, fraction].concat(), radix), exponent.parse::<i32>())
    else {
        return Err(format!("`{text}` is not a number; a product needs its `*`"));
    };
    if !(-MAX_EXPONENT..=MAX_EXPONENT).contains(&exponent) {
        return Err(format!("a number's exponent may be at most {MAX_EXPONENT} in size"));
    }
    Ok(Rational::from(base).pow(exponent - digit_weight * fraction.len() as i32) * digits)
}
