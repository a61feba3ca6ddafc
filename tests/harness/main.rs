//! The command line, driven as a user drives it.

mod advice;
mod bad_input;
mod command_line;
mod compare;
mod explain;
mod field;
mod files;
mod gate;
mod impact;
mod report;
mod search;
mod stored;
mod support;
