//! What all plots share: colours, axes and the legend.

use anyhow::Result;
use plotters::coord::Shift;
use plotters::coord::cartesian::Cartesian2d;
use plotters::prelude::*;

use super::ruler::Ruler;
use crate::elementwise::summary::HeatMap;

/// A colour for each bucket of the histogram, from pale to dark, and then that of class errors.
pub const LEVEL_COLOURS: [RGBColor; HeatMap::SYMBOLS.len()] = [
    RGBColor(0xd5, 0xe8, 0xf5),
    RGBColor(0xa5, 0xcd, 0xe8),
    RGBColor(0x6b, 0xab, 0xd8),
    RGBColor(0x36, 0x7f, 0xc0),
    RGBColor(0xf6, 0xd8, 0x6b),
    RGBColor(0xf3, 0xb1, 0x45),
    RGBColor(0xe8, 0x86, 0x2c),
    RGBColor(0xc2, 0x5e, 0x1c),
    RGBColor(0x8a, 0x3d, 0x17),
    RGBColor(0x47, 0x22, 0x12),
    CLASS_ERROR,
];

pub const LEGEND_HEIGHT: u32 = 22;

pub const BOUND: RGBColor = RGBColor(0xd9, 0x77, 0x06);
pub const INK: RGBColor = RGBColor(0x44, 0x4d, 0x59);
const GRID: RGBColor = RGBColor(0xe8, 0xeb, 0xef);
pub const CLASS_ERROR: RGBColor = RGBColor(0xd1, 0x24, 0x5f);

pub type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
pub type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<Ruler, Ruler>>;

pub fn font(size: u32) -> TextStyle<'static> {
    ("sans-serif", size).into_font().color(&INK)
}

/// The SVG of what `draw` puts on an area of this size.
pub fn svg(size: (u32, u32), draw: impl FnOnce(&Area) -> Result<()>) -> Result<String> {
    let mut text = String::new();
    {
        let area = SVGBackend::with_string(&mut text, size).into_drawing_area();
        draw(&area)?;
        area.present()?;
    }
    // A page holds hundreds of plots, and the library spells out every default on every element.
    let defaults =
        [" opacity=\"1\"", " stroke-width=\"1\"", " stroke=\"none\"", " font-family=\"sans-serif\""];
    let lean = defaults.into_iter().fold(text, |text, default| text.replace(default, ""));
    Ok(lean.replacen("<svg ", "<svg font-family=\"sans-serif\" ", 1))
}

/// A chart with its axes drawn and named.
pub fn chart<'a, 'b>(area: &'a Area<'b>, x: Ruler, y: Ruler, names: [&str; 2]) -> Result<Chart<'a, 'b>> {
    let mut chart = ChartBuilder::on(area)
        .margin_top(12)
        .margin_right(22)
        .margin_left(8)
        .x_label_area_size(42)
        .y_label_area_size(58)
        .build_cartesian_2d(x, y)?;
    chart
        .configure_mesh()
        .disable_x_mesh()
        .max_light_lines(0)
        .bold_line_style(GRID)
        .axis_style(INK.mix(0.5))
        .set_all_tick_mark_size(4)
        .label_style(font(15))
        .axis_desc_style(font(15))
        .x_desc(names[0])
        .y_desc(names[1])
        .draw()?;
    Ok(chart)
}

pub fn draw_legend(area: &Area, keys: &[(String, RGBColor)]) -> Result<()> {
    let mut left = 66;
    for (words, colour) in keys {
        area.draw(&Rectangle::new([(left, 7), (left + 11, 18)], colour.mix(0.8).filled()))?;
        area.draw_text(words, &font(15), (left + 16, 8))?;
        left += 40 + 6 * words.len() as i32;
    }
    Ok(())
}
