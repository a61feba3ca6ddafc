//! Renders outcomes. Nothing here judges anything.

pub mod junit;
pub mod markdown;
pub mod text;
