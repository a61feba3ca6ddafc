//! Cases as text: one a line, as people type them and spreadsheets save them.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::files::{self, MIB};
use crate::format::{Case, Format, parse_case};
use crate::function::Reference;
use crate::kernel::Args;

const MAX_BYTES: u64 = 256 * MIB;

/// Reads the cases of one function.
pub struct Reader<'a> {
    pub reference: &'a Reference,
    pub formats: &'a [Format],
}

impl Reader<'_> {
    pub fn case(&self, words: &[&str]) -> Result<Case> {
        let case = parse_case(self.formats, words)?;
        self.reference.validate(&Args::new(self.formats, &case)[..self.reference.arity()])?;
        Ok(case)
    }

    /// Words of a command line, each case's arguments one after the other.
    pub fn words(&self, words: &[String]) -> Result<Vec<Case>> {
        let arity = self.formats.len();
        let mut all = Vec::new();
        for word in words {
            all.extend(self.fields(word)?);
        }
        ensure!(all.len() % arity == 0, "each case takes {arity} values, and {} were given", all.len());
        all.chunks(arity).map(|words| self.case(words)).collect()
    }

    pub fn file(&self, path: &Path) -> Result<Vec<Case>> {
        let cases = self.text(&files::read_text(path, MAX_BYTES)?, &path.display().to_string())?;
        ensure!(!cases.is_empty(), "{} holds no values", path.display());
        Ok(cases)
    }

    /// Skips blank lines, comments after `#`, and a header row above the first case.
    pub fn text(&self, text: &str, name: &str) -> Result<Vec<Case>> {
        let mut cases = Vec::new();
        let mut may_be_header = true;
        for (number, line) in lines(text) {
            let place = || format!("{name}:{number}");
            let fields = self.fields(line).with_context(place)?;
            if fields.is_empty()
                || std::mem::take(&mut may_be_header) && fields.iter().all(|field| is_label(field))
            {
                continue;
            }
            cases.push(self.case(&fields).with_context(place)?);
        }
        Ok(cases)
    }

    /// Splits at blanks, commas, semicolons and tabs, unless a comma might be part of a number.
    fn fields<'t>(&self, line: &'t str) -> Result<Vec<&'t str>> {
        let is_separator = |c: char| c.is_whitespace() || matches!(c, ',' | ';' | '"' | '\'');
        let fields: Vec<&str> = line.split(is_separator).filter(|field| !field.is_empty()).collect();
        let joins_digits =
            |around: &[u8]| around[0].is_ascii_digit() && around[1] == b',' && around[2].is_ascii_digit();
        let has_other_separator = line.trim().contains([';', '\t', ' ']) && !line.contains(", ");
        if line.as_bytes().windows(3).any(joins_digits)
            && (fields.len() != self.formats.len() || has_other_separator)
        {
            bail!(
                "`{}` is ambiguous: expected {} value(s) with a point for decimals and no thousands separator",
                line.trim().chars().take(80).collect::<String>(),
                self.formats.len()
            );
        }
        Ok(fields)
    }
}

/// Each line's number and its text before any comment.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let all = text.lines().flat_map(|line| line.split('\r'));
    (1..).zip(
        all.map(|line| line.split('#').next().and_then(|line| line.split("//").next()).unwrap_or_default()),
    )
}

/// Whether a field names a column rather than being a number, even a mistyped one.
fn is_label(field: &str) -> bool {
    let is_word =
        field.starts_with(|c: char| c.is_alphabetic() || c == '(' || c == '_') && !field.contains(':');
    is_word && Format::F64.parse(field).is_err() && Format::Bool.parse(field).is_err()
}
