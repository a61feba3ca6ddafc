//! What a tracked launch remembers in order to find races and values that were never written.

pub mod cells;
pub mod disputes;
pub mod history;
pub mod order;
pub mod races;
pub mod spread;
pub mod stamp;
pub mod taint;
pub mod unwritten;
