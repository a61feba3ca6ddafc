//! Whole curves: the fitter's pieces for each binade, kept in the cache.

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;

use super::fit::Fitter;
use super::{Enclosure, Piece, oscillation, power_of_two};
use crate::format::{Format, Interval};
use crate::oracle::{Expr, Operator, Reference};
use crate::store::cache::Cache;

/// Changes whenever the fitter or the layout of a piece does.
const VERSION: &str = "1";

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
        floor: power_of_two(output.ulp_exponent(output.min_exponent()) - 30),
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

fn cached(
    fitter: &Fitter,
    extent: &[u8],
    cache: &Cache,
    fit: impl FnOnce() -> Vec<Piece>,
) -> Result<Vec<Piece>> {
    let Fitter { reference, grid, tolerance, floor, ceiling } = fitter;
    let recipe = format!("{VERSION} {} {grid} {tolerance:e} {floor:e} {ceiling:e}", reference.expression());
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
    if oscillation::is_rapid(fitter.reference, fitter.grid, stretch) {
        return vec![Piece::ranging(stretch.first, Enclosure::UNKNOWN)];
    }
    // A branch that is taken only briefly could fall between the samples, but its condition crosses zero.
    let mut cuts = cuts.to_vec();
    for condition in conditions(fitter.reference.expression()) {
        let pieces =
            Fitter { reference: &Reference::from_expression(condition), ..*fitter }.fit(stretch, &[]);
        let side = |piece: &Piece| piece.range.middle().partial_cmp(&0.0);
        cuts.extend(pieces.iter().tuple_windows().filter(|(a, b)| side(a) != side(b)).map(|(_, b)| b.first));
    }
    fitter.fit(stretch, &cuts)
}

/// Ranks that set apart each input at which the function may do something abrupt.
fn cuts(fitter: &Fitter) -> Vec<u64> {
    let mut places = fitter.reference.landmarks(0);
    visit(fitter.reference.expression(), &mut |node| {
        if let Expr::Number(number) = node {
            places.extend([number.to_f64(), -number.to_f64()]);
        }
    });
    let ranks = places.into_iter().map(|place| fitter.grid.rank(fitter.grid.nearest(place)));
    ranks.flat_map(|rank| [rank, rank.saturating_add(1)]).collect()
}

/// Expressions whose signs decide the branches of `expression`.
fn conditions(expression: &Expr) -> Vec<Expr> {
    let difference = |a: &Expr, b: &Expr| Expr::binary(Operator::Subtract, a.clone(), b.clone());
    let mut found = Vec::new();
    visit(expression, &mut |node| match node {
        Expr::Where(_, operands) => found.push(difference(&operands[0], &operands[1])),
        Expr::Call(function, operands) if ["min", "max", "clamp"].contains(&function.name) => {
            found.extend(operands[1..].iter().map(|limit| difference(&operands[0], limit)));
        }
        Expr::Call(function, operands) if function.name == "abs" => found.push(operands[0].clone()),
        _ => {}
    });
    found.retain(|condition| !condition.is_constant() && *condition != Expr::Variable(0));
    found
}

pub fn visit<'a>(expression: &'a Expr, visitor: &mut impl FnMut(&'a Expr)) {
    visitor(expression);
    expression.children().for_each(|child| visit(child, visitor));
}
