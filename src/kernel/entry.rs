//! Finds an entry by its symbol, or by its C++ name in as much detail as tells it from the others.

use anyhow::{Result, bail};
use cpp_demangle::{DemangleOptions, Symbol};
use itertools::Itertools;

use crate::ptx::Entry;

const MAX_LISTED: usize = 12;

/// Longer symbols are not demangled, which can take time exponential in their length.
const MAX_SYMBOL_BYTES: usize = 4096;

fn demangle(symbol: &str, options: DemangleOptions) -> String {
    let is_mangled = symbol.starts_with("_Z") && symbol.len() <= MAX_SYMBOL_BYTES;
    let parsed = is_mangled.then(|| Symbol::with_tail(symbol.as_bytes()).ok()).flatten();
    let text = parsed.and_then(|(parsed, _)| parsed.demangle(&options.no_return_type()).ok());
    text.unwrap_or_else(|| symbol.to_owned())
}

/// `text` without each `open`...`close` that directly follows a name.
fn without_groups(text: &str, open: char, close: char) -> String {
    let mut kept = String::new();
    let mut depth = 0;
    for c in text.chars() {
        let follows_name = kept.ends_with(|last: char| last.is_alphanumeric() || "_>".contains(last));
        match c {
            _ if c == open && (depth > 0 || follows_name) => depth += 1,
            _ if c == close && depth > 0 => depth -= 1,
            _ if depth == 0 => kept.push(c),
            _ => {}
        }
    }
    kept
}

/// A C++ name as its author wrote it: `map<&(relu(float)), float>(float*)` becomes `map<relu, float>`.
fn plain(name: &str) -> String {
    let name = name.replace("(anonymous namespace)::", "");
    without_groups(&without_groups(&name, '[', ']'), '(', ')').replace(['&', '(', ')'], "")
}

fn without_namespaces(name: &str) -> String {
    let is_name = |c: char| c.is_alphanumeric() || c == '_';
    let (qualified, last) = name.rsplit_once("::").unwrap_or(("", name));
    qualified.split("::").map(|part| part.trim_end_matches(is_name)).chain([last]).collect()
}

/// The name of a function as its author wrote it.
pub fn plain_name(symbol: &str) -> String {
    plain(&demangle(symbol, DemangleOptions::new().no_params()))
}

/// The ways to name an entry, from the most exact to the shortest.
fn names(symbol: &str) -> [String; 5] {
    let qualified = plain_name(symbol);
    let short = without_namespaces(&qualified);
    let bare = without_groups(&short, '<', '>');
    [symbol.to_owned(), demangle(symbol, DemangleOptions::new()), qualified, short, bare]
}

/// For each entry, the shortest of its names that keeps its template's arguments and that no other has.
pub fn distinct_names(entries: &[Entry]) -> Vec<String> {
    let all = entries.iter().map(|entry| names(&entry.name)).collect_vec();
    let counts = all.iter().flat_map(|names| names.iter().unique()).counts();
    let distinct = |names: &[String; 5]| {
        names[..4].iter().rev().find(|name| counts[name] == 1).unwrap_or(&names[0]).clone()
    };
    all.iter().map(distinct).collect()
}

/// The entry that `name` means, or the only one. `source` names their file in messages.
pub fn find<'a>(entries: &'a [Entry], name: Option<&str>, source: &str) -> Result<&'a Entry> {
    let name = match (name, entries) {
        (_, []) => bail!("{source} has no entry"),
        (None, [only]) => return Ok(only),
        (None, _) => bail!(
            "{source} has several entries, so name one with --entry:{}",
            listing(distinct_names(entries))
        ),
        (Some(name), _) => name,
    };
    if let Some(entry) = entries.iter().find(|entry| entry.name == name) {
        return Ok(entry);
    }
    let squeeze = |text: &str| text.split_whitespace().collect::<String>();
    let all = entries.iter().map(|entry| names(&entry.name).map(|name| squeeze(&name))).collect_vec();
    let given = name.trim().trim_start_matches("void ");
    let spellings = [squeeze(given), squeeze(&plain(given))];
    let tiers =
        (1..5).map(|tier| all.iter().positions(|names| spellings.contains(&names[tier])).collect_vec());
    match { tiers }.find(|matches| !matches.is_empty()).as_deref() {
        Some(&[only]) => Ok(&entries[only]),
        Some(several) => {
            let distinct = distinct_names(entries);
            let listed = listing(several.iter().map(|&index| distinct[index].clone()).collect());
            bail!("`{name}` fits several entries of {source}:{listed}")
        }
        None => {
            let mut nearest = distinct_names(entries);
            nearest.sort_by_cached_key(|known| strsim::levenshtein(known, name));
            bail!("{source} has no entry `{name}`; it has:{}", listing(nearest))
        }
    }
}

fn listing(names: Vec<String>) -> String {
    let more = names.len().checked_sub(MAX_LISTED).filter(|&more| more > 0);
    let more = more.map(|more| format!("and {more} more, which `ulpscope init` lists"));
    names.into_iter().take(MAX_LISTED).chain(more).map(|name| format!("\n    {name}")).collect()
}
