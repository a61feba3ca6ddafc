//! The harness itself: formats, the measure, the judge, the search, and the command line over them.

mod command_line;
mod explain;
mod field;
mod formats;
mod judge;
mod mutants;
mod support;
