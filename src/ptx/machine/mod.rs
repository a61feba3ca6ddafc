//! Runs a launch as batches of up to 1,024 threads, an instruction at a time for all of them.

mod affine;
mod area;
mod atomic;
mod background;
mod barrier;
mod collective;
mod compute;
mod copy;
mod findings;
mod load;
mod local;
mod locate;
mod mask;
mod matrix;
mod meetings;
mod memory;
mod phase;
mod plan;
mod polls;
mod presets;
mod registers;
mod release;
mod run;
mod schedule;
mod spot;
mod state;
mod step;
mod store;
mod tainted;
mod track;
mod under_way;
mod watch;
mod words;

pub use plan::Plan;
pub use run::run;
