//! The truth of a formula, and its slack.
