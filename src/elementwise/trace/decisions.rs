//! The decisions that a kernel makes for each case.
//!
//! Two cases with the same trace took the same path, so a change of trace marks a region's boundary.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;

use super::lanes::Lanes;
use crate::device::CpuDevice;
use crate::format::{Case, Format};
use crate::kernel::Kernel;
use crate::ptx::{FloatKind, Instruction, Observer, Operation, Step};

/// For each site, a hash of what it decided, each time that it ran. Zero if it did not run.
pub type Trace = Vec<u16>;

/// An instruction whose outcome can split the inputs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Site {
    /// A comparison, or a branch: the kernel's author drew this line.
    Choice,
    /// Arithmetic whose result can change sign, overflow or underflow.
    Class,
}

pub struct Tracer<'a> {
    pub lanes: Lanes<'a>,
    pub sites: Vec<Site>,
    /// Each instruction's place among the sites.
    site_of: Vec<Option<usize>>,
}

/// The traces of some cases, and which way each branch went for any of them.
#[derive(Default)]
pub struct Traced {
    /// A case whose launch misbehaved has an empty trace.
    pub traces: Vec<Trace>,
    /// By PTX line: whether some thread took the branch, and whether some thread passed it by.
    pub branches: BTreeMap<u32, [bool; 2]>,
    /// How many outcomes were recorded, which is what tracing costs.
    pub decisions: usize,
}

impl Traced {
    pub fn extend(&mut self, other: Traced) {
        self.traces.extend(other.traces);
        self.decisions += other.decisions;
        for (line, [taken, passed]) in other.branches {
            let seen = self.branches.entry(line).or_default();
            *seen = [seen[0] || taken, seen[1] || passed];
        }
    }
}

fn site(instruction: &Instruction) -> Option<Site> {
    match instruction.operation {
        Operation::Compare(_) | Operation::Test(..) => Some(Site::Choice),
        Operation::Branch(_) => instruction.guard.map(|_| Site::Choice),
        Operation::Float(float) => match float.kind {
            FloatKind::Min(_) | FloatKind::Max(_) => Some(Site::Choice),
            FloatKind::Neg | FloatKind::Abs | FloatKind::CopySign => None,
            _ => Some(Site::Class),
        },
        Operation::Convert(conversion) if conversion.to.format.is_float() => Some(Site::Class),
        _ => None,
    }
}

fn class(format: Format, bits: u64) -> u16 {
    let bits = bits & format.mask();
    if format.is_nan(bits) {
        return 0;
    }
    let size =
        [format.is_zero(bits), format.is_subnormal(bits), format.is_infinite(bits)].iter().position(|&is| is);
    2 + 2 * size.unwrap_or(3) as u16 + u16::from(format.is_negative(bits))
}

/// Less, equal and greater all differ, so that a search can close in on an equality. The sign of the first
/// operand shows the far end of a range test that is done with one unsigned comparison.
fn order(format: Format, a: u64, b: u64) -> u16 {
    let (a, b) = (a & format.mask(), b & format.mask());
    if format.is_nan(a) || format.is_nan(b) {
        return 0;
    }
    let top_bit = if format.is_float() { 0 } else { (a >> (format.width() - 1)) as u16 };
    (2 + format.rank(a).cmp(&format.rank(b)) as i16) as u16 + 4 * top_bit
}

struct Recorder<'a> {
    tracer: &'a Tracer<'a>,
    traced: Traced,
}

impl Recorder<'_> {
    fn record(&mut self, site: usize, threads: &[u64], outcome: impl Fn(usize) -> u16) {
        self.traced.decisions += threads.len();
        for (place, lane) in self.tracer.lanes.of(threads, self.traced.traces.len()) {
            let hash = &mut self.traced.traces[lane][site];
            *hash = hash.wrapping_mul(31).wrapping_add(outcome(place) + 1).max(1);
        }
    }
}

impl Observer for Recorder<'_> {
    fn wants(&self, instruction: &Instruction) -> bool {
        self.tracer.site_of[instruction.index].is_some()
    }

    fn executed(&mut self, step: &Step) {
        let Some(site) = self.tracer.site_of[step.instruction.index] else { return };
        let Step { threads, sources, results, .. } = *step;
        match step.instruction.operation {
            Operation::Branch(_) => {
                let seen = self.traced.branches.entry(step.instruction.line).or_default();
                *seen = [seen[0] || !threads.is_empty(), seen[1] || !step.skipped.is_empty()];
                self.record(site, threads, |_| 1);
                self.record(site, step.skipped, |_| 0);
            }
            Operation::Compare(compare) => {
                self.record(site, threads, |i| order(compare.ty.format, sources[0][i], sources[1][i]))
            }
            Operation::Float(float) if self.tracer.sites[site] == Site::Choice => {
                self.record(site, threads, |i| order(float.ty.format, sources[0][i], sources[1][i]));
            }
            Operation::Float(float) => self.record(site, threads, |i| class(float.ty.format, results[0][i])),
            Operation::Convert(convert) => {
                self.record(site, threads, |i| class(convert.to.format, results[0][i]))
            }
            _ => self.record(site, threads, |i| results[0][i] as u16),
        }
    }
}

impl<'a> Tracer<'a> {
    /// `typical` is any case that runs. Gives nothing if it does not.
    pub fn new(kernel: &'a Kernel, executor: &'a CpuDevice, typical: &Case) -> Option<Self> {
        let lanes = Lanes::new(kernel, executor, typical)?;
        let mut sites = Vec::new();
        let mut place = |instruction: &Instruction| {
            sites.push(site(instruction)?);
            Some(sites.len() - 1)
        };
        let site_of = lanes.instructions().iter().map(&mut place).collect();
        Some(Tracer { lanes, sites, site_of })
    }

    /// The runs of `cases` that can each share a launch.
    pub fn launches<'c>(&self, cases: &'c [Case]) -> Vec<&'c [Case]> {
        self.lanes.launches(cases)
    }

    /// Traces one of [`Tracer::launches`].
    pub fn launch(&self, cases: &[Case]) -> Result<Traced> {
        let traced = Traced { traces: vec![vec![0; self.sites.len()]; cases.len()], ..Traced::default() };
        let mut recorder = Recorder { tracer: self, traced };
        if !self.lanes.observe(cases, &mut recorder)? {
            recorder.traced.traces.fill(Trace::new());
        }
        Ok(recorder.traced)
    }

    /// The branches of a launch that leaves its block nearly empty, where the guard on the length acts.
    pub fn short_launch(&self, case: &Case) -> Result<Traced> {
        let mut recorder = Recorder { tracer: self, traced: Traced::default() };
        self.lanes.observe_elements(&vec![*case; self.lanes.kernel.multiple_of()], &mut recorder)?;
        Ok(recorder.traced)
    }

    /// The PTX line of each branch that can go either way.
    pub fn branch_lines(&self) -> impl Iterator<Item = u32> {
        let is_branch = |instruction: &&Instruction| {
            matches!(instruction.operation, Operation::Branch(_)) && instruction.guard.is_some()
        };
        self.lanes.instructions().iter().filter(is_branch).map(|instruction| instruction.line)
    }

    /// The floats that the kernel compares with. An integer counts as the bits of an f32, or of an f64's top.
    pub fn constants(&self) -> Vec<f64> {
        let of = |instruction: &Instruction| {
            let format = match instruction.operation {
                Operation::Compare(compare) => compare.ty.format,
                Operation::Float(float) if site(instruction) == Some(Site::Choice) => float.ty.format,
                _ => return Vec::new(),
            };
            let readings = |bits: u64| match format {
                Format::U32 | Format::I32 => vec![
                    Format::F32.to_f64(bits),
                    f64::from_bits(bits << 32),
                    format.to_f64(bits & format.mask()),
                ],
                Format::U64 | Format::I64 => vec![f64::from_bits(bits), format.to_f64(bits)],
                _ => vec![format.to_f64(bits & format.mask())],
            };
            instruction.sources.iter().filter_map(|source| source.constant()).flat_map(readings).collect()
        };
        self.lanes.instructions().iter().flat_map(of).unique_by(|x| x.to_bits()).collect()
    }
}
