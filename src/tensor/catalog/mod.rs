//! The operators that have a name.
