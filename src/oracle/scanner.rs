//! Takes the text of an expression or a formula apart.

use anyhow::anyhow;
use rug::Rational;

use super::expr::Relation;
use super::number;

/// What is wrong with a text.
pub struct Mistake {
    /// Where it is, in bytes.
    pub offset: usize,
    pub cause: String,
}

impl Mistake {
    /// The cause, with the part of `text` around its place.
    pub fn within(self, text: &str) -> anyhow::Error {
        let column = text[..self.offset].chars().count() + 1;
        let shown: String = text.chars().skip(column.saturating_sub(40)).take(80).collect();
        let cut = if shown.len() < text.len() { "part of " } else { "" };
        anyhow!("{} (at column {column} of {cut}`{}`)", self.cause, shown.replace(char::is_control, " "))
    }
}

pub struct Scanner<'a> {
    text: &'a str,
    pub offset: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Scanner { text, offset: 0 }
    }

    /// Skips blanks, and gives what follows.
    pub fn rest(&mut self) -> &'a str {
        let rest = self.text[self.offset..].trim_start();
        self.offset = self.text.len() - rest.len();
        rest
    }

    pub fn take(&mut self, symbol: &str) -> bool {
        let found = self.rest().starts_with(symbol);
        self.offset += if found { symbol.len() } else { 0 };
        found
    }

    pub fn here<T>(&self, result: Result<T, String>) -> Result<T, Mistake> {
        result.map_err(|cause| Mistake { offset: self.offset, cause })
    }

    pub fn expected<T>(&mut self, what: &str) -> Result<T, Mistake> {
        let found =
            self.rest().chars().next().map_or("the end".into(), |c| format!("`{}`", c.escape_debug()));
        self.here(Err(format!("expected {what}, found {found}")))
    }

    pub fn expect(&mut self, symbol: &str) -> Result<(), Mistake> {
        if self.take(symbol) { Ok(()) } else { self.expected(&format!("`{symbol}`")) }
    }

    /// The name that follows, which is empty if none does.
    pub fn name(&mut self) -> &'a str {
        let rest = self.rest();
        let length = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(rest.len());
        self.offset += length;
        &rest[..length]
    }

    /// The number that follows, if one does.
    pub fn number(&mut self) -> Result<Option<Rational>, Mistake> {
        let rest = self.rest();
        if !rest.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
            return Ok(None);
        }
        let length = number::length(rest);
        let value = self.here(number::read(&rest[..length]))?;
        self.offset += length;
        Ok(Some(value))
    }

    pub fn relation(&mut self) -> Result<Relation, Mistake> {
        match Relation::SYMBOLS.into_iter().find(|(symbol, _)| self.take(symbol)) {
            Some((_, relation)) => Ok(relation),
            None => self.expected("a comparison such as `>`"),
        }
    }
}
