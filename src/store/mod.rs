//! What goes to and from disk: bounded reads, safe writes, and the cache.

pub mod cache;
pub mod files;
