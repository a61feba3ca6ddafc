//! The error against the first argument, or for an operator against its sizes.

use anyhow::Result;
use itertools::Itertools;
use plotters::prelude::*;

use super::canvas::{Area, BOUND, CLASS_ERROR, Chart, INK, LEGEND_HEIGHT, chart, draw_legend, font, svg};
use super::operator::draw_against_size;
use super::ruler::{ErrorScale, InputScale};
use crate::format::{Format, decimal};
use crate::report::text::{self, visible};
use crate::results::{Outcome, Span};

const SIZE: (u32, u32) = (900, 290);
const TITLE_HEIGHT: u32 = 34;

/// Binades that fall within one of this many columns are drawn as the worst of them.
const COLUMNS: f64 = 400.0;

const ERROR: RGBColor = RGBColor(0x25, 0x6f, 0xb8);
const LANDMARK: RGBColor = RGBColor(0x2b, 0x9a, 0x66);

/// The plot for a page, which has its own heading.
pub fn against_input(outcome: &Outcome) -> Result<String> {
    svg(SIZE, |area| draw(area, outcome))
}

/// The plot as an image of its own, with a title and a background.
pub fn standalone(outcome: &Outcome) -> Result<String> {
    svg((SIZE.0, SIZE.1 + TITLE_HEIGHT), |area| {
        area.fill(&WHITE)?;
        let (title, plot) = area.split_vertically(TITLE_HEIGHT);
        let words = format!("{}: {}", visible(&outcome.name), text::figures(outcome));
        title.draw_text(&words, &font(17), (66, 10))?;
        draw(&plot, outcome)
    })
}

/// A value from an outcome, unless it is a NaN, which has no place on the axis.
fn number(text: &str) -> Option<f64> {
    Format::F64
        .parse(text)
        .ok()
        .filter(|_| !text.starts_with("bits:"))
        .map(f64::from_bits)
        .filter(|x| !x.is_nan())
}

fn ends(span: &Span) -> Option<[f64; 2]> {
    // NaNs lie past both infinities.
    let (low, high) = (number(&span.low), number(&span.high));
    low.or(high).map(|_| [low.unwrap_or(f64::NEG_INFINITY), high.unwrap_or(f64::INFINITY)])
}

fn draw(area: &Area, outcome: &Outcome) -> Result<()> {
    if let Some(figures) = &outcome.operator {
        return draw_against_size(area, outcome, figures);
    }
    let peaks = outcome
        .binades
        .iter()
        .filter_map(|peak| Some((number(peak.input.first()?)?, peak.ulp)))
        .collect_vec();
    let bands =
        outcome.class_error_groups.iter().flat_map(|group| &group.extent).filter_map(ends).collect_vec();
    let inputs = peaks.iter().map(|(x, _)| *x).chain(bands.iter().flatten().copied()).collect_vec();
    let across = InputScale::of(outcome.dtype);
    let up = ErrorScale::up_to(outcome.max_ulp.max(outcome.bound_ulp.unwrap_or(0.0)));
    let (x_ruler, y_ruler) = (across.ruler(&inputs), up.ruler());
    let (width, top) = (x_ruler.span.clone(), y_ruler.span.end);
    let column = (width.end - width.start) / COLUMNS;

    let (legend, plot) = area.split_vertically(LEGEND_HEIGHT);
    let mut chart = chart(&plot, x_ruler, y_ruler, ["x (signed logarithmic)", "error in ULP"])?;
    let mut keys = vec![("worst error in each binade".to_owned(), ERROR)];

    let placed = |bands: &[f64; 2]| bands.map(|x| across.place(x));
    let band = |[low, high]: [f64; 2]| {
        Rectangle::new([(low - column / 2.0, 0.0), (high + column / 2.0, top)], CLASS_ERROR.mix(0.3).filled())
    };
    chart.draw_series(bands.iter().map(placed).map(band))?;
    if outcome.class_errors > 0 {
        let place = if bands.is_empty() { ", all where x is NaN" } else { "" };
        keys.push((format!("class errors{place}"), CLASS_ERROR));
    }

    let peaks = peaks.iter().map(|&(x, ulp)| (across.place(x), up.place(ulp))).collect_vec();
    let gaps = bands.iter().map(placed).collect_vec();
    draw_peaks(&mut chart, &peaks, &gaps, column)?;

    if let Some(bound) = outcome.bound_ulp {
        let line = vec![(width.start, up.place(bound)), (width.end, up.place(bound))];
        chart.draw_series([PathElement::new(line, BOUND.stroke_width(2))])?;
        keys.push((format!("bound {}", decimal(bound)), BOUND));
    }

    let landmarks = outcome.landmarks.iter().filter_map(|x| number(x)).map(|x| across.place(x));
    let landmarks = landmarks.filter(|at| width.contains(at)).dedup_by(|a, b| (a - b).abs() < column);
    let tick = |at| PathElement::new(vec![(at, top), (at, top * 0.965)], LANDMARK.stroke_width(2));
    chart.draw_series(landmarks.map(tick))?;
    keys.push(("landmarks".to_owned(), LANDMARK));

    if let Some(x) = outcome.worst.as_ref().and_then(|worst| number(worst.input.first()?)) {
        chart.draw_series([Circle::new(
            (across.place(x), up.place(outcome.max_ulp)),
            4,
            INK.stroke_width(2),
        )])?;
    }
    draw_legend(&legend, &keys)
}

/// Draws the peaks as steps, each as wide as its share of the axis, with none under a band that has none.
fn draw_peaks(chart: &mut Chart, peaks: &[(f64, f64)], bands: &[[f64; 2]], column: f64) -> Result<()> {
    let columns = peaks.iter().map(|&(at, height)| ((at / column).round() * column, height));
    let columns = columns
        .sorted_by(|a, b| a.0.total_cmp(&b.0))
        .coalesce(|a, b| if a.0 == b.0 { Ok((a.0, a.1.max(b.1))) } else { Err((a, b)) })
        .collect_vec();
    let (Some(&(first, first_height)), Some(&(last, last_height))) = (columns.first(), columns.last()) else {
        return Ok(());
    };
    let mut outline = vec![(first - column, 0.0), (first - column, first_height)];
    for (&(left, left_height), &(right, right_height)) in columns.iter().tuple_windows() {
        let is_parted = |[low, high]: &[f64; 2]| high.min(right) - low.max(left) > 4.0 * column;
        let middle = left.midpoint(right);
        if bands.iter().any(is_parted) {
            let (end, start) = (left + column, right - column);
            outline.extend([(end, left_height), (end, 0.0), (start, 0.0), (start, right_height)]);
        } else {
            outline.extend([(middle, left_height), (middle, right_height)]);
        }
    }
    outline.extend([(last + column, last_height), (last + column, 0.0)]);
    // Corners that lie on a level run add nothing but bytes.
    let row = |point: &(f64, f64)| chart.backend_coord(point).1;
    let corners =
        outline.iter().circular_tuple_windows().filter(|(a, b, c)| row(a) != row(b) || row(b) != row(c));
    let corners = corners.map(|(_, corner, _)| *corner).collect_vec();
    chart.draw_series([Polygon::new(corners, ERROR.mix(0.75).filled())])?;
    Ok(())
}
