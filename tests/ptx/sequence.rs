//! Random programs: instructions of any form, with guards, branches and loops between them.

use std::sync::LazyLock;

use arbitrary::{Result, Unstructured};
use ulpscope::internals::format::Format;

use super::forms::{self, Form};
use super::job::{Column, Job};
use super::operands::{self, Kind};

const WORD: Kind = Kind::Bits(32);

/// Families that are left to their own tests, by a part of their pattern.
const LEFT_OUT: [&str; 10] = [
    // These show a NaN's sign or payload, which depends on how the assembler combines instructions.
    "copysign",
    "tf32",
    "xorsign",
    // This has no operand.
    "1e-40",
    // ptxas 13.0 gives these wrong results under a guard, or when a wider instruction reads them.
    "set.",
    "testp",
    "f64 bf16 bf16x2 s16",
    ".f16.bf16",
    ".bf16.f16",
    "cvt.sat",
];

static FAMILIES: LazyLock<Vec<Vec<Form>>> = LazyLock::new(|| {
    let is_settled = |name: &str| !LEFT_OUT.iter().any(|word| name.contains(word));
    forms::families().into_iter().filter(|(name, _)| is_settled(name)).map(|(_, forms)| forms).collect()
});

/// Which instructions a program is mostly made of.
#[derive(Clone, Copy)]
enum Theme {
    Anything,
    /// Products and sums that the assembler may fuse.
    Fusing(Format, &'static str),
    /// Arithmetic on the thread's index, which the executor keeps as formulas.
    Indexing,
}

#[derive(Clone)]
struct Value {
    register: String,
    kind: Kind,
    is_used: bool,
}

struct Generator<'a, 'b> {
    random: &'a mut Unstructured<'b>,
    theme: Theme,
    job: Job,
    /// The values that are defined on every path to here.
    values: Vec<Value>,
    loads: usize,
    labels: usize,
}

pub fn job(name: &str, threads: usize, random: &mut Unstructured) -> Result<Job> {
    use Format::*;
    use Theme::*;
    let themes = [
        Anything,
        Anything,
        Anything,
        Indexing,
        Fusing(F32, ""),
        Fusing(F32, ""),
        Fusing(F32, ".ftz"),
        Fusing(F64, ""),
        Fusing(F16, ""),
        Fusing(Bf16, ""),
    ];
    let theme = *random.choose(&themes)?;
    let mut job = Job::new(name, threads);
    (job.compares_nans, job.block) = (false, *random.choose(&[32, 64, 128, 256])?);
    let mut generator = Generator { random, theme, job, values: Vec::new(), loads: 0, labels: 0 };
    let index = generator.define(WORD);
    generator.job.line(format!("mov.b32 {index}, %index"));
    generator.scope(0)?;
    Ok(generator.job)
}

impl Generator<'_, '_> {
    fn define(&mut self, kind: Kind) -> String {
        let register = self.job.register(kind);
        self.values.push(Value { register: register.clone(), kind, is_used: false });
        register
    }

    /// A recent value of this kind, or a new one from memory.
    fn value(&mut self, kind: Kind) -> Result<String> {
        let is_thrifty = matches!(self.theme, Theme::Indexing) || self.random.ratio(3, 4)?;
        let recent: Vec<_> =
            self.values.iter_mut().rev().filter(|value| value.kind == kind).take(5).collect();
        if is_thrifty && !recent.is_empty() {
            let value = self.random.choose_iter(recent)?;
            value.is_used = true;
            return Ok(value.register.clone());
        }
        self.loads += 1;
        let register = self.job.load(kind, self.loads % 16);
        self.values.push(Value { register: register.clone(), kind, is_used: true });
        Ok(register)
    }

    fn source(&mut self, kind: Kind, may_be_constant: bool) -> Result<String> {
        let odds = if matches!(self.theme, Theme::Indexing) { 2 } else { 5 };
        if !may_be_constant || !self.random.ratio(1, odds)? {
            return self.value(kind);
        }
        let (any, ordinary) = (self.random.int_in_range(0..=255)?, 6);
        Ok(match kind {
            Kind::Float(Format::F32) if self.random.ratio(1, 3)? => {
                (*self.random.choose(&["0.5", "2.0", "1.0", "-1.0"])?).into()
            }
            Kind::Float(Format::F32) => format!("0f{:08x}", operands::operand(kind, any, ordinary)),
            Kind::Float(Format::F64) => format!("0d{:016x}", operands::operand(kind, any, ordinary)),
            Kind::Amount => (any % 34).to_string(),
            Kind::Bits(32 | 64) => {
                (operands::operand(kind, any, any) >> (any % 2 * (kind.width() as usize - 9))).to_string()
            }
            _ => self.value(kind)?,
        })
    }

    fn form(&mut self) -> Result<Form> {
        let form = |text: String, result, sources: &[Kind]| Form { text, result, sources: sources.to_vec() };
        Ok(match self.theme {
            Theme::Fusing(format, ftz) if self.random.ratio(19, 20)? => {
                let kind = Kind::Float(format);
                let last = if format == Format::F32 {
                    *self.random.choose(&["div.approx", "div.full"])?
                } else {
                    "mul"
                };
                match *self.random.choose(&[
                    "mul", "mul", "mul", "mul", "add", "add", "sub", "sub", "add.rn", "neg", "mov", last,
                ])? {
                    "mov" => form(format!("mov.b{} $0, $1", format.width()), kind, &[kind]),
                    "neg" => form(format!("neg{ftz}.{format} $0, $1"), kind, &[kind]),
                    name => form(format!("{name}{ftz}.{format} $0, $1, $2"), kind, &[kind, kind]),
                }
            }
            Theme::Indexing => {
                let width = *self.random.choose(&[32, 32, 64])?;
                let (kind, sign) = (Kind::Bits(width), *self.random.choose(&["u", "s"])?);
                match *self.random.choose(&[
                    "add", "sub", "mul.lo", "and", "or", "shl", "shr", "setp.lt", "setp.ne", "cvt",
                    "mul.wide",
                ])? {
                    name @ ("and" | "or") => form(format!("{name}.b{width} $0, $1, $2"), kind, &[kind, kind]),
                    "shl" => form(format!("shl.b{width} $0, $1, $2"), kind, &[kind, Kind::Amount]),
                    "shr" => form(format!("shr.{sign}{width} $0, $1, $2"), kind, &[kind, Kind::Amount]),
                    "cvt" => form(
                        format!("cvt.{sign}{}.{sign}{width} $0, $1", 96 - width),
                        Kind::Bits(96 - width),
                        &[kind],
                    ),
                    "mul.wide" => {
                        form(format!("mul.wide.{sign}32 $0, $1, $2"), Kind::Bits(64), &[WORD, WORD])
                    }
                    name => {
                        let result = if name.starts_with("setp") { Kind::Predicate } else { kind };
                        form(format!("{name}.{sign}{width} $0, $1, $2"), result, &[kind, kind])
                    }
                }
            }
            _ => {
                let family = self.random.choose(&FAMILIES)?;
                self.random.choose(family)?.clone()
            }
        })
    }

    fn instruction(&mut self) -> Result<()> {
        let form = self.form()?;
        let takes_constants = !["{", "x2"].iter().any(|part| form.text.contains(part));
        let sources = form
            .sources
            .iter()
            .enumerate()
            .map(|(position, &kind)| self.source(kind, takes_constants && position == 1));
        let sources = sources.collect::<Result<Vec<_>>>()?;
        let overwrites = self.random.ratio(1, 6)? && !form.text.starts_with('{');
        let result = if overwrites { self.value(form.result)? } else { self.define(form.result) };
        // ptxas 13.0 can move a 16-bit instruction past a guarded write to its source.
        let guard = if overwrites && form.result.width() != 16 && self.random.arbitrary()? {
            format!("@{} ", self.value(Kind::Predicate)?)
        } else {
            String::new()
        };
        self.values
            .iter_mut()
            .filter(|value| value.register == result)
            .for_each(|value| value.is_used = false);
        self.job.line(guard + &form.with(&result, &sources));
        Ok(())
    }

    fn label(&mut self) -> String {
        self.labels += 1;
        format!("L{}", self.labels)
    }

    fn branch(&mut self, depth: usize) -> Result<()> {
        let (predicate, otherwise, end) = (self.value(Kind::Predicate)?, self.label(), self.label());
        self.job.line(format!("@!{predicate} bra {otherwise}"));
        self.scope(depth + 1)?;
        self.job.body += &format!("bra {end};\n{otherwise}:\n");
        if self.random.arbitrary()? {
            self.scope(depth + 1)?;
        }
        self.job.body += &format!("{end}:\n");
        Ok(())
    }

    /// A loop that threads leave after one to four rounds.
    fn repeat(&mut self, depth: usize) -> Result<()> {
        let (seed, start) = (self.job.load(WORD, self.labels % 16), self.label());
        let again = self.job.register(Kind::Predicate);
        self.job.body += &format!("and.b32 {seed}, {seed}, 3;\n{start}:\n");
        self.scope(depth + 1)?;
        self.job
            .line(format!("setp.ne.b32 {again}, {seed}, 0; sub.u32 {seed}, {seed}, 1; @{again} bra {start}"));
        Ok(())
    }

    /// Some statements, then stores of the values that nothing else used.
    fn scope(&mut self, depth: usize) -> Result<()> {
        let outer = self.values.len();
        for _ in 0..self.random.int_in_range(1..=if depth == 0 { 40 } else { 5 })? {
            match self.random.int_in_range(0..=23)? {
                22 if depth < 2 => self.branch(depth)?,
                23 if depth < 2 && self.random.arbitrary()? => self.repeat(depth)?,
                _ => self.instruction()?,
            }
        }
        for Value { register, kind, is_used } in self.values.split_off(if depth == 0 { 0 } else { outer }) {
            if !is_used || self.random.ratio(1, 8)? {
                let label = format!("{} {register}", self.job.name);
                self.job.store(&register, Column { label, kind, operands: Vec::new() });
            }
        }
        Ok(())
    }
}
