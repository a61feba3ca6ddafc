//! A contract in flat arrays, as the screen's judge reads it on both devices.

use anyhow::Result;
use bytemuck::{Pod, Zeroable};

use crate::elementwise::screen::{Arguments, Enclosure, Library, Program, constant_value};
use crate::format::{Format, Interval, MAX_ARITY};
use crate::judge::contract::{Bounds, Contract, Limit, Scope};
use crate::store::cache::Cache;

/// A limit: `constant`, unless `program` has steps.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct FlatLimit {
    pub constant: Enclosure,
    program: Program,
}

/// A bound that is not given is infinite; an `or_abs` or `epsilon` that is not given is negative.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct FlatBounds {
    pub max_ulp: FlatLimit,
    pub max_steps: FlatLimit,
    pub max_abs: FlatLimit,
    pub max_rel: FlatLimit,
    pub or_abs: FlatLimit,
    pub epsilon: f64,
    pub nonzero_floor: f64,
}

/// For each argument, the part of [`Rules::runs`] that holds its ranks: a start and a count, none for all.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct FlatScope([[u32; 2]; MAX_ARITY]);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct FlatRegion {
    pub scope: FlatScope,
    pub bounds: FlatBounds,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct FlatKnown {
    pub scope: FlatScope,
    pub kind: u64,
    pub max_ulp: f64,
}

/// How much of a box of inputs lies in a scope.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Overlap {
    None,
    Part,
    All,
}

pub struct Rules {
    pub domain: FlatScope,
    /// The last region holds every input.
    pub regions: Vec<FlatRegion>,
    pub known: Vec<FlatKnown>,
    pub runs: Vec<[u64; 2]>,
    pub flush_inputs: bool,
    pub flush_outputs: bool,
    pub zero_sign: bool,
}

impl FlatLimit {
    pub fn varies(&self) -> bool {
        self.program.length > 0
    }

    /// As in [`Limit::at`], an expression that gives no number, or a negative one, allows nothing.
    pub fn at(&self, library: &Library, arguments: &Arguments) -> Enclosure {
        if self.varies() { allowing(library.run(self.program, arguments)) } else { self.constant }
    }
}

fn allowing(limit: Enclosure) -> Enclosure {
    Enclosure { low: limit.low.max(0.0), high: limit.high.max(0.0) }
}

impl FlatBounds {
    pub fn limits(&self) -> [&FlatLimit; 5] {
        [&self.max_ulp, &self.max_steps, &self.max_abs, &self.max_rel, &self.or_abs]
    }

    fn new(bounds: &Bounds, formats: &[Format], library: &mut Library, cache: &Cache) -> Result<Self> {
        let mut flatten = |limit: &Option<Limit>, absent: f64| -> Result<FlatLimit> {
            let fixed = |constant| FlatLimit { constant, program: Program::default() };
            Ok(match limit {
                None => fixed(Enclosure::point(absent)),
                Some(Limit::Constant(limit)) => fixed(Enclosure::point(*limit)),
                Some(Limit::Expression(limit)) if limit.expression().is_constant() => {
                    fixed(allowing(constant_value(limit.expression())))
                }
                Some(Limit::Expression(limit)) => FlatLimit {
                    program: library.add(limit.expression(), formats, false, cache)?,
                    ..FlatLimit::zeroed()
                },
            })
        };
        Ok(FlatBounds {
            max_ulp: flatten(&bounds.max_ulp, f64::INFINITY)?,
            max_steps: flatten(&bounds.max_steps, f64::INFINITY)?,
            max_abs: flatten(&bounds.max_abs, f64::INFINITY)?,
            max_rel: flatten(&bounds.max_rel, f64::INFINITY)?,
            or_abs: flatten(&bounds.or_abs, -1.0)?,
            epsilon: bounds.relatively_equal.map_or(-1.0, |comparison| comparison.epsilon),
            nonzero_floor: bounds.relatively_equal.map_or(0.0, |comparison| comparison.nonzero_floor),
        })
    }
}

impl Rules {
    /// Programs for the bounds that are expressions go into `library`.
    pub fn new(
        contract: &Contract,
        formats: &[Format],
        library: &mut Library,
        cache: &Cache,
    ) -> Result<Self> {
        let mut runs = Vec::new();
        let mut flatten = |scope: &Scope| {
            FlatScope(scope.intervals.each_ref().map(|intervals| {
                runs.extend(intervals.iter().map(|run| [run.first, run.last]));
                [(runs.len() - intervals.len()) as u32, intervals.len() as u32]
            }))
        };
        let (everywhere, mut regions) = (Scope::default(), Vec::new());
        let stated = contract.regions.iter().map(|region| (&region.scope, &region.bounds));
        for (scope, bounds) in stated.chain([(&everywhere, &contract.bounds)]) {
            regions.push(FlatRegion {
                scope: flatten(scope),
                bounds: FlatBounds::new(bounds, formats, library, cache)?,
            });
        }
        let known = contract.known.iter().map(|known| FlatKnown {
            scope: flatten(&known.scope),
            kind: known.kind as u64,
            max_ulp: known.max_ulp.unwrap_or(f64::INFINITY),
        });
        let (known, domain) = (known.collect(), flatten(&contract.domain));
        let &Contract { flush_inputs, flush_outputs, zero_sign, .. } = contract;
        Ok(Rules { domain, regions, known, runs, flush_inputs, flush_outputs, zero_sign })
    }

    /// How much of the box with these ranks on each side is in `scope`. It errs towards [`Overlap::Part`].
    pub fn overlap(&self, scope: &FlatScope, sides: &[Interval]) -> Overlap {
        let along = |(&[start, count], side): (&[u32; 2], &Interval)| {
            let runs = self.runs[start as usize..][..count as usize].iter();
            let overlaps = runs.map(|&[first, last]| match side.intersect(Interval { first, last }) {
                None => Overlap::None,
                Some(common) if common == *side => Overlap::All,
                Some(_) => Overlap::Part,
            });
            overlaps.max().unwrap_or(Overlap::All)
        };
        scope.0.iter().zip(sides).map(along).min().unwrap_or(Overlap::All)
    }
}
