//! Guesses how an entry is launched, by trying each library's way on the executor.

use crate::device::Backend;
use crate::elementwise::subject::Subject;
use crate::format::Format;
use crate::kernel::preset::PRESETS;
use crate::kernel::{Declaration, Image, Kernel};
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

/// `base` with the first function and arguments under which the kernel writes all its results.
/// Where the executor cannot run the kernel, the first that fit its parameters.
pub fn complete(base: &Declaration, functions: &[String]) -> Option<Declaration> {
    let lists: Vec<Option<String>> = match &base.spec.args {
        Some(given) => vec![Some(given.clone())],
        None => [None].into_iter().chain(PRESETS.iter().map(|preset| Some(preset.name.into()))).collect(),
    };
    for (function, args) in itertools::iproduct!(functions, lists) {
        let mut candidate = base.clone();
        (candidate.spec.function, candidate.spec.args) = (Some(function.clone()), args);
        let Ok(kernel) = candidate.load() else { continue };
        if writes_everything(kernel).unwrap_or(true) {
            return Some(candidate);
        }
    }
    None
}

fn writes_everything(kernel: Kernel) -> Option<bool> {
    let len = 3 * kernel.whole_blocks();
    let case = std::array::from_fn(|index| kernel.inputs.get(index).map_or(0, |format| format.nearest(1.0)));
    let subject = Subject::new(kernel, &Backend::Cpu).ok()?;
    Some(subject.launch(&[case], len).is_ok_and(|outputs| outputs.iter().all(Result::is_ok)))
}
