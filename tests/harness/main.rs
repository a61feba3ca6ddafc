//! The harness itself: formats, the measure, the judge, the search, and the command line over them.

mod bad_input;
mod command_line;
mod compare;
mod explain;
mod field;
mod formats;
mod judge;
mod mutants;
mod report;
mod support;
