//! Values as text, in and out.

use anyhow::{Context, Result, bail, ensure};
use rug::Float;
use rug::float::Round;

use super::layout::Format;
use super::round::{ldexp, nearest_integer};
use super::value::Case;

/// Longer than the exact decimal form of any f64.
const MAX_NUMBER_LENGTH: usize = 2048;

/// Enough bits to hold any 64-bit integer, and to round a float only once in effect.
const PARSE_PRECISION: u32 = 128;

/// `x` as a C hex float such as `-0x1.8p+3`, or `nan`, `inf`, `-inf`.
pub fn hex(x: f64) -> String {
    if !x.is_finite() {
        return decimal(x);
    }
    let sign = if x.is_sign_negative() { "-" } else { "" };
    if x == 0.0 {
        return format!("{sign}0x0p+0");
    }
    let lift = if x.is_subnormal() { 64 } else { 0 };
    let bits = ldexp(x.abs(), lift).to_bits();
    let digits = format!("1.{:013x}", bits & ((1 << 52) - 1));
    let digits = digits.trim_end_matches('0').trim_end_matches('.');
    format!("{sign}0x{digits}p{:+}", (bits >> 52) as i32 - 1023 - lift)
}

/// The shortest decimal that reads back as `x`, with an exponent where that is easier to read.
pub fn decimal(x: f64) -> String {
    match x.abs() {
        size if size.is_nan() => "nan".into(),
        size if size == 0.0 || (1e-4..1e9).contains(&size) => format!("{x}"),
        _ => format!("{x:e}"),
    }
}

/// Reads one value for each of `formats`.
pub fn parse_case(formats: &[Format], words: &[&str]) -> Result<Case> {
    ensure!(words.len() == formats.len(), "expected {} value(s), found {}", formats.len(), words.len());
    let mut case = Case::default();
    for ((bits, format), word) in case.iter_mut().zip(formats).zip(words) {
        *bits = format.parse(word)?;
    }
    Ok(case)
}

impl Format {
    /// A float as a hex float, an integer in decimal.
    pub fn hex(self, bits: u64) -> String {
        if self.is_float() { hex(self.to_f64(bits)) } else { self.decimal(bits) }
    }

    /// The shortest decimal that reads back as `bits`. A byte's values are so far apart that the shortest would
    /// mislead (1.1 for 1.125), so they are written in full.
    pub fn decimal(self, bits: u64) -> String {
        if !self.is_float() {
            return self.to_integer(bits).to_string();
        }
        let x = self.to_f64(bits);
        // Whole numbers keep their digits: `65500` would name the f16 65504, but reads as another number.
        if self == Format::F64 || self.bytes() == 1 || !x.is_finite() || x.fract() == 0.0 && x.abs() < 1e9 {
            return decimal(x);
        }
        // For f32 the standard library knows how few digits can do, and reads them far faster than MPFR.
        let fewest = match self {
            Format::F32 => format!("{:e}", x as f32)
                .bytes()
                .take_while(|&c| c != b'e')
                .filter(u8::is_ascii_digit)
                .count(),
            _ => 1,
        };
        let reads_back = |text: &String| match self {
            Format::F32 => text.parse() == Ok(x as f32),
            _ => self.parse(text).is_ok_and(|read| read == bits),
        };
        let shortened = (fewest - 1..17).filter_map(|digits| format!("{x:.digits$e}").parse::<f64>().ok());
        shortened.map(decimal).find(reads_back).unwrap_or_else(|| decimal(x))
    }

    /// The bit pattern in hex, with the format's number of digits.
    pub fn raw(self, bits: u64) -> String {
        format!("{bits:0digits$x}", digits = 2 * self.bytes())
    }

    /// Text that reads back as exactly `bits`: decimal, or `bits:` for a NaN with a payload.
    pub fn replay(self, bits: u64) -> String {
        if self.is_nan(bits) && bits != self.nan() {
            format!("bits:{}", self.raw(bits))
        } else {
            self.decimal(bits)
        }
    }

    /// Reads a decimal (`1.5`, `1e-3`, `1.5f`), a hex float, `nan`, `inf` or raw bits (`bits:7fc00001`).
    pub fn parse(self, text: &str) -> Result<u64> {
        match self.read(text)? {
            Reading::Bits(bits) => Ok(bits),
            Reading::Number(x) if self.is_float() => {
                let has_it = if x.is_finite() { self.is_signed_float() || x > 0 } else { self.has_nan() };
                ensure!(has_it, "`{}` is not a value of {self}", text.trim());
                Ok(self.round(&x))
            }
            Reading::Number(x) => {
                let bits = self.saturate(nearest_integer(&x));
                ensure!(self.to_float(bits) == x, "`{}` is not a value of {self}", text.trim());
                Ok(bits)
            }
        }
    }

    /// Like [`Format::parse`], but a number past the format's ends stands for that end.
    pub(super) fn parse_range_end(self, text: &str) -> Result<u64> {
        let x = match self.read(text)? {
            Reading::Bits(bits) => return Ok(bits),
            Reading::Number(x) => x,
        };
        ensure!(!x.is_nan(), "a range cannot end at NaN");
        if !self.is_float() {
            return Ok(self.saturate(nearest_integer(&x)));
        }
        let bits = self.round(&x);
        if self.is_finite(bits) || x.is_infinite() && self.is_infinite(bits) {
            return Ok(bits);
        }
        Ok(if x.is_sign_negative() { self.min_finite() } else { self.max_finite() })
    }

    fn read(self, text: &str) -> Result<Reading> {
        ensure!(text.len() <= MAX_NUMBER_LENGTH, "a number may have at most {MAX_NUMBER_LENGTH} characters");
        let text = text.trim();
        let lower = text.to_ascii_lowercase().replace('\u{2212}', "-");
        if let Some(digits) = lower.strip_prefix("bits:") {
            let bits = u64::from_str_radix(digits.trim_start_matches("0x"), 16).ok();
            let bits = bits.filter(|&bits| bits <= self.mask());
            return bits.map(Reading::Bits).with_context(|| format!("`{text}` is not {self}'s bits in hex"));
        }
        match (lower.as_str(), self) {
            ("true", Format::Bool) => return Ok(Reading::Bits(1)),
            ("false", Format::Bool) => return Ok(Reading::Bits(0)),
            ("-nan", _) if self.has_nan() => return Ok(Reading::Bits(self.nan() | self.sign_bit())),
            _ => {}
        }
        let unsigned = lower.strip_prefix(['+', '-']).unwrap_or(&lower);
        if self.is_float() && unsigned.starts_with("0x") && !unsigned.contains(['p', '.']) {
            bail!(
                "`{text}` is ambiguous: write `bits:{}` for raw bits, or `{text}p0` for a number",
                &unsigned[2..]
            );
        }
        let size = read_size(unsigned).with_context(|| {
            format!("`{text}` is not a number; write a decimal, a hex float, nan, inf or bits:HEX")
        })?;
        Ok(Reading::Number(if lower.starts_with('-') { -size } else { size }))
    }
}

enum Reading {
    Bits(u64),
    Number(Float),
}

/// Reads a number without its sign, rounded to odd so that a second rounding is still correct.
fn read_size(text: &str) -> Option<Float> {
    let (digits, radix, shift) = match text {
        "nan" => return Some(Float::with_val(PARSE_PRECISION, f64::NAN)),
        "inf" | "infinity" => return Some(Float::with_val(PARSE_PRECISION, f64::INFINITY)),
        _ => match text.strip_prefix("0x") {
            Some(hex) => {
                let (digits, power) = hex.split_once('p').unwrap_or((hex, "0"));
                let shift: i32 = power.strip_suffix('f').unwrap_or(power).parse().ok()?;
                digits.chars().all(|c| c.is_ascii_hexdigit() || c == '.').then_some((digits, 16, shift))?
            }
            None => {
                let digits = text.strip_suffix('f').unwrap_or(text);
                // MPFR's grammar is wider than a number's: it skips blanks and underscores.
                let plain = digits.starts_with(|c: char| c.is_ascii_digit() || c == '.');
                (plain && digits.parse::<f64>().is_ok()).then_some((digits, 10, 0))?
            }
        },
    };
    let parsed = Float::parse_radix(digits, radix).ok()?;
    let (mut size, direction) = Float::with_val_round(PARSE_PRECISION, parsed, Round::Zero);
    if direction.is_ne() {
        size.set_prec(PARSE_PRECISION + 1);
        size.next_up();
    }
    Some(size << shift.clamp(-100_000, 100_000))
}
