//! How many broken kernels of operators does `check` catch, and how many do the three usual tests?
//!
//! `cargo bench --bench operator_mutation -- [MUTANTS] [SEED]`. A mutant is broken if any case breaks its contract:
//! one of `check`'s, a usual test's, or one of two further checks with other seeds. No search can try every tensor,
//! so a mutant that all of these miss is not counted.

#[path = "../mutation/mutate.rs"]
mod mutate;
mod usual;

use anyhow::{Context, Result};
use rayon::prelude::*;
use ulpscope::internals::device::Backend;
use ulpscope::internals::format::{DEFAULT_SEED, Random};
use ulpscope::internals::kernel::{Declaration, Image, Images, bundled, embedded};
use ulpscope::internals::tensor::search::{Options, Tried, check, fixed_cases};
use ulpscope::internals::tensor::{Kernel, Subject, is_operator};

use mutate::{Mutant, mutate};
use usual::Test;

const FURTHER_SEEDS: [u64; 2] = [101, 102];

/// The totals so far are printed after this many.
const BATCH: usize = 25;

/// For a broken mutant: whether `check` catches it, then each usual test.
type Caught = [bool; 4];

fn draw(originals: &[&'static Declaration], random: &mut Random) -> Result<(&'static Declaration, Mutant)> {
    let original = originals[random.below(originals.len())];
    let (source, entry) =
        original.spec.source.as_ref().zip(original.spec.entry.as_ref()).context("no entry")?;
    let ptx = embedded::file(&original.folder.folder().join(source)).context("no PTX")?;
    Ok((original, std::iter::repeat_with(|| mutate(ptx, entry, random)).flatten().next().context("endless")?))
}

fn fails_check(subject: &Subject, seed: u64) -> Result<bool> {
    // A check begins with these cases, and most mutants need no more.
    if !fixed_cases(&mut Tried::new(subject), seed)?.0.flaws.is_empty() {
        return Ok(true);
    }
    let mut tried = Tried::new(subject);
    check(&mut tried, Options { seed, is_quick: false })?;
    Ok(!tried.summary.flaws.is_empty())
}

fn judge(original: &Declaration, mutant: &Mutant) -> Result<Option<Caught>> {
    let changed = Declaration { images: Images::default(), ..original.clone() };
    let source = original.folder.folder().join(original.spec.source.as_ref().context("no source")?);
    changed.images.provide(source, Image::from_ptx(mutant.ptx.clone(), "mutant.ptx")?);
    let [sound, subject] = [original, &changed].map(|own| Subject::new(Kernel::load(own)?, &Backend::Cpu));
    let (sound, subject) = (sound?, subject?);
    let mut caught = [fails_check(&subject, DEFAULT_SEED)?, false, false, false];
    let mut is_broken = caught[0];
    for (test, caught) in Test::ALL.into_iter().zip(&mut caught[1..]) {
        let case = test.case(&subject);
        *caught = test.fails(&subject, &case)? && !test.fails(&sound, &case)?;
        is_broken = is_broken || !subject.trial(&case)?.flaws.is_empty();
    }
    for seed in FURTHER_SEEDS {
        is_broken = is_broken || fails_check(&subject, seed)?;
    }
    if !caught[0] {
        let word = if is_broken { "missed" } else { "passed" };
        println!("{word}  {}:{}  {}", original.name(), mutant.line, mutant.change);
    }
    Ok(is_broken.then_some(caught))
}

fn main() -> Result<()> {
    let numbers: Vec<u64> = std::env::args().skip(1).filter_map(|word| word.parse().ok()).collect();
    let (count, seed) = (*numbers.first().unwrap_or(&300) as usize, *numbers.get(1).unwrap_or(&0));
    let originals: Vec<_> = bundled::all().iter().filter(|kernel| is_operator(kernel)).collect();
    let (mut random, mut broken) = (Random::new(seed, "mutants"), Vec::<Caught>::new());
    for done in (0..count).step_by(BATCH) {
        let mutants = (done..count.min(done + BATCH))
            .map(|_| draw(&originals, &mut random))
            .collect::<Result<Vec<_>>>()?;
        let judged = mutants.par_iter().map(|(original, mutant)| judge(original, mutant));
        broken.extend(judged.collect::<Result<Vec<_>>>()?.into_iter().flatten());
        println!(
            "{} mutants of {} kernels, {} of them broken",
            done + mutants.len(),
            originals.len(),
            broken.len()
        );
        for (place, name) in ["check"].into_iter().chain(Test::ALL.map(Test::name)).enumerate() {
            let caught = broken.iter().filter(|caught| caught[place]).count();
            println!("  {name} catches {caught} ({:.1}%)", 100.0 * caught as f64 / broken.len() as f64);
        }
    }
    Ok(())
}
