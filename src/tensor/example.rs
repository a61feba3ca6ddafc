//! Cases and their results as examples, for JSON and for a reader.

use anyhow::Result;
use itertools::Itertools;

use super::array::Array;
use super::case::{Case, View, describe_sizes};
use super::formula::Formula;
use super::kernel::Kernel;
use super::subject::{Subject, Trial, evidence};
use super::summary::Sourced;
use super::truth::{Element, Standing, Want};
use super::{given, notation};
use crate::judge::{Kind, histogram_bucket};
use crate::results::{ErrorMap, Example, Finding, OutputTensor, TensorCase};
use crate::store::cache::{Cache, fingerprint};
use crate::store::files;

/// A longer case is replayed from a file.
pub const MAX_WORDS_BYTES: usize = 2000;

/// A reader is shown this much of a tensor.
const MAX_LINE_CHARS: usize = 160;

/// Larger tensors are left out of JSON.
const MAX_LISTED_ELEMENTS: usize = 1 << 20;

/// The most rows and columns of a map's cells.
const MAP_CELLS: (usize, usize) = (48, 128);

/// One result, with the sizes and the source of its case.
pub fn brief(subject: &Subject, sourced: &Sourced, element: Option<&Element>) -> Example {
    let (formula, sizes) = (&subject.kernel.formula, &sourced.case.sizes);
    let mut example = element.map_or_else(Example::default, |element| {
        let format = subject.kernel.arguments().output_formats[subject.made[element.output]];
        let example = Example::new(&[], format, &Default::default(), Some(element.got), Some(element.want));
        example.measured(&element.measure)
    });
    example.decimal.input = vec![describe_sizes(formula, sizes), format!("({})", sourced.source)];
    example.case = Some(Box::new(TensorCase {
        element: element.map(|element| subject.name_of(element, sizes)),
        ..with_sizes(formula, sizes, example.decimal.input.join(" "))
    }));
    example
}

/// A whole case with its results. `element` is confirmed by MPFR first.
pub fn in_full(subject: &Subject, sourced: &Sourced, trial: &Trial, element: Option<&Element>) -> Example {
    let (kernel, case) = (&subject.kernel, &*sourced.case);
    let oracle = subject.oracle(&case.sizes, trial.values);
    let element =
        element.map(|element| oracle.confirm(evidence(case), &trial.outputs, element.output, element.index));
    let mut example = brief(subject, sourced, element.as_ref());
    example.decimal.input = vec![describe_sizes(&kernel.formula, &case.sizes)];
    let shown = example.case.get_or_insert_default();
    **shown = TensorCase { element: shown.element.take(), ..with_inputs(&kernel.formula, case) };
    if case.view != View::Dense {
        shown.lines.insert(1, ("view".into(), case.view.to_string()));
    }
    if trial.assessment.is_none() || !trial.outputs.iter().any(is_listed) {
        return example;
    }
    for (place, (got, Want { array: want, is_promised })) in
        trial.outputs.iter().zip(oracle.want(evidence(case))).enumerate()
    {
        let name = &kernel.formula.outputs[subject.made[place]].name;
        if element
            .as_ref()
            .is_none_or(|element| element.output == place || element.standing == Standing::Within)
        {
            let label =
                |word: &str| if trial.outputs.len() > 1 { format!("{word} {name}") } else { word.to_owned() };
            shown.lines.extend([
                (label("got"), line(got, |_| true)),
                (label("want"), line(&want, |index| is_promised[index])),
            ]);
        }
        let lists = || OutputTensor {
            got: notation::json(got, |_| true),
            want: notation::json(&want, |index| is_promised[index]),
        };
        shown.outputs.extend(is_listed(got).then(|| (name.clone(), lists())));
    }
    example
}

pub fn with_inputs(formula: &Formula, case: &Case) -> TensorCase {
    let mut shown = with_sizes(formula, &case.sizes, describe_sizes(formula, &case.sizes));
    for (input, array) in formula.inputs.iter().zip(&case.inputs) {
        shown.lines.push((input.name.clone(), line(array, |_| true)));
        shown.tensors.extend(is_listed(array).then(|| (input.name.clone(), notation::json(array, |_| true))));
        shown.formats.insert(input.name.clone(), array.format);
    }
    shown
}

fn with_sizes(formula: &Formula, sizes: &[usize], line: String) -> TensorCase {
    let dims = formula.dims.iter().map(|dim| dim.name.clone()).zip(sizes.iter().copied()).collect();
    TensorCase { dims, lines: vec![("sizes".into(), line)], ..TensorCase::default() }
}

fn is_listed(array: &Array) -> bool {
    array.len() <= MAX_LISTED_ELEMENTS
}

/// The start of a tensor, with `any` for each element that is not `promised`.
pub fn line(array: &Array, is_promised: impl Fn(usize) -> bool) -> String {
    if !is_listed(array) {
        return format!("{} of shape {:?}", array.format, array.shape);
    }
    // Only so many different values fit, and finding each one's decimal is slow.
    let values = (0..array.len()).map(|index| array.get(index)).unique().take(MAX_LINE_CHARS);
    let texts: rustc_hash::FxHashMap<u64, String> =
        values.map(|bits| (bits, array.format.decimal(bits))).collect();
    let item = |index| {
        if is_promised(index) {
            texts.get(&array.get(index)).cloned().unwrap_or_default()
        } else {
            "any".into()
        }
    };
    let text = notation::nested(&array.shape, ", ", &item);
    match text.get(..MAX_LINE_CHARS).and_then(|start| start.rsplit_once(", ")) {
        Some((start, _)) => format!("{start}, ..."),
        None => text,
    }
}

/// How wrong each result of one output is.
pub fn map(subject: &Subject, case: &Case, trial: &Trial, output: usize) -> ErrorMap {
    let standings =
        &subject.oracle(&case.sizes, trial.values).standings(evidence(case), &trial.outputs)[output];
    let cols = trial.outputs[output].shape.last().copied().unwrap_or(1);
    let rows = standings.len() / cols;
    let (height, width) = (rows.min(MAP_CELLS.0), cols.min(MAP_CELLS.1));
    let mut cells = vec![vec![ErrorMap::UNPROMISED; width]; height];
    for (index, (standing, error)) in standings.iter().enumerate() {
        let mark = match standing {
            Standing::Broken(Kind::Nan | Kind::Overflow) => ErrorMap::CLASS_ERROR,
            Standing::Within | Standing::Broken(_) => {
                char::from(b'0' + histogram_bucket(f64::from(*error)) as u8)
            }
            _ => ErrorMap::UNPROMISED,
        };
        // The marks are in the order of their characters.
        let cell = &mut cells[index / cols * height / rows][index % cols * width / cols];
        *cell = mark.max(*cell);
    }
    ErrorMap { rows, cols, cells: cells.into_iter().map(String::from_iter).collect() }
}

/// The words of a case, unless they are too long for a command line or a manifest.
pub fn short_words(kernel: &Kernel, case: &Case) -> Option<Vec<String>> {
    let changes =
        |array: &Array| (0..array.len()).map(|index| array.get(index)).unique().take(MAX_WORDS_BYTES).count();
    let words = (case.inputs.iter().map(changes).sum::<usize>() < MAX_WORDS_BYTES / 2)
        .then(|| given::words(&kernel.formula, case, kernel.views[0]));
    words.filter(|words| words.iter().map(String::len).sum::<usize>() <= MAX_WORDS_BYTES)
}

/// The command that runs a case again. A large one goes into a file in the cache.
pub fn replay(kernel: &Kernel, case: &Case) -> Option<String> {
    let in_a_file = || -> Result<Option<Vec<String>>> {
        let tensors = kernel.formula.inputs.iter().map(|input| input.name.as_str()).zip(&case.inputs);
        let bytes = given::safetensors(tensors, Some(case.view))?;
        let Some(folder) = Cache::standard().folder().map(|folder| folder.join("cases")) else {
            return Ok(None);
        };
        let path = folder.join(format!("{:.16}.safetensors", fingerprint(&[&bytes])));
        files::write(&path, bytes).map(|()| Some(vec!["--inputs".into(), path.display().to_string()]))
    };
    let words = short_words(kernel, case).or_else(|| in_a_file().ok().flatten())?;
    Finding::replay_command(&kernel.origin, words)
}
