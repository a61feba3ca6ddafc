//! What to say about a name that is not known.

use super::catalog::{Function, callable};

/// What functions are called in other libraries.
const OTHER_NAMES: [(&str, &str); 14] = [
    ("ln", "log"),
    ("j0", "bessel_j0"),
    ("j1", "bessel_j1"),
    ("y0", "bessel_y0"),
    ("y1", "bessel_y1"),
    ("k0", "modified_bessel_k0"),
    ("k1", "modified_bessel_k1"),
    ("k0e", "scaled_modified_bessel_k0"),
    ("k1e", "scaled_modified_bessel_k1"),
    ("expit", "sigmoid"),
    ("swish", "silu"),
    ("mod", "remainder"),
    ("nearbyint", "rint"),
    ("psi", "digamma"),
];

/// From this length on, a part of a name such as `legendre` is more likely than a slip.
const LEAST_PART: usize = 4;

/// The one of `names` that a misspelt `name` most likely stands for.
pub fn nearest_name<S: AsRef<str>>(name: &str, names: impl Iterator<Item = S>) -> Option<S> {
    let lower = name.to_ascii_lowercase();
    names.min_by_key(|known| {
        let known = known.as_ref();
        let is_part = lower.len() >= LEAST_PART && known.contains(&lower);
        let edits = if is_part { 0 } else { strsim::damerau_levenshtein(&lower, known) };
        (edits, known.len().abs_diff(lower.len()))
    })
}

pub fn unknown(name: &str) -> String {
    if name.len() == 1 {
        return format!("unknown variable `{name}`; the arguments are `x`, `y` and `z`");
    }
    let lower = name.to_ascii_lowercase();
    let known_as = OTHER_NAMES.iter().find(|(other, _)| *other == lower).map(|(_, ours)| *ours);
    let in_c = lower.trim_start_matches('_').strip_suffix('f').and_then(Function::named);
    let known_as = known_as.or(in_c.map(|function| function.name));
    let names = callable().map(|function| function.name).chain(["where", "diff", "pi", "inf"]);
    let nearest = known_as.or_else(|| nearest_name(name, names)).unwrap_or_default();
    format!("unknown function `{name}`; did you mean `{nearest}`?")
}
