//! Numbers and constant expressions.

use super::lexer::{Lexer, MAX_NESTING, Token};
use crate::format::Format;
use crate::ptx::Error;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Literal {
    Integer(i64),
    /// `0f` and eight hex digits.
    Single(u32),
    /// `0d` and sixteen hex digits, or a decimal fraction.
    Double(u64),
}

impl Literal {
    /// The literal's bits as an operand of the given format, if it can be one.
    pub fn bits(self, format: Format) -> Option<u64> {
        match (self, format.width()) {
            (Literal::Integer(value), 1) => Some(u64::from(value != 0)),
            (Literal::Integer(_), _) if format.is_float() => None,
            (Literal::Integer(value), _) => Some(value as u64 & format.mask()),
            (Literal::Single(bits), 32) => Some(bits.into()),
            (Literal::Single(bits), 64) => Some(f64::from(f32::from_bits(bits)).to_bits()),
            (Literal::Double(bits), 32) => Some((f64::from_bits(bits) as f32).to_bits().into()),
            (Literal::Double(bits), 64) => Some(bits),
            _ => None,
        }
    }

    fn parse(text: &str) -> Option<Literal> {
        let text = text.to_ascii_lowercase();
        let integer = |digits: &str, radix| {
            let value = u64::from_str_radix(digits.strip_suffix('u').unwrap_or(digits), radix).ok()?;
            Some(Literal::Integer(value as i64))
        };
        match text.split_at_checked(2) {
            Some(("0f", digits)) if digits.len() == 8 => {
                u32::from_str_radix(digits, 16).ok().map(Literal::Single)
            }
            Some(("0d", digits)) if digits.len() == 16 => {
                u64::from_str_radix(digits, 16).ok().map(Literal::Double)
            }
            Some(("0x", digits)) => integer(digits, 16),
            Some(("0b", digits)) => integer(digits, 2),
            _ if text.contains(['.', 'e']) => {
                text.parse().ok().map(|value: f64| Literal::Double(value.to_bits()))
            }
            _ => integer(&text, if text.starts_with('0') { 8 } else { 10 }),
        }
    }

    fn negated(self) -> Literal {
        match self {
            Literal::Integer(value) => Literal::Integer(value.wrapping_neg()),
            Literal::Single(bits) => Literal::Single(bits ^ 1 << 31),
            Literal::Double(bits) => Literal::Double(bits ^ 1 << 63),
        }
    }

    fn combine(self, operator: char, other: Literal) -> Option<Literal> {
        match (self, other) {
            (Literal::Integer(a), Literal::Integer(b)) => Some(Literal::Integer(match operator {
                '+' => a.wrapping_add(b),
                '-' => a.wrapping_sub(b),
                '*' => a.wrapping_mul(b),
                '/' => a.checked_div(b)?,
                '<' => a.checked_shl(b.try_into().ok()?)?,
                '>' => a.checked_shr(b.try_into().ok()?)?,
                '&' => a & b,
                '^' => a ^ b,
                _ => a | b,
            })),
            (Literal::Double(a), Literal::Double(b)) => {
                let (a, b) = (f64::from_bits(a), f64::from_bits(b));
                let value = match operator {
                    '+' => a + b,
                    '-' => a - b,
                    '*' => a * b,
                    '/' => a / b,
                    _ => return None,
                };
                Some(Literal::Double(value.to_bits()))
            }
            _ => None,
        }
    }
}

/// Binary operators from the loosest to the tightest. `<` and `>` stand for the shifts.
const PRECEDENCE: [&str; 6] = ["|", "^", "&", "<>", "+-", "*/"];

impl Lexer<'_> {
    pub fn constant(&mut self) -> Result<Literal, Error> {
        self.expression(0, 0)
    }

    pub fn integer(&mut self) -> Result<i64, Error> {
        match self.constant()? {
            Literal::Integer(value) => Ok(value),
            _ => Err(self.error("expected an integer")),
        }
    }

    /// A plain count, such as a size or a line number.
    pub fn count(&mut self) -> Result<u32, Error> {
        match self.primary(0)? {
            Literal::Integer(value) => {
                value.try_into().map_err(|_| self.error(format!("{value} is out of range")))
            }
            _ => Err(self.error("expected an integer")),
        }
    }

    fn expression(&mut self, loosest: usize, depth: usize) -> Result<Literal, Error> {
        let mut value = self.primary(depth)?;
        while let Token::Symbol(operator) = self.token
            && let Some(level) = PRECEDENCE.iter().position(|operators| operators.contains(operator))
            && level >= loosest
        {
            self.advance();
            if matches!(operator, '<' | '>') {
                self.expect(operator)?;
            }
            let other = self.expression(level + 1, depth + 1)?;
            value = value.combine(operator, other).ok_or_else(|| self.error("bad constant expression"))?;
        }
        Ok(value)
    }

    fn primary(&mut self, depth: usize) -> Result<Literal, Error> {
        if depth > MAX_NESTING {
            Err(self.error("the expression is nested too deeply"))
        } else if self.eat('-') {
            Ok(self.primary(depth + 1)?.negated())
        } else if self.eat('+') {
            self.primary(depth + 1)
        } else if self.eat('~') {
            let inverted = self.primary(depth + 1)?.combine('^', Literal::Integer(-1));
            inverted.ok_or_else(|| self.error("`~` needs an integer"))
        } else if self.eat('(') {
            let value = self.expression(0, depth + 1)?;
            self.expect(')')?;
            Ok(value)
        } else if let Token::Number(text) = self.token
            && let Some(literal) = Literal::parse(text)
        {
            self.advance();
            Ok(literal)
        } else {
            Err(self.unexpected("a number"))
        }
    }
}
