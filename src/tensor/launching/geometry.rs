//! An entry's grid, block and shared memory, as expressions of the sizes.

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::expression::{Division, Expression, dim_names, split_outside_brackets, values_of};
use crate::judge::contract::terms::Key;
use crate::kernel::Spec;
use crate::ptx::{self, Entry};
use crate::tensor::formula::Formula;

const DEFAULT_BLOCK: u32 = 256;

#[derive(Clone)]
pub struct Geometry {
    grid: Vec<Expression>,
    block: Vec<Expression>,
    shared_bytes: Expression,
    entry: Entry,
}

/// A geometry at given sizes.
#[derive(Clone, Copy, Default)]
pub struct Grid {
    pub blocks: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
}

impl Grid {
    pub fn threads(&self) -> u64 {
        self.blocks.iter().chain(&self.block).fold(1, |count, &each| count.saturating_mul(each.into()))
    }
}

impl Geometry {
    pub fn parse(spec: &Spec, formula: &Formula, entry: &Entry) -> Result<Self> {
        let names = dim_names(formula);
        let one = |text: &str| Expression::parse(text, &names, Division::Whole);
        let list = |text: &str| {
            let parts = split_outside_brackets(text, ',');
            ensure!(parts.len() <= 3, "`{text}` has more than the three parts x,y,z");
            parts.into_iter().map(one).collect::<Result<Vec<_>>>()
        };
        let grid = spec.grid.as_ref().with_context(|| {
            format!("--grid is missing: say how many blocks to launch, in terms of {}", names.join(", "))
        })?;
        let usual = entry.required_block.unwrap_or([
            DEFAULT_BLOCK.min(entry.max_threads().unwrap_or(u32::MAX)),
            1,
            1,
        ]);
        let block = spec.block.as_ref().map_or(usual.iter().join(","), ToString::to_string);
        let shared_bytes = spec.shared_bytes.as_ref().map_or("0".to_owned(), ToString::to_string);
        Ok(Geometry {
            grid: list(&grid.to_string()).context(Key::named("grid"))?,
            block: list(&block).context(Key::named("block"))?,
            shared_bytes: one(&shared_bytes).context(Key::named("shared_bytes"))?,
            entry: entry.clone(),
        })
    }

    /// The grid for `sizes`, or why no GPU would launch it.
    pub fn at(&self, sizes: &[usize]) -> Result<Grid> {
        let values = values_of(sizes);
        let count = |expression: &Expression| {
            let count = expression.count_at(&values).and_then(|count| u32::try_from(count).ok());
            count.with_context(|| format!("`{expression}` is {}, which is no count", expression.at(&values)))
        };
        let triple = |expressions: &[Expression]| {
            let mut counts = [1; 3];
            for (place, expression) in counts.iter_mut().zip(expressions) {
                *place = count(expression)?;
            }
            anyhow::Ok(counts)
        };
        let (blocks, block, shared_bytes) =
            (triple(&self.grid)?, triple(&self.block)?, count(&self.shared_bytes)?);
        if let Some(reason) = ptx::refusal(blocks, block, shared_bytes) {
            bail!(reason);
        }
        let Entry { name, required_block, .. } = &self.entry;
        if let Some(required) = required_block.filter(|&required| required != block) {
            bail!("{name} requires a block of {required:?}, not {block:?}");
        }
        let (threads, most) = (block.iter().product::<u32>(), self.entry.max_threads().unwrap_or(u32::MAX));
        ensure!(threads <= most, "{name} takes blocks of at most {most} threads, not {threads}");
        Ok(Grid { blocks, block, shared_bytes })
    }

    /// The dimensions that it depends on.
    pub fn dims(&self) -> Vec<usize> {
        self.expressions().flat_map(Expression::names).collect()
    }

    /// The numbers that it spells out, which are the sizes of tiles and blocks.
    pub fn numbers(&self) -> Vec<usize> {
        self.expressions().flat_map(Expression::numbers).map(|number| number as usize).collect()
    }

    fn expressions(&self) -> impl Iterator<Item = &Expression> {
        self.grid.iter().chain(&self.block).chain([&self.shared_bytes])
    }
}
