//! An operator's error against each size, and a map of its wrong results.

use anyhow::Result;
use itertools::Itertools;
use plotters::prelude::*;

use super::canvas::{Area, BOUND, CLASS_ERROR, Chart, LEGEND_HEIGHT, LEVEL_COLOURS, chart, draw_legend, svg};
use super::ruler::{ErrorScale, Ruler};
use crate::format::decimal;
use crate::report::text::{count, visible};
use crate::results::{ErrorMap, OperatorFigures, Outcome};

const MAP_SIZE: (u32, u32) = (540, 230);

/// One for each dimension. They tell apart without colour vision, and from the bound's and the faults'.
const DIM_COLOURS: [RGBColor; 4] = [
    RGBColor(0x25, 0x6f, 0xb8),
    RGBColor(0x2b, 0x9a, 0x66),
    RGBColor(0x7b, 0x4f, 0xb5),
    RGBColor(0x55, 0x5d, 0x68),
];

/// The worst error against the size of each dimension.
pub fn draw_against_size(area: &Area, outcome: &Outcome, figures: &OperatorFigures) -> Result<()> {
    let place = |size: usize| (size.max(1) as f64).log2();
    let largest = figures
        .by_size
        .values()
        .flat_map(|sizes| sizes.keys())
        .max()
        .map_or(1.0, |&size| place(size).max(1.0));
    let marks = (0..=largest as u32).map(|power| (f64::from(power), count(1 << power)));
    let up = ErrorScale::up_to(outcome.max_ulp.max(outcome.bound_ulp.unwrap_or(0.0)));
    let (across, y_ruler) = (Ruler::new(-0.3..largest + 0.3, 12, marks), up.ruler());
    let (width, top) = (across.span.clone(), y_ruler.span.end);
    let (legend, plot) = area.split_vertically(LEGEND_HEIGHT);
    let mut chart =
        chart(&plot, across, y_ruler, ["size, from this power of two to the next", "worst error in ULP"])?;
    let mut keys = Vec::new();
    for ((dim, sizes), colour) in figures.by_size.iter().zip(DIM_COLOURS.into_iter().cycle()) {
        let points = sizes.iter().map(|(&size, worst)| (place(size), up.place(worst.ulp))).collect_vec();
        chart.draw_series([PathElement::new(points.clone(), colour.stroke_width(2))])?;
        chart.draw_series(points.into_iter().map(|point| Circle::new(point, 3, colour.filled())))?;
        keys.push((visible(dim), colour));
    }
    // A fault is marked on its dimension's own line, near the top.
    let faults = figures.by_size.values().zip(0..).flat_map(|(sizes, row)| {
        let faulty = sizes.iter().filter(|(_, worst)| worst.has_other_fault);
        faulty.map(move |(&size, _)| {
            (
                (place(size), top * (0.98 - 0.04 * f64::from(row))),
                DIM_COLOURS[row as usize % DIM_COLOURS.len()],
            )
        })
    });
    let faults = faults.collect_vec();
    chart.draw_series(faults.iter().map(|&(point, colour)| Cross::new(point, 3, colour.stroke_width(2))))?;
    if let Some(bound) = outcome.bound_ulp {
        chart.draw_series([PathElement::new(
            [width.start, width.end].map(|x| (x, up.place(bound))),
            BOUND.stroke_width(2),
        )])?;
        keys.push((format!("bound {}", decimal(bound)), BOUND));
    }
    keys.extend(
        (!faults.is_empty()).then(|| ("× a wrong NaN or infinity, or a launch's fault".to_owned(), WHITE)),
    );
    draw_legend(&legend, &keys)
}

/// The results of one case in the histogram's colours, the first row on top.
pub fn error_map(map: &ErrorMap) -> Result<String> {
    let axis = |len: usize, is_flipped: bool| {
        let step = (len / 4).max(1).next_power_of_two();
        let marks = (0..len)
            .step_by(step)
            .map(|at| (if is_flipped { len - 1 - at } else { at } as f64 + 0.5, at.to_string()));
        Ruler::new(0.0..len.max(1) as f64, 12, marks)
    };
    svg(MAP_SIZE, |area| {
        let mut chart =
            chart(area, axis(map.cols, false), axis(map.rows, true), ["last dimension", "the others"])?;
        draw_cells(&mut chart, map)
    })
}

fn draw_cells(chart: &mut Chart, map: &ErrorMap) -> Result<()> {
    let height = map.rows as f64 / map.cells.len() as f64;
    for (row, cells) in map.cells.iter().rev().enumerate() {
        let (width, mut start) = (map.cols as f64 / cells.len() as f64, 0);
        for (length, mark) in cells.chars().dedup_with_count() {
            let level = mark.to_digit(10).map(|level| LEVEL_COLOURS[level as usize]);
            let corners =
                [(start, row), (start + length, row + 1)].map(|(x, y)| (x as f64 * width, y as f64 * height));
            let colour = level.or((mark == ErrorMap::CLASS_ERROR).then_some(CLASS_ERROR));
            chart.draw_series(colour.map(|colour| Rectangle::new(corners, colour.filled())))?;
            start += length;
        }
    }
    Ok(())
}
