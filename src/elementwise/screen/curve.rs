//! Whole curves: the fitter's pieces for each binade, kept in the cache.

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;

use super::fit::Fitter;
use super::oscillation;
use super::piece::Piece;
use super::probes::Probes;
use crate::format::{Format, Interval, Value};
use crate::judge::{Enclosure, power_of_two};
use crate::oracle::{Expr, Operator, Reference};
use crate::store::cache::Cache;

/// Changes whenever the fitter or the layout of a piece does.
const VERSION: &str = "2";

/// The relative error of a curve that is the whole screen: 2^-18 ULP in f32.
const DIRECT_TOLERANCE: f64 = power_of_two(-42);

/// A curve inside a program is tighter, since what follows may cancel.
const INNER_TOLERANCE: f64 = power_of_two(-46);

/// The widest span of an inner curve, in binades on either side of 1.
pub const MAX_SPAN: i32 = 700;

/// The curve of `reference` over the inputs of `grid`, fitted at least on `wanted`, for results in `output`.
pub fn direct(
    reference: &Reference,
    grid: Format,
    output: Format,
    wanted: &[Interval],
    cache: &Cache,
) -> Result<Vec<Piece>> {
    let fitter = Fitter {
        reference,
        grid,
        tolerance: DIRECT_TOLERANCE,
        floor: power_of_two(output.ulp_exponent(i32::MIN) - 30),
        ceiling: output.to_f64(output.max_finite()) * 8.0,
    };
    // A flushed input is judged as zero, wherever the sweep runs.
    let is_wanted = |stretch: &Interval| {
        grid.is_zero(grid.unrank(stretch.first)) || wanted.iter().any(|run| run.intersect(*stretch).is_some())
    };
    let choices = stretches(grid).into_iter().map(|stretch| (stretch, is_wanted(&stretch))).collect_vec();
    let chosen = choices.iter().map(|&(_, is_wanted)| u8::from(is_wanted)).collect_vec();
    cached(&fitter, &chosen, cache, || {
        let cuts = cuts(&fitter);
        let pieces = |&(stretch, is_wanted): &(Interval, bool)| match is_wanted {
            true => fit_stretch(&fitter, stretch, &cuts),
            false => vec![Piece::ranging(stretch.first, Enclosure::UNKNOWN)],
        };
        choices.par_iter().with_max_len(1).flat_map_iter(pieces).collect()
    })
}

/// The curve of `reference` over f64, fitted from 2^-`span` to 2^`span` in size, and only on `wanted`.
pub fn inner(reference: &Reference, span: i32, wanted: Interval, cache: &Cache) -> Result<Vec<Piece>> {
    let grid = Format::F64;
    let (floor, ceiling) = (power_of_two(-MAX_SPAN), power_of_two(MAX_SPAN));
    let fitter = Fitter { reference, grid, tolerance: INNER_TOLERANCE, floor, ceiling };
    let is_outer = |stretch: &Interval| {
        let size = grid.to_f64(grid.unrank(stretch.first)).abs();
        size != 0.0 && size < power_of_two(-span) || size >= power_of_two(span) && size.is_finite()
    };
    let zones = stretches(grid).into_iter().map(|stretch| (stretch, is_outer(&stretch)));
    let zones =
        zones.coalesce(|a, b| if a.1 && b.1 { Ok((a.0.hull(b.0), true)) } else { Err((a, b)) }).collect_vec();
    cached(&fitter, format!("{span} {wanted:?}").as_bytes(), cache, || {
        let cuts = cuts(&fitter);
        let pieces = |&(zone, is_outer): &(Interval, bool)| {
            if wanted.intersect(zone).is_none() || is_outer && oscillation::is_rapid(reference, grid, zone) {
                vec![Piece::ranging(zone.first, Enclosure::UNKNOWN)]
            } else if is_outer {
                // This far out a function only runs towards its limit.
                vec![Piece::ranging(
                    zone.first,
                    fitter.value(zone.first - 1).hull(fitter.value(zone.last + 1)),
                )]
            } else {
                fit_stretch(&fitter, zone, &cuts)
            }
        };
        zones.par_iter().with_max_len(1).flat_map_iter(pieces).collect()
    })
}

/// The curve of `reference` on a run of evenly spaced inputs, however small its values.
pub fn over_stretch(reference: &Reference, grid: Format, stretch: Interval) -> Vec<Piece> {
    let (floor, ceiling) = (power_of_two(-MAX_SPAN), power_of_two(MAX_SPAN));
    fit_stretch(&Fitter { reference, grid, tolerance: DIRECT_TOLERANCE, floor, ceiling }, stretch, &[])
}

fn cached(
    fitter: &Fitter,
    extent: &[u8],
    cache: &Cache,
    fit: impl FnOnce() -> Vec<Piece>,
) -> Result<Vec<Piece>> {
    let Fitter { reference, grid, tolerance, floor, ceiling } = fitter;
    let (expression, kinks) = (reference.expression(), reference.kinks().len());
    let recipe = format!("{VERSION} {expression} {kinks} {grid} {tolerance:e} {floor:e} {ceiling:e}");
    let bytes =
        cache.fetch("screens", &[recipe.as_bytes(), extent], || Ok(bytemuck::cast_slice(&fit()).to_vec()))?;
    Ok(bytemuck::pod_collect_to_vec(&bytes))
}

/// The runs of evenly spaced inputs: each binade, each zero, each infinity and the NaNs.
fn stretches(grid: Format) -> Vec<Interval> {
    let class = |rank: u64| (grid.binade(grid.unrank(rank)), grid.is_zero(grid.unrank(rank)));
    let from = |first: u64| {
        let (mut last, mut beyond) = (u128::from(first), u128::from(grid.mask()) + 1);
        while beyond - last > 1 {
            let middle = last.midpoint(beyond);
            *(if class(middle as u64) == class(first) { &mut last } else { &mut beyond }) = middle;
        }
        Interval { first, last: last as u64 }
    };
    std::iter::successors(Some(from(0)), |run| (run.last < grid.mask()).then(|| from(run.last + 1))).collect()
}

fn fit_stretch(fitter: &Fitter, stretch: Interval, cuts: &[u64]) -> Vec<Piece> {
    let &Fitter { reference, grid, .. } = fitter;
    if oscillation::is_all_poles(reference, grid, stretch) {
        return vec![Piece::ranging(stretch.first, fitter.value(stretch.first))];
    }
    // Either sign may be taken from a NaN.
    let copies_sign = || {
        reference
            .expression()
            .nodes()
            .any(|node| matches!(node, Expr::Call(function, _) if function.name == "copysign"))
    };
    if oscillation::is_rapid(reference, grid, stretch)
        || grid.is_nan(grid.unrank(stretch.first)) && copies_sign()
    {
        return vec![Piece::ranging(stretch.first, Enclosure::UNKNOWN)];
    }
    let Probes { ranks, wild } = Probes::of(reference, grid, stretch);
    let ends = [stretch.first, stretch.last];
    let marked = ranks.iter().chain(cuts).chain(&ends).filter(|&&rank| stretch.contains(rank));
    let gaps = wild.into_iter().chain(kinks(reference, grid, marked.copied()).map(Interval::point));
    fitter.fit(stretch, cuts, &ranks, &Interval::join(gaps))
}

/// Those of `ranks` at which more than one value may be right.
fn kinks(reference: &Reference, grid: Format, ranks: impl Iterator<Item = u64>) -> impl Iterator<Item = u64> {
    let gap = |[a, b]: &[Expr; 2]| {
        Reference::from_expression(Expr::binary(Operator::Subtract, a.clone(), b.clone()))
    };
    let gaps = reference.kinks().iter().map(gap).collect_vec();
    ranks.filter(move |&rank| {
        let input = [Value { format: grid, bits: grid.unrank(rank) }];
        gaps.iter().any(|gap| gap.truth(&input, Format::F64).ok().is_none_or(|truth| truth.hi == 0.0))
    })
}

/// Ranks that set apart each input at which the function may do something abrupt.
fn cuts(fitter: &Fitter) -> Vec<u64> {
    let mut places = fitter.reference.landmarks(0);
    for node in fitter.reference.expression().nodes() {
        if let Expr::Number(number) = node {
            places.extend([number.to_f64(), -number.to_f64()]);
        }
    }
    let ranks = places.into_iter().map(|place| fitter.grid.rank(fitter.grid.nearest(place)));
    ranks.flat_map(|rank| [rank, rank.saturating_add(1)]).collect()
}
