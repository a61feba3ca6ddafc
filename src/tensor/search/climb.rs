//! Changes the cases that came nearest to breaking the contract, and keeps the changes that come nearer.

use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;

use super::tried::Tried;
use crate::format::{Random, ldexp};
use crate::tensor::case::Case;
use crate::tensor::formula::Role;
use crate::tensor::generate::{edge, normal, unit};
use crate::tensor::kernel::Kernel;
use crate::tensor::summary::Sourced;

const ROUND: usize = 16;

/// `may_resize` lets a step change the sizes too.
pub fn climb(tried: &mut Tried, random: &mut Random, allowed: u64, may_resize: bool) -> Result<()> {
    let kernel = &tried.subject.kernel;
    let mut spent = 0u64;
    while spent < allowed && !tried.elite.is_empty() && !tried.summary.is_stopped() {
        let mut step = || {
            let rank = random.below(tried.elite.len()).min(random.below(tried.elite.len()));
            let Sourced { case, source } = &tried.elite[rank].1;
            let resized =
                (may_resize && random.below(6) == 0).then(|| resized(kernel, case, random)).flatten();
            Sourced { case: Arc::new(resized.unwrap_or_else(|| changed(kernel, case, random))), source }
        };
        let steps = (0..ROUND).map(|_| step()).collect_vec();
        spent = steps
            .iter()
            .fold(spent, |spent, step| spent.saturating_add(kernel.shapes.cost(&step.case.sizes)));
        tried.run(&steps, Clone::clone, |_| {})?;
    }
    Ok(())
}

/// One dimension longer by repeating its values, or shorter.
fn resized(kernel: &Kernel, case: &Case, random: &mut Random) -> Option<Case> {
    let free = kernel.shapes.free();
    let dim = *free.get(random.below(free.len().max(1)))?;
    let mut wishes = case.sizes.clone();
    wishes[dim] = [2 * wishes[dim], wishes[dim] + 1, wishes[dim].div_ceil(2)][random.below(3)];
    let sizes = kernel.shapes.nearest(&wishes);
    kernel.shapes.check(&sizes).ok()?;
    let repeated = case.rearranged(&kernel.formula, &sizes, |dim, place| place % case.sizes[dim]);
    Some(kernel.contract.tied(repeated)).filter(|case| kernel.takes(case))
}

/// One input scaled, moved, shaken, or changed in a few places.
fn changed(kernel: &Kernel, case: &Case, random: &mut Random) -> Case {
    let mut case = case.clone();
    let numbers =
        kernel.formula.inputs.iter().positions(|input| !matches!(input.role, Role::Index(_))).collect_vec();
    let Some(&input) = numbers.get(random.below(numbers.len().max(1))) else { return case };
    let (array, domain) = (&mut case.inputs[input], &kernel.contract.domains[input]);
    let sizes = (0..array.len()).map(|index| array.to_f64(index).abs());
    let size = sizes.filter(|size| size.is_finite()).fold(0.0, f64::max);
    let reach = 1 << random.below(5);
    let factor = ldexp(1.0 + unit(random), random.below(2 * reach) as i32 - reach as i32);
    let shift = size * factor * normal(random);
    let shake = ldexp(1.0, -(random.below(array.format.precision() as usize) as i32));
    let (how, len) = (random.below(7), array.len());
    let places = if how < 4 {
        (0..len).collect_vec()
    } else {
        (0..reach.div_ceil(4)).map(|_| edge(len, &[], random)).collect()
    };
    for index in places {
        let old = array.to_f64(index);
        let new = match how {
            0 | 1 | 4 => old * factor,
            2 => old + shift,
            3 => old * (1.0 + shake * normal(random)),
            5 => shift,
            _ => -array.to_f64(random.below(len)),
        };
        if old.is_finite() || how >= 5 {
            array.set(index, domain.fit(new));
        }
    }
    kernel.contract.tied(case)
}
