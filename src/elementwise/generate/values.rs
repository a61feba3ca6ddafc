//! Cases as text: one a line, as people type them and spreadsheets save them.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use crate::format::{Case, Format, parse_case};
use crate::kernel::Args;
use crate::oracle::{Reference, VARIABLES};
use crate::store::files::{self, MIB};

const MAX_BYTES: u64 = 256 * MIB;

/// A header that names the arguments may stand under this many rows of title.
const MAX_TITLE_ROWS: usize = 8;

/// What a spreadsheet leaves in a cell that it cannot compute. It looks like a comment, but hides a value.
const CELL_ERRORS: [&str; 7] = ["#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"];

/// Reads the cases of one function.
pub struct Reader<'a> {
    pub reference: &'a Reference,
    pub formats: &'a [Format],
}

/// Where a file's rows keep the arguments.
struct Columns {
    width: usize,
    arguments: Vec<usize>,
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
        let all: Vec<&str> = words.iter().map(|word| fields(word, arity)).flatten_ok().try_collect()?;
        ensure!(
            all.len().is_multiple_of(arity),
            "each case takes {arity} values, and {} were given",
            all.len()
        );
        all.chunks(arity).map(|words| self.case(words)).collect()
    }

    pub fn file(&self, path: &Path) -> Result<Vec<Case>> {
        let cases = self.text(&files::read_text(path, MAX_BYTES)?, &path.display().to_string())?;
        ensure!(!cases.is_empty(), "{} holds no values", path.display());
        Ok(cases)
    }

    /// Skips blank lines, comments and a header. A header that names `x`, `y` and `z` chooses their columns.
    pub fn text(&self, text: &str, name: &str) -> Result<Vec<Case>> {
        let rows = || lines(text).filter(|(_, line)| split(line).next().is_some());
        let top = rows().take(MAX_TITLE_ROWS + 1).map(|(_, line)| line).collect_vec();
        let (skipped, columns) = self.layout(&top);
        let case = |line| {
            let fields = fields(line, columns.width)?;
            ensure!(
                fields.len() == columns.width,
                "expected {} value(s), found {}",
                columns.width,
                fields.len()
            );
            self.case(&columns.arguments.iter().map(|&column| fields[column]).collect_vec())
        };
        rows()
            .skip(skipped)
            .map(|(number, line)| case(line).with_context(|| format!("{name}:{number}")))
            .collect()
    }

    /// How many of the top rows hold no case, and the columns of those below.
    fn layout(&self, top: &[&str]) -> (usize, Columns) {
        let arity = self.formats.len();
        let named = |line: &&str| {
            let column = |name: &&str| {
                split(line).positions(|label| label.eq_ignore_ascii_case(name)).exactly_one().ok()
            };
            let arguments = VARIABLES[..arity].iter().map(column).collect::<Option<_>>()?;
            split(line).all(is_label).then(|| Columns { width: split(line).count(), arguments })
        };
        let above_the_cases = top.iter().take_while(|line| split(line).next().is_some_and(is_label));
        (1..).zip(above_the_cases).find_map(|(rows, line)| Some((rows, named(line)?))).unwrap_or_else(|| {
            let has_header = top.first().is_some_and(|line| split(line).all(is_label));
            (usize::from(has_header), Columns { width: arity, arguments: (0..arity).collect() })
        })
    }
}

fn split(line: &str) -> impl Iterator<Item = &str> {
    let is_separator = |c: char| c.is_whitespace() || matches!(c, ',' | ';' | '"' | '\'');
    line.split(is_separator).filter(|field| !field.is_empty())
}

/// Splits at blanks, commas, semicolons and tabs, unless a comma might be part of a number.
fn fields(line: &str, expected: usize) -> Result<Vec<&str>> {
    let fields = split(line).collect_vec();
    let joins_digits =
        |around: &[u8]| around[0].is_ascii_digit() && around[1] == b',' && around[2].is_ascii_digit();
    let has_other_separator = line.trim().contains([';', '\t', ' ']) && !line.contains(", ");
    let is_one_quoted_cell =
        line.trim().starts_with('"') && line.matches('"').count() == 2 && line.trim().ends_with('"');
    if line.as_bytes().windows(3).any(joins_digits)
        && (fields.len() != expected || has_other_separator || is_one_quoted_cell)
    {
        bail!(
            "`{:.80}` is ambiguous: expected {expected} value(s) with a point for decimals and no thousands separator",
            line.trim()
        );
    }
    Ok(fields)
}

/// Each line's number and its text before any comment.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines().flat_map(|line| line.split('\r')).map(without_comment))
}

fn without_comment(line: &str) -> &str {
    let line = line.split_once("//").map_or(line, |(before, _)| before);
    // Old C libraries print infinity as 1.#INF.
    let starts_comment = |&at: &usize| {
        !line[..at].ends_with('.') && !CELL_ERRORS.iter().any(|error| line[at..].starts_with(error))
    };
    line.find('#').filter(starts_comment).map_or(line, |at| &line[..at])
}

/// Whether a field names a column rather than being a number, even a mistyped one.
fn is_label(field: &str) -> bool {
    let is_word =
        field.starts_with(|c: char| c.is_alphabetic() || c == '(' || c == '_') && !field.contains(':');
    let is_bracketed_number = Format::F64.parse(field.trim_matches(['(', ')'])).is_ok();
    // `O.5` and `l00` are slips for digits, where `x1` is a name.
    let is_slip = field.contains(|c: char| c.is_ascii_digit())
        && Format::F64.parse(&field.replace(['O', 'o'], "0").replace(['l', 'I'], "1")).is_ok();
    let has_fraction = field.as_bytes().windows(2).any(|pair| pair[0] == b'.' && pair[1].is_ascii_digit());
    is_word && !is_slip && !has_fraction && !is_bracketed_number && Format::Bool.parse(field).is_err()
}
