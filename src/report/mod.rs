//! Renders outcomes. Nothing here judges anything.

pub mod text;
