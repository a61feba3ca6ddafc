//! Every form of the matrix instructions, and random programs made of them.

pub mod findings;
mod forms;
mod parts;
mod sequence;

use crate::job::Job;

const SEQUENCES: u64 = 60;

pub fn jobs() -> Vec<Job> {
    forms::jobs().into_iter().chain((0..SEQUENCES).map(sequence::job)).collect()
}
