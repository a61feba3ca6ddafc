//! Shapes and values that break kernels. All choices come from `Arbitrary`'s bytes, so `check` and the fuzzer share them.

mod family;
mod recipe;
mod sizes;

pub use family::{Family, edge, normal, unit};
pub use recipe::{Generator, RECIPE_BYTES, Recipe};
pub use sizes::{Budget, grant, tiles_of};
