//! Plots as SVG text. They need no font, script or other file.

mod canvas;
mod error;
mod heat;
mod operator;
mod ruler;

pub use canvas::LEVEL_COLOURS;
pub use error::{against_input, standalone};
pub use heat::heat_map;
pub use operator::error_map;
