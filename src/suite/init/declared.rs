//! The functions that a source file declares, as far as their first lines tell.

use itertools::Itertools;

use super::operator::Slot;
use crate::format::Format;
use crate::kernel::ctype;
use crate::ptx::Entry;

/// A host function of a .cu file with C linkage.
pub struct Launcher {
    pub name: String,
    pub slots: Vec<Slot>,
    /// What its first pointer to floats points to.
    pub dtype: Option<Format>,
}

/// The text between the parenthesis that `text` starts after and its match, split at its own commas.
fn parameters(text: &str) -> Vec<&str> {
    let (mut depth, mut start, mut parts) = (0, 0, Vec::new());
    for (at, c) in text.char_indices() {
        match c {
            '(' | '[' | '{' => depth += 1,
            ',' | ')' if depth == 0 => {
                parts.push(text[start..at].trim());
                start = at + 1;
                if c == ')' {
                    break;
                }
            }
            ')' | ']' | '}' => depth -= 1,
            _ => {}
        }
    }
    parts.into_iter().filter(|part| !part.is_empty()).collect()
}

/// The public functions of a Python file, each with the number of arguments that it must be given.
pub fn python_functions(text: &str) -> Vec<(&str, usize)> {
    let function = |(at, _)| {
        let (name, rest) = text[at..].strip_prefix("def ")?.split_once('(')?;
        let above = text[..at].strip_suffix('\n').or((at == 0).then_some(""))?;
        // A bare Triton kernel needs a function that launches it.
        let is_callable =
            !above.lines().last().is_some_and(|line| line.starts_with("@triton.")) && !name.starts_with('_');
        let required = parameters(rest)
            .into_iter()
            .take_while(|part| !part.contains('=') && !part.starts_with('*'))
            .count();
        is_callable.then(|| (name.trim(), required))
    };
    text.match_indices("def ").filter_map(function).unique_by(|(name, _)| *name).collect()
}

pub fn launchers(text: &str) -> Vec<Launcher> {
    let launcher = |after: &str| {
        let (head, rest) = after
            .split_once('(')
            .filter(|(head, _)| !head.contains(['{', ';', '#']) && !head.contains("__"))?;
        let declarations = parameters(rest);
        let has_type = |declaration: &str, format: Format| {
            declaration
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .any(|word| word.trim_start_matches('_') == ctype(format).trim_start_matches('_'))
        };
        let float_of = |declaration: &str| {
            [Format::F32, Format::F64, Format::F16, Format::Bf16]
                .into_iter()
                .find(|&format| has_type(declaration, format))
        };
        let slot = |declaration: &&str| match float_of(declaration) {
            _ if declaration.contains('*') => Slot::Pointer,
            Some(format) => Slot::Float(format),
            None if ["long", "size_t", "64"].iter().any(|wide| declaration.contains(wide)) => {
                Slot::Integer(Format::I64)
            }
            None => Slot::Integer(Format::I32),
        };
        let dtype = declarations
            .iter()
            .filter(|declaration| declaration.contains('*'))
            .find_map(|declaration| float_of(declaration));
        Some(Launcher {
            name: head.split_whitespace().last()?.into(),
            slots: declarations.iter().map(slot).collect(),
            dtype,
        })
    };
    text.split("extern \"C\"")
        .skip(1)
        .filter_map(launcher)
        .unique_by(|launcher| launcher.name.clone())
        .collect()
}

/// PTX does not tell a pointer from a 64-bit size, so the leading ones are taken for pointers.
pub fn slots(entry: &Entry) -> Vec<Slot> {
    let mut is_leading = true;
    let slot = |param: &crate::ptx::Param| {
        is_leading &= param.size == 8 && param.type_name != "f64";
        match (param.type_name.parse::<Format>(), param.size) {
            _ if is_leading => Slot::Pointer,
            (Ok(format), _) if format.is_float() => Slot::Float(format),
            (_, 8) => Slot::Integer(Format::I64),
            _ => Slot::Integer(Format::I32),
        }
    };
    entry.params.iter().map(slot).collect()
}
