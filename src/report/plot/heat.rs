//! The worst error by the first two arguments.

use anyhow::Result;
use itertools::Itertools;
use plotters::prelude::*;

use super::canvas::{LEVEL_COLOURS, chart, svg};
use super::ruler::Ruler;
use crate::elementwise::summary::HeatMap;
use crate::format::decimal;
use crate::results::Outcome;

const SIZE: (u32, u32) = (540, 400);

/// Zero, an infinity or a power of two.
fn label(edge: f64) -> String {
    let (sign, exponent) = (if edge < 0.0 { "-" } else { "" }, edge.abs().log2());
    if (-2.0..=8.0).contains(&exponent) || exponent.is_infinite() {
        decimal(edge)
    } else {
        format!("{sign}2^{exponent}")
    }
}

/// An axis over the cells from the first that has a sample to the last.
fn ruler(used: impl Iterator<Item = usize>, most: u32) -> Option<Ruler> {
    let (first, last) = used.minmax().into_option()?;
    let edges = (first..=last + 1).map(|cell| (cell as f64, HeatMap::edge(cell)));
    // Zero and the edges nearest to 1 get their labels first.
    let oddness = |x: f64| if x == 0.0 { -1.0 } else { x.abs().log2().abs() };
    let marks = edges.sorted_by(|a, b| oddness(a.1).total_cmp(&oddness(b.1))).map(|(at, x)| (at, label(x)));
    Some(Ruler::new(first as f64..(last + 1) as f64, most, marks))
}

/// The map in the histogram's colours, if the kernel has one.
pub fn heat_map(outcome: &Outcome) -> Result<Option<String>> {
    let level = |symbol: u8| HeatMap::SYMBOLS.iter().position(|&known| known == symbol);
    // Each run of equal cells in a row is one rectangle.
    let mut runs = Vec::new();
    for (y, row) in outcome.heat_map.iter().take(HeatMap::SIDE).enumerate() {
        let mut x = 0;
        for (length, symbol) in row.bytes().take(HeatMap::SIDE).dedup_with_count() {
            runs.extend(level(symbol).map(|level| (x..x + length, y, level)));
            x += length;
        }
    }
    let across = ruler(runs.iter().flat_map(|(run, ..)| run.clone()), 10);
    let Some((across, up)) = across.zip(ruler(runs.iter().map(|(_, y, _)| *y), 13)) else { return Ok(None) };
    let image = svg(SIZE, |area| {
        let rectangles = runs.iter().map(|(run, y, level)| {
            let corners = [(run.start as f64, *y as f64), (run.end as f64, (y + 1) as f64)];
            Rectangle::new(corners, LEVEL_COLOURS[*level].filled())
        });
        chart(area, across, up, ["x", "y"])?.draw_series(rectangles)?;
        Ok(())
    });
    image.map(Some)
}
