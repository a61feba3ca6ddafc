//! Guesses how an entry is launched, by trying each library's way on the executor.

use itertools::Itertools;

use super::measure::{Fit, Measurer};
use crate::device::Backend;
use crate::elementwise::subject::Subject;
use crate::format::Format;
use crate::kernel::preset::PRESETS;
use crate::kernel::{Declaration, Image};
use crate::oracle::{Argument, Reference};

/// Words in a name that suggest a second input, which multiplies the result.
const GATE_WORDS: [&str; 3] = ["gate", "mul", "glu"];

/// The format that an entry's instructions suggest.
pub fn format_of(image: &Image, entry: &str) -> Format {
    let Image::Ptx { module, .. } = image else { return Format::F32 };
    let instructions = module.instructions(entry);
    let opcodes = || instructions.iter().flat_map(|text| text.split_whitespace().take(2));
    let has = |part: &str| opcodes().any(|opcode| opcode.contains(part));
    if has(".bf16") {
        Format::Bf16
    } else if has(".f16") {
        Format::F16
    } else if has(".f64") && opcodes().any(|opcode| opcode.starts_with("st.global") && opcode.ends_with("64"))
    {
        Format::F64
    } else {
        Format::F32
    }
}

/// `function`, then the forms of it that take fewer or more arguments.
pub fn forms_of(function: &str, name: &str) -> Vec<String> {
    let mut forms = vec![function.to_owned()];
    let Ok(reference) = Reference::parse(function) else { return forms };
    if reference.arity() == 2 && reference.argument(1) == Argument::Parameter {
        forms.push(format!("{function}(x,1)"));
    }
    if reference.arity() == 1 && GATE_WORDS.iter().any(|word| name.to_lowercase().contains(word)) {
        let is_name = function.len() > 1 && function.chars().all(|c| c.is_alphanumeric() || c == '_');
        forms.push(if is_name { format!("{function}(x)*y") } else { format!("{function}*y") });
    }
    forms
}

/// `base` with the arguments under which it runs and gives the values of some function, which is returned too.
pub fn measured(
    base: &Declaration,
    lists: &[Option<String>],
    arities: &[usize],
    named: &[String],
    measurer: &Measurer,
) -> Option<(Declaration, Fit)> {
    /// They only say how many arguments there are.
    const STAND_INS: [&str; 3] = ["x", "x+y", "x+y+z"];
    itertools::iproduct!(arities, lists).find_map(|(arity, args)| {
        let mut candidate = base.clone();
        (candidate.spec.function, candidate.spec.args) =
            (Some(STAND_INS.get(arity.checked_sub(1)?)?.to_string()), args.clone());
        let subject = Subject::new(candidate.load().ok()?, &Backend::Cpu).ok()?;
        runs_whole(&subject, 3 * subject.kernel.whole_blocks()).then_some(())?;
        let fit = measurer.fit(&subject, named)?;
        candidate.spec.function = Some(fit.function.clone());
        candidate.spec.multiple_of = least_multiple(&subject);
        Some((candidate, fit))
    })
}

/// The width of the vectors of a kernel that has no code for a shorter tail.
fn least_multiple(subject: &Subject) -> Option<usize> {
    /// A wider multiple is a missing guard on the length, not a vector.
    const WIDEST: usize = 32;
    let (stated, block) = (subject.kernel.multiple_of(), subject.kernel.whole_blocks());
    let mut widths =
        (0..=WIDEST.ilog2()).map(|power| stated << power).take_while(|&width| width <= WIDEST.max(stated));
    widths
        .find(|&width| [width, 3 * width, block + width].into_iter().all(|len| runs_whole(subject, len)))
        .filter(|&width| width > stated)
}

/// The ways to pass an entry its arguments: as given, or else the default and then each library's.
pub fn lists(base: &Declaration) -> Vec<Option<String>> {
    match &base.spec.args {
        Some(given) => vec![Some(given.clone())],
        None => [None].into_iter().chain(PRESETS.iter().map(|preset| Some(preset.name.into()))).collect(),
    }
}

/// `base` with the first function and arguments under which the kernel writes all its results.
/// Where the executor cannot run the kernel, the first that fit its parameters.
pub fn complete(base: &Declaration, functions: &[String]) -> Option<Declaration> {
    for (function, args) in itertools::iproduct!(functions, lists(base)) {
        let mut candidate = base.clone();
        (candidate.spec.function, candidate.spec.args) = (Some(function.clone()), args);
        let Ok(kernel) = candidate.load() else { continue };
        let len = 3 * kernel.whole_blocks();
        if Subject::new(kernel, &Backend::Cpu).ok().is_none_or(|subject| runs_whole(&subject, len)) {
            return Some(candidate);
        }
    }
    None
}

fn runs_whole(subject: &Subject, len: usize) -> bool {
    let case =
        std::array::from_fn(|index| subject.kernel.inputs.get(index).map_or(0, |format| format.nearest(1.0)));
    subject.launch(&[case], len).is_ok_and(|outputs| outputs.iter().all(Result::is_ok))
}

/// nvcc's fast math flushes every subnormal, which precise code does only inside a few library functions.
pub fn is_fast_math(image: &Image) -> bool {
    let Image::Ptx { text, .. } = image else { return false };
    let arithmetic = text.split_whitespace().filter(|word| {
        word.ends_with(".f32")
            && ["add.", "mul.", "fma.", "div.", "ex2.", "lg2."].iter().any(|opcode| word.starts_with(opcode))
    });
    let flushing = arithmetic.counts_by(|word| word.contains(".ftz"));
    flushing.get(&true) >= flushing.get(&false).max(Some(&1))
}
