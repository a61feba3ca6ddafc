//! The assembler's flags. Neither device runs ptxas, so what they would change is written into the PTX.

use super::options::take;

/// Takes the assembler's flags out of nvcc's.
pub(super) fn take_flags(flags: &mut Vec<String>) -> Vec<String> {
    let lists = take(flags, &["-Xptxas", "--ptxas-options"]);
    let words = lists.iter().flat_map(|list| list.trim_matches('"').split([',', ' ']));
    words.filter(|word| !word.is_empty()).map(String::from).collect()
}

/// `ptx` as code that gives, however it is assembled, the bits that these flags would.
pub fn apply(ptx: String, flags: &[String]) -> String {
    if fuses(flags) { ptx } else { ptx.split_inclusive([';', '\n', '{']).map(rounded).collect() }
}

/// Whether ptxas may join a product and a sum, which is the one way in which its flags change results.
fn fuses(flags: &[String]) -> bool {
    let split = |word: &String| match word.strip_prefix("-O").filter(|level| level.parse::<u8>().is_ok()) {
        Some(level) => format!("-O={level}"),
        None => word.clone(),
    };
    let mut flags: Vec<String> = flags.iter().map(split).collect();
    let mut is_last =
        |names: &[&str], value: &str| take(&mut flags, names).last().is_some_and(|own| own == value);
    let is_off = is_last(&["--fmad", "-fmad"], "false")
        | is_last(&["--opt-level", "-O"], "0")
        | is_last(&["--Ofast-compile", "-Ofc"], "max");
    !is_off && !flags.iter().any(|flag| ["-g", "--device-debug"].contains(&flag.as_str()))
}

/// A statement with its rounding spelled out, if it is a float `mul`, `add` or `sub`. Such a one is never fused.
fn rounded(statement: &str) -> String {
    let is_opcode = |word: &&str| !word.starts_with('@') && !word.ends_with(':');
    let Some(opcode) = statement.split_whitespace().find(is_opcode) else { return statement.to_owned() };
    let parts: Vec<&str> = opcode.split('.').collect();
    let is_float = |part: &&str| ["f16", "bf16", "f32", "f64"].contains(&part.trim_end_matches("x2"));
    let has_rounding = parts.iter().any(|part| ["rn", "rz", "rm", "rp"].contains(part));
    match ["mul", "add", "sub"].contains(&parts[0]) && parts.iter().any(is_float) && !has_rounding {
        true => statement.replacen(opcode, &opcode.replacen('.', ".rn.", 1), 1),
        false => statement.to_owned(),
    }
}
