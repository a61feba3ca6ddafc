//! What an entry's name suggests, and the template that it shares with its siblings.

use std::ops::Range;

use itertools::Itertools;

use crate::format::Format;
use crate::kernel::{ctype, guess};

/// More words than any function's name has.
const MAX_WORDS: usize = 5;

const FORMAT_SYNONYMS: [(&str, Format); 10] = [
    ("fp16", Format::F16),
    ("half", Format::F16),
    ("float16", Format::F16),
    ("bfloat16", Format::Bf16),
    ("fp32", Format::F32),
    ("float32", Format::F32),
    ("fp64", Format::F64),
    ("float64", Format::F64),
    ("fp8", Format::E4m3),
    ("f8", Format::E4m3),
];

#[derive(Default)]
pub struct Reading {
    /// The name with `{op}`, and `{dtype}` or `{ctype}`, in place of those parts.
    pub template: String,
    /// What the name calls its function, and that function.
    pub op: Option<(String, &'static str)>,
    /// The inputs' format, then the output's if the name has two.
    pub formats: Vec<Format>,
}

/// The places of a name's words, which end at punctuation and at a capital after a small letter.
fn words(name: &str) -> Vec<Range<usize>> {
    let mut words: Vec<Range<usize>> = Vec::new();
    for (at, c) in name.char_indices().filter(|(_, c)| c.is_ascii_alphanumeric()) {
        let starts_hump = c.is_ascii_uppercase() && name[..at].ends_with(|c: char| c.is_ascii_lowercase());
        match words.last_mut() {
            Some(word) if word.end == at && !starts_hump => word.end += 1,
            _ => words.push(at..at + 1),
        }
    }
    words
}

/// The longest run of words that names a function. `uexp` and `expf` hold `exp`.
fn find_function(name: &str, words: &[Range<usize>]) -> Option<(Range<usize>, &'static str)> {
    let runs = (1..=MAX_WORDS).flat_map(|count| words.windows(count));
    let found = runs.filter_map(|run| {
        let text = run.iter().map(|word| name[word.clone()].to_ascii_lowercase()).join("_");
        let (start, end) = (run[0].start, run[run.len() - 1].end);
        let spellings = [
            (Some(&text[..]), start..end),
            (text.strip_prefix('u'), start + 1..end),
            (text.strip_suffix('f'), start..end - 1),
            (text.strip_prefix('u').and_then(|text| text.strip_suffix('f')), start + 1..end - 1),
        ];
        spellings.into_iter().find_map(|(text, place)| Some((place, guess::function_named(text?)?)))
    });
    found.min_by_key(|(place, _)| std::cmp::Reverse(place.len()))
}

/// Each format in a name: where it stands, and the placeholder that gives that very text.
fn find_formats(name: &str, words: &[Range<usize>]) -> Vec<(Range<usize>, Format, Option<&'static str>)> {
    let mut found = Vec::new();
    for word in words {
        let text = name[word.clone()].to_ascii_lowercase();
        let is_ctype = |format: &Format| {
            let before = name[..word.end].strip_suffix(ctype(*format));
            before.is_some_and(|before| !before.ends_with(char::is_alphanumeric))
        };
        if let Some(format) =
            Format::ALL.into_iter().filter(is_ctype).max_by_key(|format| ctype(*format).len())
        {
            found.push((word.end - ctype(format).len()..word.end, format, Some("{ctype}")));
        } else if let Ok(format) = text.parse::<Format>() {
            found.push((word.clone(), format, (text == name[word.clone()]).then_some("{dtype}")));
        } else if let Some(&(_, format)) = FORMAT_SYNONYMS.iter().find(|(synonym, _)| *synonym == text) {
            found.push((word.clone(), format, None));
        }
    }
    // In `fp8_e5m2` the second word says which fp8.
    if found.iter().any(|(_, format, placeholder)| format.width() == 8 && placeholder.is_some()) {
        found.retain(|(_, format, placeholder)| format.width() != 8 || placeholder.is_some());
    }
    found
}

pub fn read(name: &str) -> Reading {
    let words = words(name);
    let function = find_function(name, &words);
    let formats = find_formats(name, &words);
    let of_dtype = formats.iter().filter(|(_, format, _)| *format == formats[0].1);
    let placeholders = of_dtype.filter_map(|(place, _, placeholder)| Some((place.clone(), (*placeholder)?)));
    let placeholders = placeholders.chain(function.iter().map(|(place, _)| (place.clone(), "{op}")));
    let (mut template, mut copied) = (String::new(), 0);
    for (place, placeholder) in placeholders.sorted_by_key(|(place, _)| place.start) {
        if let Some(between) = name.get(copied..place.start) {
            template.extend([between, placeholder]);
            copied = place.end;
        }
    }
    Reading {
        template: template + &name[copied..],
        op: function.map(|(place, function)| (name[place].to_owned(), function)),
        formats: formats.into_iter().map(|(_, format, _)| format).unique().collect(),
    }
}
