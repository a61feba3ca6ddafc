//! Maps where a kernel has a fault, and how large it is there, as boxes of inputs with a limit each.
//!
//! Boxes are halved, and sampled afresh, until each limit is close to the errors all over its box. A box is
//! measured over a little more than it covers, so that a later search finds nothing in the gaps.

mod cell;
mod isolated;
mod map;
mod point;
mod sizes;

pub use cell::{binade_size, continua};
pub use map::Survey;
pub use point::Point;
pub use sizes::{HEADROOM, round_up};
