//! Renders outcomes. Nothing here judges anything.

pub mod comparison;
pub mod destination;
pub mod explanation;
pub mod html;
pub mod junit;
pub mod markdown;
pub mod operator_comparison;
pub mod plot;
pub mod summary;
pub mod text;
