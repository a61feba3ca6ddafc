//! Changes one constant, comparison or opcode in an entry's PTX.

use ulpscope::internals::format::Random;

const COMPARISONS: [&str; 14] =
    ["eq", "ne", "lt", "le", "gt", "ge", "equ", "neu", "ltu", "leu", "gtu", "geu", "num", "nan"];
const INTEGER_COMPARISONS: usize = 6;

/// The start of an opcode, and what it may become without upsetting the assembler.
const OPCODES: [(&str, &str); 20] = [
    ("add.", "sub."),
    ("sub.", "add."),
    ("mul.f32", "add.f32"),
    ("mul.rn.", "add.rn."),
    ("mul.rn.", "mul.rz."),
    ("add.rn.", "add.rz."),
    ("fma.rn.", "fma.rz."),
    ("fma.rn.f32", "fma.rn.ftz.f32"),
    ("mul.rn.f32", "mul.rn.ftz.f32"),
    ("div.rn.f32", "div.approx.f32"),
    ("sqrt.rn.f32", "sqrt.approx.ftz.f32"),
    ("min.", "max."),
    ("max.", "min."),
    ("neg.", "abs."),
    ("abs.", "neg."),
    ("and.", "or."),
    ("or.", "xor."),
    ("ex2.approx", "lg2.approx"),
    ("rsqrt.approx", "rcp.approx"),
    ("rcp.approx.ftz.f32", "rsqrt.approx.ftz.f32"),
];

pub struct Mutant {
    pub ptx: String,
    pub line: u32,
    pub change: String,
}

/// A mutant of `entry`, or nothing if the line that was drawn offers no change of the kind that was drawn.
pub fn mutate(ptx: &str, entry: &str, random: &mut Random) -> Option<Mutant> {
    let mut lines: Vec<&str> = ptx.lines().collect();
    let start = lines.iter().position(|line| line.contains(&format!(".entry {entry}(")))?;
    let length = lines[start..].iter().position(|line| *line == "}")?;
    let place = start + random.below(length);
    let old = lines[place].trim();
    let new = match random.below(3) {
        0 => constant(old, random)?,
        1 => comparison(old, random)?,
        _ => opcode(old, random)?,
    };
    let change = format!("{old}  ->  {new}").replace('\t', "");
    lines[place] = &new;
    (new != old).then(|| Mutant { ptx: lines.join("\n"), line: place as u32 + 1, change })
}

/// Flips one bit of an f32 constant. Any bit is as likely as any other, so many changes are slight.
fn constant(line: &str, random: &mut Random) -> Option<String> {
    let places: Vec<usize> = line.match_indices(" 0f").map(|(at, _)| at + 3).collect();
    let at = *places.get(random.below(places.len().max(1)))?;
    let bits = u32::from_str_radix(line.get(at..at + 8)?, 16).ok()? ^ 1 << random.below(32);
    Some(format!("{}{bits:08X}{}", &line[..at], &line[at + 8..]))
}

fn comparison(line: &str, random: &mut Random) -> Option<String> {
    let (_, rest) = line.strip_prefix("setp.")?.split_once('.')?;
    let choices = if rest.starts_with('f') {
        COMPARISONS.len()
    } else if rest.starts_with('b') {
        2
    } else {
        INTEGER_COMPARISONS
    };
    Some(format!("setp.{}.{rest}", COMPARISONS[random.below(choices)]))
}

fn opcode(line: &str, random: &mut Random) -> Option<String> {
    let changed: Vec<String> =
        OPCODES.iter().filter_map(|(old, new)| Some(format!("{new}{}", line.strip_prefix(old)?))).collect();
    changed.get(random.below(changed.len().max(1))).cloned()
}
