//! Which instruction loses a result's accuracy.
//!
//! The path that the kernel took is run again in MPFR, once exactly and then once for each instruction with
//! only that instruction's error put back. What each of those runs changes in the result is its share.

mod advice;
mod exchange;
mod explanation;
mod inquiry;
mod origins;
mod path;
mod patterns;
mod recorder;
mod replay;
mod shares;

pub use advice::Advice;
pub use explanation::{Cause, Diagnosis, Explanation, Location};
pub use inquiry::{Inquiry, Judged};
pub use origins::Followed;
pub use patterns::Claim;
pub use recorder::{Place, Recorder};
