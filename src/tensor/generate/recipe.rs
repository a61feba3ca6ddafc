//! A few choices that stand for a whole case.

use arbitrary::{Result, Unstructured};
use itertools::Itertools;

use super::family::{Family, Line, edge, normal, unit};
use super::sizes::{Budget, grant, ladder, wish};
use crate::format::{Format, Random};
use crate::tensor::array::Array;
use crate::tensor::case::{Case, View};
use crate::tensor::domain::{Domain, is_open};
use crate::tensor::formula::Role;
use crate::tensor::kernel::Kernel;

/// More than a recipe of the most dimensions takes.
pub const RECIPE_BYTES: usize = 128;

/// The most bits of a size that is not the one that a case is about.
const SIDE_BITS: u32 = 6;

/// A fuzzer gains more from many small cases than from a few large ones.
const FUZZ_BUDGET: Budget = Budget::Total(5_000_000);
const FUZZ_BITS: u32 = 12;

/// Normal values times this fill the range of an 8-bit integer.
const INTEGER_SCALE: f64 = 40.0;

#[derive(Clone, Debug)]
pub struct Recipe {
    pub sizes: Vec<usize>,
    pub family: Family,
    /// The dimension along which the family's lines run, in the tensors that have it.
    pub along: usize,
    /// Picks the tensor that is of the family. The others are mostly plain.
    pub lead: usize,
    /// How extreme the first line is, from 0 to 1.
    pub level: f64,
    pub view: View,
    pub seed: u64,
}

#[derive(Clone)]
pub struct Generator<'a> {
    pub kernel: &'a Kernel,
    pub tiles: Vec<usize>,
    pub ladder: Vec<usize>,
    /// The dimensions whose sizes can be chosen.
    pub free: Vec<usize>,
}

impl<'a> Generator<'a> {
    pub fn new(kernel: &'a Kernel, tiles: Vec<usize>) -> Self {
        Generator { kernel, ladder: ladder(&tiles), tiles, free: kernel.shapes.free() }
    }

    /// The recipe that some bytes decode to. One of its sizes has up to `most_bits` bits.
    pub fn decode(&self, bytes: &mut Unstructured, budget: Budget, most_bits: u32) -> Result<Recipe> {
        let formula = &self.kernel.formula;
        let reduced = formula.reduced().iter().collect_vec();
        let all = (0..formula.dims.len().max(1)).collect_vec();
        let along = mostly(&reduced, &all, bytes)?;
        let free_reduced = self.free.iter().copied().filter(|dim| reduced.contains(dim)).collect_vec();
        let mut wishes = Vec::new();
        if !self.free.is_empty() {
            let long = mostly(&free_reduced, &self.free, bytes)?;
            wishes.push((long, wish(bytes, &self.ladder, most_bits)?));
            let first = bytes.choose_index(self.free.len())?;
            for &dim in self.free[first..].iter().chain(&self.free[..first]).filter(|&&dim| dim != long) {
                let bits = if formula.independent().has(dim) && bytes.ratio(1, 2)? {
                    SIDE_BITS / 2
                } else {
                    SIDE_BITS
                };
                let more_bits = if bytes.ratio(1, 8)? { 3 } else { 0 };
                wishes.push((dim, wish(bytes, &self.ladder, bits + more_bits)?));
            }
        }
        let views = &self.kernel.views;
        Ok(Recipe {
            sizes: grant(self.kernel, wishes, budget),
            family: bytes.arbitrary()?,
            lead: bytes.arbitrary::<u8>()?.into(),
            level: f64::from(bytes.arbitrary::<u16>()?) / 65536.0,
            view: if bytes.ratio(1, 4)? { *bytes.choose(views)? } else { views[0] },
            seed: bytes.arbitrary()?,
            along,
        })
    }

    /// The case that a fuzzer's bytes decode to: a recipe, and then single values to put in its place.
    pub fn fuzzed(&self, bytes: &[u8]) -> Case {
        let bytes = &mut Unstructured::new(bytes);
        let mut case =
            self.case(&self.decode(bytes, FUZZ_BUDGET, FUZZ_BITS).expect("no list of choices is empty"));
        let numbers = self
            .kernel
            .formula
            .inputs
            .iter()
            .positions(|input| !matches!(input.role, Role::Index(_)))
            .collect_vec();
        while let (Ok(&input), Ok((place, bits)), false) =
            (bytes.choose(&numbers), bytes.arbitrary::<(u16, u64)>(), bytes.is_empty())
        {
            let array = &mut case.inputs[input];
            let value = array.format.to_f64(bits & array.format.mask());
            array.set(usize::from(place) % array.len(), self.kernel.contract.domains[input].fit(value));
        }
        self.kernel.contract.tied(case)
    }

    pub fn draw(&self, random: &mut Random, budget: Budget, most_bits: u32) -> Recipe {
        self.decode(&mut Unstructured::new(&random.bytes(RECIPE_BYTES)), budget, most_bits)
            .expect("no list of choices is empty")
    }

    /// A recipe that takes one dimension to `size`, and keeps the others small but above 1 where it can.
    pub fn stretched(&self, dim: usize, size: usize, random: &mut Random, budget: Budget) -> Recipe {
        let others = self
            .free
            .iter()
            .filter(|&&other| other != dim)
            .map(|&other| (other, 2 + random.below(2)))
            .collect_vec();
        let sizes = grant(self.kernel, [(dim, size)].into_iter().chain(others), budget);
        Recipe { sizes, ..self.draw(random, Budget::Total(0), 0) }
    }

    pub fn case(&self, recipe: &Recipe) -> Case {
        let Kernel { formula, contract, .. } = self.kernel;
        let random = &mut Random::new(recipe.seed, "values");
        let open = formula.inputs.iter().positions(is_open).collect_vec();
        // The largest tensors carry the data, and the others are weights. They lead twice as often.
        let rank = open.iter().map(|&input| formula.inputs[input].dims.len()).max();
        let leads = open
            .iter()
            .chain(open.iter().filter(|&&input| Some(formula.inputs[input].dims.len()) == rank))
            .collect_vec();
        let lead = leads.get(recipe.lead % leads.len().max(1)).map(|&&input| input);
        let mut inputs = Vec::new();
        for (input, tensor) in formula.inputs.iter().enumerate() {
            let (format, domain) = (self.kernel.arguments().input_formats[input], &contract.domains[input]);
            let mut array = Array::zeros(format, tensor.shape(&recipe.sizes));
            let axis =
                tensor.dims.iter().position(|&dim| dim == recipe.along).or(tensor.dims.len().checked_sub(1));
            match (tensor.role, axis) {
                (Role::Index(dim), _) => (0..array.len()).for_each(|index| {
                    array.set(index, domain.fit(edge(recipe.sizes[dim], &self.tiles, random) as f64))
                }),
                (_, None) => array.set(0, domain.fit(scalar(domain, format, random))),
                (_, Some(axis)) if Some(input) == lead || random.below(8) == 0 => {
                    self.fill(&mut array, axis, recipe.family, recipe.level, domain, random)
                }
                (_, Some(axis)) => {
                    let plain =
                        [Family::Normal, Family::Normal, Family::Normal, Family::Positive, Family::Integers];
                    self.fill(
                        &mut array,
                        axis,
                        plain[random.below(plain.len())],
                        unit(random),
                        domain,
                        random,
                    );
                }
            }
            inputs.push(array);
        }
        contract.tied(Case { sizes: recipe.sizes.clone(), inputs, view: recipe.view })
    }

    /// Fills each line along `axis`. Mostly they differ in how extreme they are, which shows a row that takes
    /// its neighbour's maximum or scale.
    fn fill(
        &self,
        array: &mut Array,
        axis: usize,
        family: Family,
        level: f64,
        domain: &Domain,
        random: &mut Random,
    ) {
        let (format, len) = (array.format, array.shape[axis]);
        let step: usize = array.shape[axis + 1..].iter().product();
        let is_alike = random.below(3) == 0;
        let scale = if format.is_float() || family == Family::Integers || format == Format::Bool {
            1.0
        } else {
            INTEGER_SCALE
        };
        let mut values = vec![0.0; len];
        for number in 0..array.len() / len {
            let level = if number == 0 || is_alike { level } else { unit(random) };
            let line = Line {
                exponents: domain.exponents(),
                precision: format.precision(),
                lowest: domain.lowest,
                tiles: &self.tiles,
                level,
            };
            family.fill(&mut values, &line, random);
            let start = number / step * step * len + number % step;
            for (place, value) in values.iter().enumerate() {
                array.set(start + place * step, domain.fit(value * scale));
            }
        }
    }
}

/// The ends of a narrow range, anything between them, or any of the sizes between them.
fn scalar(domain: &Domain, format: Format, random: &mut Random) -> f64 {
    const WIDE: f64 = 1e6;
    let (low, high) = domain.span;
    match random.below(8) {
        _ if high - low > WIDE => normal(random) * if format.is_float() { 1.0 } else { INTEGER_SCALE },
        0 => high,
        // Nobody scales by exactly 0, which makes NaN of every attention kernel's -inf mask.
        1 if random.below(2) == 0 && low != 0.0 => low,
        2..5 => low + (high - low) * unit(random),
        _ if low > 0.0 => low * libm::pow(high / low, unit(random)),
        _ => crate::format::ldexp(high, -(random.below(6) as i32)),
    }
}

fn mostly(preferred: &[usize], all: &[usize], bytes: &mut Unstructured) -> Result<usize> {
    let choices = if preferred.is_empty() || bytes.ratio(1, 5)? { all } else { preferred };
    bytes.choose(choices).copied()
}
