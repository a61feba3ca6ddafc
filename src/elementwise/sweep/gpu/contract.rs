//! A contract in flat arrays, as `kernels/sweep/judge.cuh` reads it.

use bytemuck::{Pod, Zeroable};

use crate::elementwise::screen::Program;
use crate::elementwise::sweep::counts::VALUE_KINDS;
use crate::elementwise::sweep::opinion::ScreenJudge;
use crate::format::MAX_ARITY;
use crate::judge::contract::{Bounds, CapNode, Limit, Scope};

/// A limit: `constant`, unless `program` has steps.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct FlatLimit {
    pub constant: f64,
    pub program: Program,
}

/// A bound that is not given is infinite; an `or_abs`, `or_rel` or `epsilon` that is not given is negative.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct FlatBounds {
    pub max_ulp: FlatLimit,
    pub max_steps: FlatLimit,
    pub max_abs: FlatLimit,
    pub max_rel: FlatLimit,
    pub or_abs: FlatLimit,
    pub or_rel: FlatLimit,
    pub epsilon: f64,
    pub nonzero_floor: f64,
}

/// Some consecutive items of an array.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Slice {
    pub start: u32,
    pub count: u32,
}

/// For each argument, the part of [`FlatContract::runs`] that holds its ranks. An empty part holds all.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct FlatScope {
    pub runs: [Slice; MAX_ARITY],
}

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
    /// The place of its kind in [`VALUE_KINDS`], or past them all.
    pub kind: u64,
    pub max_ulp: f64,
    pub caps: Slice,
}

/// The ranks from `first` to `last`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Run {
    pub first: u64,
    pub last: u64,
}

pub struct FlatContract {
    pub domain: FlatScope,
    /// The last region holds every input.
    pub regions: Vec<FlatRegion>,
    pub known: Vec<FlatKnown>,
    pub runs: Vec<Run>,
    pub caps: Vec<CapNode>,
}

impl FlatContract {
    pub fn of(judge: &ScreenJudge) -> Self {
        let (contract, everywhere) = (&judge.contract, Scope::default());
        let (mut runs, mut caps) = (Vec::new(), Vec::new());
        let mut flatten = |scope: &Scope| FlatScope {
            runs: scope.intervals.each_ref().map(|intervals| {
                append(&mut runs, intervals.iter().map(|run| Run { first: run.first, last: run.last }))
            }),
        };
        let scopes = contract.regions.iter().map(|region| &region.scope).chain([&everywhere]);
        let regions = scopes
            .zip(contract.all_bounds())
            .map(|(scope, bounds)| FlatRegion { scope: flatten(scope), bounds: flat_bounds(judge, bounds) })
            .collect();
        let known = contract.known.iter().map(|known| FlatKnown {
            scope: flatten(&known.scope),
            kind: VALUE_KINDS.iter().position(|&kind| kind == known.kind).unwrap_or(VALUE_KINDS.len()) as u64,
            max_ulp: known.max_ulp.unwrap_or(f64::INFINITY),
            caps: append(&mut caps, known.caps.tree().iter().copied()),
        });
        let (known, domain) = (known.collect(), flatten(&contract.domain));
        FlatContract { domain, regions, known, runs, caps }
    }
}

fn append<T>(array: &mut Vec<T>, items: impl Iterator<Item = T>) -> Slice {
    let start = array.len() as u32;
    array.extend(items);
    Slice { start, count: array.len() as u32 - start }
}

fn flat_bounds(judge: &ScreenJudge, bounds: &Bounds) -> FlatBounds {
    let flatten = |limit: &Option<Limit>, absent: f64| match limit {
        None => FlatLimit { constant: absent, ..Zeroable::zeroed() },
        Some(Limit::Constant(limit)) => FlatLimit { constant: *limit, ..Zeroable::zeroed() },
        Some(Limit::Expression(limit)) => FlatLimit { program: judge.program(limit), ..Zeroable::zeroed() },
    };
    FlatBounds {
        max_ulp: flatten(&bounds.max_ulp, f64::INFINITY),
        max_steps: flatten(&bounds.max_steps, f64::INFINITY),
        max_abs: flatten(&bounds.max_abs, f64::INFINITY),
        max_rel: flatten(&bounds.max_rel, f64::INFINITY),
        or_abs: flatten(&bounds.or_abs, -1.0),
        or_rel: flatten(&bounds.or_rel, -1.0),
        epsilon: bounds.relatively_equal.map_or(-1.0, |comparison| comparison.epsilon.max(0.0)),
        nonzero_floor: bounds.relatively_equal.map_or(0.0, |comparison| comparison.nonzero_floor),
    }
}
