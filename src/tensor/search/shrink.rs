//! Makes a failing case one that a person can read: sizes first, then values.

use std::collections::VecDeque;
use std::ops::Range;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::format::Format;
use crate::judge::Kind;
use crate::tensor::case::{Case, View};
use crate::tensor::extreme::Extreme;
use crate::tensor::formula::Role;
use crate::tensor::subject::{Flaw, Subject};
use crate::tensor::summary::CLEAR_STRAIN;

/// What shrinking one finding may cost, and what it is charged for a compilation and for a launch that hangs.
const ALLOWED: u64 = 700_000_000;
const COMPILATION: u64 = ALLOWED / 6;
const HANG: u64 = ALLOWED / 6;

/// Values are simplified one by one once a tensor has no more than this many that are not plain.
const FEW_VALUES: usize = 64;

/// The most places at which a cut of one length is tried.
const MAX_CUTS: usize = 8;

struct Shrinker<'a> {
    subject: &'a Subject,
    case: Case,
    flaw: Flaw,
    least_strain: f64,
    values: Option<Extreme>,
    left: u64,
    compiled: FxHashSet<Vec<usize>>,
}

/// The simplest case found that breaks the contract as `case` does, and whose `values` are of this kind if given.
pub fn shrink(subject: &Subject, case: &Case, flaw: &Flaw, values: Option<Extreme>) -> Result<Case> {
    let least_strain = flaw.element.as_ref().map_or(0.0, |element| element.strain.min(CLEAR_STRAIN));
    let compiled = [case.sizes.clone(), subject.kernel.least_sizes.clone()].into_iter().collect();
    let left = ALLOWED * if subject.kernel.shapes.has_products() { 3 } else { 1 };
    let mut shrinker =
        Shrinker { subject, case: case.clone(), flaw: flaw.clone(), least_strain, values, left, compiled };
    shrinker.attempt(Case { view: View::Dense, ..case.clone() })?;
    loop {
        let before = shrinker.case.clone();
        for dim in subject.kernel.shapes.free() {
            shrinker.shorten(dim)?;
        }
        for input in 0..case.inputs.len() {
            shrinker.flatten(input)?;
        }
        for dim in 0..case.sizes.len() {
            shrinker.gather(dim)?;
        }
        if shrinker.case.sizes == before.sizes {
            (0..case.inputs.len()).try_for_each(|input| shrinker.round(input))?;
        }
        if shrinker.case == before {
            return Ok(shrinker.case);
        }
    }
}

impl Shrinker<'_> {
    /// Takes `candidate` if it fails in the same way.
    fn attempt(&mut self, candidate: Case) -> Result<bool> {
        let (kernel, is_new_shape) = (&self.subject.kernel, !self.compiled.contains(&candidate.sizes));
        let candidate = kernel.contract.tied(candidate);
        // Shrinking in one place must leave compilations for the others.
        let compiles = is_new_shape && self.subject.device.compiles_for_each_shape();
        if candidate == self.case
            || !kernel.takes(&candidate)
            || self.values.is_some_and(|values| values != Extreme::of(&candidate.inputs))
            || compiles && self.left < 2 * COMPILATION
        {
            return Ok(false);
        }
        let Some(left) = self.left.checked_sub(kernel.shapes.cost(&candidate.sizes)) else {
            return Ok(false);
        };
        self.left = left.saturating_sub(if compiles { COMPILATION } else { 0 });
        self.compiled.insert(candidate.sizes.clone());
        let trial = self.subject.trial(&candidate)?;
        if trial.flaws.iter().any(|flaw| flaw.kind == Kind::Timeout) {
            self.left = self.left.saturating_sub(HANG);
        }
        let is_clear =
            |flaw: &Flaw| flaw.element.as_ref().is_none_or(|element| element.strain >= self.least_strain);
        let same = trial
            .flaws
            .iter()
            .find(|flaw| (flaw.kind, flaw.known) == (self.flaw.kind, self.flaw.known) && is_clear(flaw));
        Ok(same.map(|flaw| (self.case, self.flaw) = (candidate, flaw.clone())).is_some())
    }

    /// Cuts runs of positions out of a dimension: all but the wrong result's, then ever shorter ones.
    fn shorten(&mut self, dim: usize) -> Result<()> {
        if let Some(place) = self.place_of_the_flaw(dim) {
            self.attempt_any(self.around(dim, place))?;
        }
        let mut len = self.case.sizes[dim].next_power_of_two();
        while len > 1 && self.left > 0 {
            len /= 2;
            let mut cut = 0;
            while len < self.case.sizes[dim] && cut < MAX_CUTS.min(self.case.sizes[dim].div_ceil(len)) {
                let size = self.case.sizes[dim];
                // From the end and from the start by turns, towards the middle.
                let start =
                    if cut % 2 == 0 { size.saturating_sub((cut / 2 + 1) * len) } else { cut / 2 * len };
                let candidate = self.without(dim, start..start + len);
                cut += usize::from(!self.attempt_any(candidate)?);
            }
        }
        Ok(())
    }

    fn attempt_any(&mut self, candidate: Option<Case>) -> Result<bool> {
        candidate.map_or(Ok(false), |candidate| self.attempt(candidate))
    }

    fn place_of_the_flaw(&self, dim: usize) -> Option<usize> {
        let element = self.flaw.element.as_ref()?;
        let output = &self.subject.kernel.formula.outputs[self.subject.made[element.output]];
        let axis = output.dims.iter().position(|&own| own == dim)?;
        let inner: usize = output.shape(&self.case.sizes)[axis + 1..].iter().product();
        Some(element.index / inner % self.case.sizes[dim])
    }

    /// The nearest allowed sizes with `dim` at `size`, if that makes the case smaller and nothing larger.
    fn smaller_sizes(&self, dim: usize, size: usize) -> Option<Vec<usize>> {
        let mut wishes = self.case.sizes.clone();
        wishes[dim] = size;
        let sizes = self.subject.kernel.shapes.nearest(&wishes);
        let is_smaller = sizes[dim] < self.case.sizes[dim]
            && sizes.iter().zip(&self.case.sizes).all(|(new, old)| new <= old);
        is_smaller.then_some(sizes)
    }

    /// The least allowed window of `dim` that holds `place`.
    fn around(&self, dim: usize, place: usize) -> Option<Case> {
        let (old, sizes) = (&self.case.sizes, self.smaller_sizes(dim, 1)?);
        let start = |own: usize| (place * old[own] / old[dim]).min(old[own] - sizes[own]);
        Some(self.case.rearranged(&self.subject.kernel.formula, &sizes, |own, to| start(own) + to))
    }

    /// The case without a run of positions. Dimensions that are tied to `dim` lose theirs in proportion.
    fn without(&self, dim: usize, run: Range<usize>) -> Option<Case> {
        let old = &self.case.sizes;
        let sizes = self.smaller_sizes(dim, old[dim] - run.len())?;
        let source = |own: usize, to: usize| {
            if to < run.start * old[own] / old[dim] { to } else { to + old[own] - sizes[own] }
        };
        Some(self.case.rearranged(&self.subject.kernel.formula, &sizes, source))
    }

    /// Moves the positions at which the first tensor with `dim` is not zero to the front, where cuts spare them.
    fn gather(&mut self, dim: usize) -> Result<()> {
        let formula = &self.subject.kernel.formula;
        let axes = formula.inputs.iter().map(|input| input.dims.iter().position(|&own| own == dim));
        let Some((array, axis)) =
            self.case.inputs.iter().zip(axes).find_map(|(array, axis)| Some((array, axis?)))
        else {
            return Ok(());
        };
        let (size, inner) = (self.case.sizes[dim], array.shape[axis + 1..].iter().product::<usize>());
        let mut is_zero = vec![true; size];
        (0..array.len()).for_each(|index| is_zero[index / inner % size] &= array.get(index) == 0);
        let order = (0..size).sorted_by_key(|&place| is_zero[place]).collect_vec();
        self.attempt(self.case.rearranged(
            formula,
            &self.case.sizes,
            |own, to| if own == dim { order[to] } else { to },
        ))
        .map(drop)
    }

    /// Makes ever shorter runs of an input 0, or else 1.
    fn flatten(&mut self, input: usize) -> Result<()> {
        let format = self.case.inputs[input].format;
        let is_index = matches!(self.subject.kernel.formula.inputs[input].role, Role::Index(_));
        // A scalar of zero tends to be a special case, with faults of its own.
        let plain: &[f64] = match (is_index, self.case.inputs[input].shape.is_empty()) {
            (true, _) => &[0.0],
            (false, true) => &[1.0],
            (false, false) => &[0.0, 1.0],
        };
        let mut runs = VecDeque::from_iter(std::iter::once(0..self.case.inputs[input].len()));
        let mut failures = 0;
        while let Some(run) = runs.pop_front().filter(|_| failures < 4 * FEW_VALUES && self.left > 0) {
            for bits in plain.iter().map(|&value| format.nearest(value)) {
                // A zero is never raised to one, so that every step makes the case plainer.
                self.attempt(self.with(input, &self.not_zero(input, run.clone()), bits))?;
            }
            if run.len() > 1 && !self.not_zero(input, run.clone()).is_empty() {
                failures += 1;
                let middle = run.start.midpoint(run.end);
                runs.extend([run.start..middle, middle..run.end]);
            }
        }
        Ok(())
    }

    /// Gives each remaining value, wherever it occurs, as few digits as it can have.
    fn round(&mut self, input: usize) -> Result<()> {
        let array = self.case.inputs[input].clone();
        let places = (0..array.len()).into_group_map_by(|&index| array.get(index));
        for (&bits, places) in places.iter().sorted_by_key(|(_, places)| places[0]).take(FEW_VALUES) {
            for simpler in simpler_values(array.format, bits) {
                if self.attempt(self.with(input, places, simpler))? {
                    break;
                }
            }
        }
        Ok(())
    }

    fn not_zero(&self, input: usize, run: Range<usize>) -> Vec<usize> {
        run.filter(|&index| self.case.inputs[input].get(index) != 0).collect()
    }

    fn with(&self, input: usize, places: &[usize], bits: u64) -> Case {
        let mut case = self.case.clone();
        places.iter().for_each(|&index| case.inputs[input].set(index, bits));
        case
    }
}

/// Values near `bits` that are simpler to read, the simplest first.
fn simpler_values(format: Format, bits: u64) -> Vec<u64> {
    let x = format.to_f64(bits);
    if !x.is_finite() || x == 0.0 {
        return Vec::new();
    }
    let complexity = |bits: u64| {
        let (text, x) = (format.decimal(bits), format.to_f64(bits));
        let digits = text.split('e').next().unwrap_or_default().trim_matches(['-', '0', '.']).len();
        (digits, libm::log10(x.abs()).abs() as u32, text.len(), x < 0.0)
    };
    let exponent = libm::log10(x.abs()).floor() as i32;
    let powers = [0, exponent / 4, exponent / 2, exponent - exponent.signum(), exponent, exponent + 1]
        .map(|power| format!("1e{power}"));
    let powers =
        powers.into_iter().filter_map(|text| text.parse::<f64>().ok()).map(|power| power.copysign(x));
    let shortened = (0..4).filter_map(|digits| format!("{x:.digits$e}").parse().ok());
    let candidates = powers.chain(shortened).chain([x.abs()]).map(|value| format.nearest(value));
    let is_simpler = |&other: &u64| {
        format.is_finite(other) && !format.is_zero(other) && complexity(other) < complexity(bits)
    };
    candidates.filter(is_simpler).unique().sorted_by_key(|&other| complexity(other)).collect()
}
