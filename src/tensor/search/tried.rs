//! Runs cases side by side, and keeps what they show in an order that no thread can change.

use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use crate::tensor::generate::{Generator, Recipe, tiles_of};
use crate::tensor::subject::{Subject, Trial};
use crate::tensor::summary::{Sourced, Summary};

/// A search stops only between batches. They start small, since a launch that hangs is slow.
const BATCHES: (usize, usize) = (4, 64);

/// Bounds the memory of a batch where even the least sizes are large.
const MAX_ELEMENTS_AT_ONCE: u64 = 1 << 24;

/// Climbing starts from cases that cost no more than this, or a few times as much where all are large.
const MAX_ELITE_COST: u64 = 6_000_000;
const ELITE: usize = 8;

pub struct Tried<'a> {
    pub subject: &'a Subject,
    pub generator: Generator<'a>,
    pub summary: Summary,
    /// The cheap cases that came nearest to breaking the contract, with their strain, the nearest first.
    pub elite: Vec<(f64, Sourced)>,
    batch: usize,
    most_at_once: usize,
}

impl<'a> Tried<'a> {
    pub fn new(subject: &'a Subject) -> Self {
        let tiles = tiles_of(&subject.kernel, subject.device.executor().map(|executor| &executor.program));
        let generator = Generator::new(&subject.kernel, tiles);
        let shapes = &subject.kernel.shapes;
        let most_at_once =
            (MAX_ELEMENTS_AT_ONCE / shapes.longest(&subject.kernel.least_sizes)).max(1) as usize;
        Tried {
            subject,
            generator,
            summary: Summary::default(),
            elite: Vec::new(),
            batch: BATCHES.0,
            most_at_once,
        }
    }

    pub fn run_recipes(&mut self, recipes: &[Recipe]) -> Result<()> {
        let generator = self.generator.clone();
        self.run(recipes, |recipe| sourced(&generator, recipe), |_| {})
    }

    /// Judges the case that `make` gives for each item, and shows each trial to `watch` in order.
    pub fn run<T: Sync>(
        &mut self,
        mut items: &[T],
        make: impl Fn(&T) -> Sourced + Sync,
        mut watch: impl FnMut(&Trial),
    ) -> Result<()> {
        let subject = self.subject;
        while !items.is_empty() && !self.summary.is_stopped() {
            let batch;
            (batch, items) = items.split_at(self.batch.min(self.most_at_once).min(items.len()));
            self.batch = BATCHES.1.min(2 * self.batch);
            let judge = |item| {
                let sourced = make(item);
                subject.trial(&sourced.case).map(|trial| (sourced, trial))
            };
            for (sourced, trial) in batch.par_iter().with_max_len(1).map(judge).collect::<Result<Vec<_>>>()? {
                watch(&trial);
                self.summary.add(&subject.kernel.formula, &sourced, &trial);
                self.nominate(sourced, &trial);
            }
        }
        Ok(())
    }

    /// Keeps the best case of each source, so that climbing starts from unlike places.
    fn nominate(&mut self, sourced: Sourced, trial: &Trial) {
        let (strain, kernel) = (self.subject.strain(trial), &self.subject.kernel);
        let most = kernel
            .shapes
            .cost(&kernel.least_sizes)
            .saturating_mul(2)
            .clamp(MAX_ELITE_COST, 8 * MAX_ELITE_COST);
        let is_outdone = |(best, kept): &(f64, Sourced)| kept.source == sourced.source && *best >= strain;
        if strain > 0.0
            && !self.elite.iter().any(is_outdone)
            && kernel.shapes.cost(&sourced.case.sizes) <= most
        {
            self.elite.retain(|(_, kept)| kept.source != sourced.source);
            self.elite.insert(self.elite.partition_point(|(best, _)| *best >= strain), (strain, sourced));
            self.elite.truncate(ELITE);
        }
    }
}

pub fn sourced(generator: &Generator, recipe: &Recipe) -> Sourced {
    Sourced { case: Arc::new(generator.case(recipe)), source: recipe.family.name() }
}
