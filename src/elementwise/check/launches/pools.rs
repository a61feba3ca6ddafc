//! Picks the cases with which launches are filled.

use anyhow::Result;
use itertools::Itertools;

use crate::elementwise::check::tried::Tried;
use crate::elementwise::subject::Subject;
use crate::format::{Case, Random};

const POOL: usize = 192;
const MAX_PLACES: usize = 16;

/// Varied cases that have results, in groups that can share a launch.
pub fn pools(tried: &Tried, random: &mut Random) -> Result<Vec<Vec<Case>>> {
    let (subject, kernel) = (tried.subject, &tried.subject.kernel);

    let (cases, results): (Vec<Case>, Vec<u64>) = tried
        .samples()
        .filter(|sample| tried.is_fit_to_repeat(&sample.case))
        .map(|sample| (sample.case, sample.got))
        .unzip();
    if cases.is_empty() {
        return Ok(Vec::new());
    }
    let order: Vec<usize> = (0..cases.len()).sorted_by_cached_key(|_| random.word()).collect();
    let suspects = suspects(subject, order.iter().map(|&index| (cases[index], results[index])).collect())?;

    let keys = [tried.generator.typical(), *suspects.first().unwrap_or(&cases[order[0]])]
        .map(|case| kernel.launch_key(&case));
    let has_result =
        |case: &Case| tried.is_fit_to_repeat(case) && tried.trial(case).is_some_and(Result::is_ok);
    let specials = tried
        .generator
        .specials()
        .into_iter()
        .filter(has_result)
        .sorted_by_cached_key(|_| random.word())
        .collect_vec();
    let drawn = tried.generator.random(random, POOL).into_iter().filter(has_result).collect_vec();
    let pool = |key: Case| {
        let fits = |case: &Case| kernel.launch_key(case) == key;
        let specials = specials.iter().copied().filter(fits).take(POOL / 4);
        let rest = drawn.iter().copied().chain(order.iter().map(|&index| cases[index]));
        suspects.iter().copied().chain(specials).chain(rest).filter(fits).take(POOL).collect_vec()
    };
    Ok(keys.into_iter().unique().map(pool).filter(|pool| !pool.is_empty()).collect())
}

/// The cases whose result changes when they run again among strangers, at each place that a thread has.
/// This costs no oracle, so every input of the check takes part.
fn suspects(subject: &Subject, mut shuffled: Vec<(Case, u64)>) -> Result<Vec<Case>> {
    let kernel = &subject.kernel;
    let block = kernel.signature.threads();
    let places = kernel.signature.per_block.div_ceil(block).min(MAX_PLACES);
    let mut suspects = Vec::new();
    for _ in 0..places {
        let again = subject.outputs(&shuffled.iter().map(|(case, _)| *case).collect_vec())?;
        let changed = shuffled
            .iter()
            .zip(again)
            .filter(|((_, was), got)| got.as_ref().is_ok_and(|&got| !kernel.output.same(got, *was)));
        suspects.extend(changed.map(|((case, _), _)| *case).take(POOL / 4 - suspects.len()));
        // A thread's elements lie side by side or a block apart, and this moves on by one of either.
        let shift = (block + 1) % shuffled.len();
        shuffled.rotate_right(shift);
    }
    Ok(suspects)
}
