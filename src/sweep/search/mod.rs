//! The time-boxed search for the worst case.

use std::sync::atomic::Ordering;
use std::time::Instant;

use anyhow::Result;

use super::{Options, Partial, Watch};
use crate::generate::{Generator, Random};
use crate::subject::Subject;
use crate::summary::Summary;

pub fn search(subject: &Subject, generator: &Generator, options: &Options, watch: &Watch) -> Result<Partial> {
    let start = Instant::now();
    let mut random = Random::new(options.seed, &format!("sweep {}", options.shard));
    let (mut summary, mut cases) = (Summary::default(), generator.edges());
    loop {
        cases.retain(|case| generator.admits(case));
        summary.merge(Summary::of(subject, &cases, &subject.trials(&cases)?));
        let was_interrupted = watch.stop.load(Ordering::Relaxed);
        if was_interrupted || start.elapsed() >= options.search_time {
            return Ok(Partial {
                searched: Some(summary.inputs),
                summary,
                was_interrupted,
                ..Partial::default()
            });
        }
        cases = generator.random(&mut random, 1 << 14);
    }
}
