//! One part of a sweep that is split between machines.

use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

/// Far more than there are cells to share out.
pub const MAX_SHARDS: usize = 4096;

/// One of `count` parts, numbered from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub(super) number: usize,
    pub(super) count: usize,
}

impl Shard {
    pub const WHOLE: Shard = Shard { number: 1, count: 1 };

    /// Every `count`th item. Neighbours cost alike, so this balances the work.
    pub fn share<T>(self, items: Vec<T>) -> Vec<T> {
        items.into_iter().skip(self.number - 1).step_by(self.count).collect()
    }
}

impl std::fmt::Display for Shard {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}

impl FromStr for Shard {
    type Err = anyhow::Error;

    /// Reads `I/N`. Shard 0 is shard N, so that job arrays may count from either 0 or 1.
    fn from_str(text: &str) -> Result<Self> {
        let numbers =
            text.split_once('/').and_then(|(number, count)| number.parse().ok().zip(count.parse().ok()));
        let (number, count): (usize, usize) = numbers.context("expected I/N, such as 2/8")?;
        ensure!((1..=MAX_SHARDS).contains(&count), "N must be from 1 to {MAX_SHARDS}");
        ensure!(number <= count, "there is no shard {number} among {count}");
        Ok(Shard { number: if number == 0 { count } else { number }, count })
    }
}
