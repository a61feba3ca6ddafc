//! Writes guesses as a manifest in which kernels that differ only in function and format share a table.

use itertools::Itertools;
use toml_edit::{Array, Key, Value};

use super::guess::{Given, Guess};
use crate::format::Format;
use crate::kernel::manifest::VERSION;

const PREAMBLE: &str = "\
# Review the lines marked `guess` and `unsure`, then run `ulpscope check`.
# To start from today's behaviour and fail only on regressions: `ulpscope check --accept-known --accept`.
";

/// `keys` are the top-level keys, and `unguessed` the tables that a person must finish.
pub fn manifest(
    keys: &[(&str, Value)],
    guesses: &[Guess],
    unguessed: &[String],
    given: &Given,
    is_fast_math: bool,
) -> String {
    let mut text = format!("{PREAMBLE}version = {VERSION}\n");
    text.extend(keys.iter().map(|(key, value)| format!("{key} = {value}\n")));
    if is_fast_math {
        text += "# This is built with fast math, which the default bound of 4 ULP fails. For what a network needs:\n# profile = \"ml\"\n";
    }
    let by_op = groups(guesses, |guess| (guess.launch(), &guess.op, &guess.function, &guess.basis));
    let formats = |same_op: &[&Guess]| same_op.iter().map(|guess| guess.dtype).sorted().collect_vec();
    for ops in groups(&by_op, |same_op| (same_op[0].launch(), formats(same_op))) {
        let functions = ops.iter().map(|same_op| same_op[0]).collect_vec();
        text += &table(&functions, &formats(ops[0]), given);
    }
    if !unguessed.is_empty() {
        text += "\n# These could not be guessed. Finish the ones that you want checked.\n";
    }
    for table in unguessed {
        text += "\n# [[kernel]]\n";
        text.extend(table.lines().map(|line| format!("# {line}\n")));
    }
    text
}

/// Items with equal keys, in the order in which each key first occurs.
fn groups<'a, T, K: PartialEq>(items: &'a [T], key: impl Fn(&'a T) -> K) -> Vec<Vec<&'a T>> {
    let mut groups: Vec<(K, Vec<&T>)> = Vec::new();
    for item in items {
        let own = key(item);
        match groups.iter_mut().find(|(shared, _)| *shared == own) {
            Some((_, group)) => group.push(item),
            None => groups.push((own, vec![item])),
        }
    }
    groups.into_iter().map(|(_, group)| group).collect()
}

fn table(functions: &[&Guess], dtypes: &[Format], given: &Given) -> String {
    let first = functions[0];
    let mark = |is_given: bool| if is_given { "" } else { "  # guess" };
    let mut template = first.template.clone();
    if let [only] = functions {
        template = template.replace("{op}", &only.op);
    }
    let mut lines = vec!["\n[[kernel]]".to_owned(), format!("{} = {}", first.key, Value::from(&template))];
    // A name becomes a file's name, and a word on command lines.
    let plain = template.replace("{ctype}", "{dtype}");
    let plain =
        plain.split(|c: char| !c.is_alphanumeric() && !"_{}".contains(c)).filter(|part| !part.is_empty());
    if template.contains(['<', '(']) {
        lines.push(format!("name = {}", Value::from({ plain }.join("."))));
    }
    let dtype: Value = match dtypes {
        [only] => only.name().into(),
        several => several.iter().map(|format| format.name()).collect::<Array>().into(),
    };
    lines.push(format!("dtype = {dtype}{}", mark(given.dtype.is_some())));
    lines.extend(first.output.map(|format| format!("out_dtype = \"{format}\"{}", mark(false))));
    lines.extend(
        first.args.iter().map(|args| format!("args = {}{}", Value::from(args), mark(given.args.is_some()))),
    );
    lines.extend(first.more.iter().cloned());
    let basis =
        |guess: &Guess| if given.function.is_some() { String::new() } else { format!("  # {}", guess.basis) };
    if let [only] = functions {
        lines.push(format!("function = {}{}", Value::from(&only.function), basis(only)));
    } else {
        lines.push("[kernel.function]".into());
        let row = |guess: &&Guess| {
            format!("{} = {}{}", Key::new(&guess.op), Value::from(&guess.function), basis(guess))
        };
        lines.extend(functions.iter().map(row));
    }
    lines.join("\n") + "\n"
}
