//! `check`: fixed cases for the snapshot, the corpus, every size that matters, random cases, then a climb.

use anyhow::{Result, ensure};
use itertools::Itertools;
use sha2::{Digest, Sha256};

use super::climb::climb;
use super::tried::{Tried, sourced};
use crate::format::{DEFAULT_SEED, Random};
use crate::tensor::case::{View, describe_sizes};
use crate::tensor::corpus;
use crate::tensor::generate::{Budget, Family, Generator, Recipe, grant};
use crate::tensor::subject::{MAX_WATCHED_COST, Subject};
use crate::tensor::summary::Summary;

/// The sizes of a snapshot's cases: of the dimensions that are reduced, and of the others. Changing these, or
/// their budget, changes every snapshot.
const FIXED_SIZES: [(usize, usize); 5] = [(1, 1), (7, 3), (64, 4), (37, 19), (1031, 2)];
const FIXED_BUDGET: Budget = Budget::ForAnyKernel(3_000_000);

const MAX_FIXED_COST: u64 = 4_000_000_000;

/// A search needs dozens of cases, so it refuses a kernel whose smallest takes about a quarter of a minute.
const MAX_LEAST_COST: u64 = 15_000_000_000;

/// What each stage may cost for an operator over rows. See [`Shapes::cost`](crate::tensor::shapes::Shapes::cost).
const LADDER_COST: u64 = 900_000_000;
const CUBES_COST: u64 = 250_000_000;
const RANDOM_COST: u64 = 600_000_000;
const CLIMB_COST: u64 = 150_000_000;

/// Products have more dimensions to explore, and each case costs more.
const FACTOR_FOR_PRODUCTS: u64 = 3;

/// The most bits of a random size, and the shares of the random stage's cost that they get.
const RANDOM_BITS: [(u32, u64); 3] = [(6, 3), (11, 4), (15, 3)];

/// The sizes for code that compiles for each shape: either side of what Triton specializes on, up to a vocabulary.
const FEW_SIZES: [usize; 6] = [2, 33, 256, 4096, 5000, 50257];

/// Sizes that all dimensions take at once, which reaches the paths for whole tiles and their tails.
const CUBE_SIZES: [usize; 13] = [65, 129, 64, 33, 17, 16, 32, 48, 100, 128, 257, 256, 513];

/// One more than the blocks that a grid's second and third dimensions hold.
const PAST_THE_GRID: usize = 65_536;

#[derive(Clone, Copy)]
pub struct Options {
    pub seed: u64,
    /// Whether to search an eighth as far.
    pub is_quick: bool,
}

/// What the fixed cases showed, and a hash of their results.
pub type Fixed = (Summary, String);

/// Runs the cases that a snapshot is made of. They depend on nothing in the kernel's code.
pub fn fixed_cases(tried: &mut Tried, seed: u64) -> Result<Fixed> {
    let kernel = &tried.subject.kernel;
    let least_cost = ensure_searchable(tried.subject)?;
    let (generator, random) = (Generator::new(kernel, Vec::new()), &mut Random::new(seed, "fixed"));
    let recipes =
        fixed_shapes(&generator).into_iter().cartesian_product(Family::ALL).map(|(sizes, family)| Recipe {
            sizes,
            family,
            view: kernel.views[0],
            ..generator.draw(random, FIXED_BUDGET, 0)
        });
    // Where even the least sizes are large, the first few families must do.
    let recipes = recipes.take((MAX_FIXED_COST / least_cost).max(2) as usize);
    let mut hash = Sha256::new();
    tried.run(
        &recipes.collect_vec(),
        |recipe| sourced(&generator, recipe),
        |trial| hash.update(trial.digest()),
    )?;
    Ok((tried.summary.clone(), format!("{:.32x}", hash.finalize())))
}

/// Gives what the smallest case costs.
fn ensure_searchable(subject: &Subject) -> Result<u64> {
    let (kernel, is_emulated) =
        (&subject.kernel, subject.device.gpu().is_none() && subject.device.executor().is_some());
    let cost = if is_emulated {
        kernel.shapes.cost(&kernel.least_sizes)
    } else {
        kernel.formula.work(&kernel.least_sizes)
    };
    let sizes = describe_sizes(&kernel.formula, &kernel.least_sizes);
    ensure!(
        cost <= MAX_LEAST_COST,
        "even {sizes} is too large to search: confine the sizes less, or judge one case with `eval --inputs`"
    );
    Ok(kernel.shapes.cost_of_any_kernel(&kernel.least_sizes))
}

pub fn fixed_shapes(generator: &Generator) -> Vec<Vec<usize>> {
    let reduced = generator.kernel.formula.reduced();
    let is_long = |dim| reduced.has(dim) || reduced.is_empty() && generator.free.last() == Some(&dim);
    let shape = |(long, short): (usize, usize)| {
        // All grow a little first, so that the first does not take the whole budget.
        let wishes = |long: usize| {
            generator.free.iter().rev().map(move |&dim| (dim, if is_long(dim) { long } else { short }))
        };
        grant(generator.kernel, wishes(long.min(short + 2)).chain(wishes(long)), FIXED_BUDGET)
    };
    FIXED_SIZES.into_iter().map(shape).collect()
}

/// Gives what the fixed cases showed if the seed is a snapshot's.
pub fn check(tried: &mut Tried, options: Options) -> Result<Option<Fixed>> {
    let fixed = fixed_cases(tried, options.seed)?;
    let kernel = &tried.subject.kernel;
    tried.run(&corpus::load(kernel)?, Clone::clone, |_| {})?;

    let random = &mut Random::new(options.seed, "search");
    let factor = if kernel.shapes.has_products() { FACTOR_FOR_PRODUCTS } else { 1 };
    let scale = |cost: u64| cost * factor / if options.is_quick { 8 } else { 1 };
    let few_shapes = tried.subject.device.compiles_for_each_shape();
    let mut recipes = ladder(&tried.generator, random, scale(LADDER_COST), few_shapes);
    recipes.extend(cubes(&tried.generator, random, scale(CUBES_COST), few_shapes));
    let shapes = fixed_shapes(&tried.generator)
        .into_iter()
        .chain(recipes.iter().map(|recipe| recipe.sizes.clone()))
        .unique()
        .collect_vec();
    for (bits, share) in RANDOM_BITS {
        let allowed = scale(RANDOM_COST) / 10 * share;
        recipes.extend(drawn(&tried.generator, random, allowed, bits, few_shapes.then_some(&shapes)));
    }
    recipes.extend(past_the_grid(&tried.generator, random).filter(|_| !options.is_quick));
    // Cheap cases first: a fault that ends the search then shows in a small one.
    recipes.sort_by_cached_key(|recipe| kernel.shapes.cost(&recipe.sizes));
    tried.run_recipes(&recipes)?;
    climb(tried, random, scale(CLIMB_COST), !few_shapes)?;
    Ok((options.seed == DEFAULT_SEED).then_some(fixed))
}

/// Takes each dimension through the sizes that matter, with values that show one lost or misplaced element.
fn ladder(generator: &Generator, random: &mut Random, allowed: u64, few_shapes: bool) -> Vec<Recipe> {
    let kernel = generator.kernel;
    let (reduced, independent) = (kernel.formula.reduced(), kernel.formula.independent());
    let weight = |dim: usize| if independent.has(dim) && generator.free.last() != Some(&dim) { 1 } else { 2 };
    let total: u64 = generator.free.iter().map(|&dim| weight(dim)).sum();
    let mut recipes = Vec::new();
    for &dim in &generator.free {
        let mut left = allowed / total * weight(dim);
        let budget = Budget::Total(MAX_WATCHED_COST.min(left / 3));
        let sizes = if few_shapes { &FEW_SIZES[..] } else { &generator.ladder };
        let rungs = sizes.iter().map(|&size| generator.stretched(dim, size, random, budget));
        let mut rungs = rungs.unique_by(|recipe| recipe.sizes[dim]).collect_vec();
        // The longest comes first, so that the budget leaves out middling sizes and never the extreme.
        rungs.rotate_right(1);
        // Marks in a row of zeros show a lost term of a sum; rows of other values show what the marks cannot.
        let marked = rungs.iter().filter(|_| reduced.has(dim)).map(|rung| Recipe {
            family: Family::Sparse,
            along: dim,
            lead: 0,
            ..rung.clone()
        });
        let plain = rungs.iter().map(|rung| Recipe {
            family: [Family::Normal, Family::Positive][random.below(2)],
            ..rung.clone()
        });
        for recipe in marked.interleave(plain) {
            if let Some(rest) = left.checked_sub(kernel.shapes.cost(&recipe.sizes)) {
                left = rest;
                recipes.push(Recipe { view: kernel.views[0], ..recipe });
            }
        }
    }
    recipes
}

/// Cases that are large in every dimension, but for a batch of matrices.
fn cubes(generator: &Generator, random: &mut Random, mut left: u64, few_shapes: bool) -> Vec<Recipe> {
    let kernel = generator.kernel;
    let tensors = kernel.formula.inputs.iter().filter(|input| !input.dims.is_empty());
    let batch = tensors.fold(kernel.formula.independent(), |shared, input| shared & input.dim_set());
    let is_batch = |dim: usize| batch.has(dim) && kernel.shapes.has_products();
    let mut recipes = Vec::new();
    for &size in &CUBE_SIZES[..if few_shapes { 2 } else { CUBE_SIZES.len() }] {
        let wishes = generator
            .free
            .iter()
            .rev()
            .map(|&dim| (dim, if is_batch(dim) { 1 + usize::from(size <= 65) } else { size }));
        let sizes = grant(kernel, wishes, Budget::Total(MAX_WATCHED_COST.min(left / 2)));
        let Some(rest) = left.checked_sub(kernel.shapes.cost(&sizes)) else { break };
        left = rest;
        recipes.push(Recipe {
            sizes,
            family: Family::Normal,
            view: kernel.views[0],
            ..generator.draw(random, Budget::Total(0), 0)
        });
    }
    recipes
}

/// Code that picks its own grid may put the rows where only 65,535 fit.
fn past_the_grid(generator: &Generator, random: &mut Random) -> Option<Recipe> {
    let kernel = generator.kernel;
    let picks_its_grid = kernel.shapes.geometry.is_none() && !kernel.shapes.has_products();
    let rows =
        kernel.formula.independent().iter().find(|dim| picks_its_grid && generator.free.contains(dim))?;
    let sizes = grant(kernel, [(rows, PAST_THE_GRID)], Budget::ForAnyKernel(MAX_WATCHED_COST));
    Some(Recipe {
        sizes,
        family: Family::Normal,
        view: kernel.views[0],
        ..generator.draw(random, Budget::Total(0), 0)
    })
}

/// Random recipes that together cost about `allowed`. Given `shapes`, they keep to those.
pub fn drawn(
    generator: &Generator,
    random: &mut Random,
    allowed: u64,
    bits: u32,
    shapes: Option<&Vec<Vec<usize>>>,
) -> Vec<Recipe> {
    let kernel = generator.kernel;
    let (mut recipes, mut spent) = (Vec::new(), 0u64);
    while spent < allowed {
        let mut recipe = generator.draw(random, Budget::Total(allowed / 16), bits);
        if let Some(shapes) = shapes {
            let cost = kernel.shapes.cost(&recipe.sizes);
            let nearest = shapes.iter().min_by_key(|sizes| kernel.shapes.cost(sizes).abs_diff(cost));
            // Each view is compiled anew too, so they share one shape.
            let sizes = if recipe.view == View::Dense { nearest } else { shapes.get(2) };
            recipe.sizes = sizes.unwrap_or(&shapes[0]).clone();
        }
        spent = spent.saturating_add(kernel.shapes.cost(&recipe.sizes));
        recipes.push(recipe);
    }
    recipes
}
