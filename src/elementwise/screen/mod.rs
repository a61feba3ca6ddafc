//! Screens: cheap stand-ins for the oracle that say between which two numbers the truth lies.
//!
//! A function of one argument is a curve of polynomial pieces, fitted from the oracle. Where it oscillates
//! too fast for that, and for several arguments, a small program puts together curves and exactly reduced sines.

mod calm;
mod curve;
mod fit;
mod lower;
mod newton;
mod ordinary;
mod oscillation;
pub mod piece;
mod probes;
pub mod program;
pub mod wave;
mod whole;

pub use curve::over_stretch;
pub use fit::halves;
pub use newton::{Interpolant, NODES};
pub use piece::{Piece, locate};
pub use program::{Arguments, Program, Step};
pub use whole::Screen;
