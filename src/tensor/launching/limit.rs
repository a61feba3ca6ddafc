//! The sizes that one dimension may take: `heads=1`, `cols=8..65536:8`, `depth=64|128`, `keys=queries..`.

use std::fmt;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::expression::{Division, Expression, dim_names, values_of};
use crate::tensor::formula::{Formula, MAX_ELEMENTS};

#[derive(Clone, Debug)]
pub struct SizeLimit {
    pub dim: usize,
    text: String,
    runs: Vec<Run>,
}

/// The multiples of `step` from `low` to `high`.
#[derive(Clone, Debug)]
struct Run {
    low: Expression,
    high: Expression,
    step: usize,
}

impl SizeLimit {
    pub fn parse(text: &str, formula: &Formula) -> Result<Self> {
        let names = dim_names(formula);
        let read = || {
            let (name, runs) = text.split_once('=').context("write NAME=SIZE or NAME=LO..HI")?;
            let dim = formula.dim_named(name.trim()).with_context(|| {
                format!("there is no dimension `{}`, but only {}", name.trim(), names.join(", "))
            })?;
            let runs = runs.split('|').map(|run| Run::parse(run, &names)).try_collect()?;
            let limit = SizeLimit { dim, text: text.trim().to_owned(), runs };
            let is_possible = !limit.depends_on().is_empty() || limit.nearest(1, &[]).is_some();
            ensure!(is_possible, "no size from 1 to {MAX_ELEMENTS} fits");
            Ok(limit)
        };
        read().with_context(|| format!("in `{}`", text.trim()))
    }

    /// The size nearest to `wish` that is allowed beside the other `sizes`.
    pub fn nearest(&self, wish: usize, sizes: &[usize]) -> Option<usize> {
        let values = values_of(sizes);
        let within = |run: &Run| {
            let first = (run.low.at(&values).max(1.0) / run.step as f64).ceil() as usize;
            let last = run.high.at(&values).min(MAX_ELEMENTS as f64) as usize / run.step;
            (first <= last).then(|| ((wish + run.step / 2) / run.step).clamp(first, last) * run.step)
        };
        self.runs.iter().filter_map(within).min_by_key(|size| size.abs_diff(wish))
    }

    pub fn holds(&self, sizes: &[usize]) -> bool {
        self.nearest(sizes[self.dim], sizes) == Some(sizes[self.dim])
    }

    /// Whether it leaves one size, given the others.
    pub fn is_exact(&self) -> bool {
        matches!(&self.runs[..], [run] if run.low.to_string() == run.high.to_string())
    }

    pub fn depends_on(&self) -> Vec<usize> {
        self.runs.iter().flat_map(|run| [run.low.names(), run.high.names()].concat()).collect()
    }
}

impl Run {
    fn parse(text: &str, names: &[String]) -> Result<Self> {
        let (range, step) = text.split_once(':').unwrap_or((text, "1"));
        let step = step.trim().parse().ok().filter(|step| (1..=MAX_ELEMENTS).contains(step));
        let end = |text: &str, open| match text.trim() {
            "" if range.contains("..") => Ok(Expression::constant(open)),
            text => Expression::parse(text, names, Division::Whole),
        };
        let (low, high) = range.split_once("..").unwrap_or((range, range));
        Ok(Run {
            low: end(low, 1)?,
            high: end(high.strip_prefix('=').unwrap_or(high), MAX_ELEMENTS)?,
            step: step.context("what follows `:` must be a whole number from 1 up")?,
        })
    }
}

impl fmt::Display for SizeLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
