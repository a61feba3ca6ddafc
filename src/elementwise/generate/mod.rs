//! Edge-heavy inputs for a kernel. They depend on its function and formats, never on its code.
//!
//! Random cases are decoded from [`arbitrary::Unstructured`] bytes, so a seed and a fuzzer drive the same generator.

mod axis;
pub mod corpus;
mod generator;
mod periodic;
mod thresholds;
pub mod ties;
pub mod values;
pub mod zeros;

pub use axis::{Axis, Draw, with};
pub use generator::Generator;
