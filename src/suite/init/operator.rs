//! Tells which operator over tensors some code computes, and how it takes its arguments, by running it.

use itertools::Itertools;

use crate::device::Backend;
use crate::format::{Format, Random, ldexp};
use crate::judge::contract::terms::LimitTerm;
use crate::kernel::{Declaration, Spec};
use crate::tensor::array::Array;
use crate::tensor::case::Case;
use crate::tensor::catalog::OPERATORS;
use crate::tensor::formula::{Dimension, Formula, Tensor};
use crate::tensor::{Kernel, Subject};

/// Sizes that all differ, so that no two dimensions can be taken for each other.
const SIZES: [usize; 8] = [3, 24, 10, 6, 14, 4, 8, 2];

/// What a parameter's type says of it.
#[derive(Clone, Copy, PartialEq)]
pub enum Slot {
    Pointer,
    Integer(Format),
    Float(Format),
}

/// How an operator's code is called.
pub enum Call<'a> {
    /// With this many arrays and numbers.
    Python(usize),
    Entry(&'a [Slot]),
    Launcher(&'a [Slot]),
}

/// `base` with the first operator, arguments and grid under which its results are about right.
pub fn identify(base: &Declaration, call: &Call) -> Option<Declaration> {
    for operator in OPERATORS {
        let formula = Formula::parse(operator.name).ok()?;
        let lists = match call {
            Call::Python(count) => Vec::from_iter((*count == formula.inputs.len()).then_some(None)),
            Call::Entry(slots) | Call::Launcher(slots) => {
                lists(&formula, slots).into_iter().map(Some).collect()
            }
        };
        let grids =
            if matches!(call, Call::Entry(_)) { geometries(&formula) } else { vec![toml::Table::new()] };
        for (args, geometry) in itertools::iproduct!(lists, grids) {
            let mut candidate = base.clone();
            let stated: Spec = geometry.try_into().ok()?;
            (candidate.spec.grid, candidate.spec.block) = (stated.grid, stated.block);
            (candidate.spec.function, candidate.spec.args) = (Some(operator.name.into()), args);
            if is_about_right(&candidate).unwrap_or(false) {
                return Some(candidate);
            }
        }
    }
    None
}

/// The lists of arguments that fit the slots: tensors in their order with the results last or first, and sizes in
/// any order.
fn lists(formula: &Formula, slots: &[Slot]) -> Vec<String> {
    let (scalars, inputs): (Vec<_>, Vec<_>) =
        formula.inputs.iter().partition(|tensor| tensor.dims.is_empty());
    let outputs = formula.outputs.iter().collect_vec();
    let count = |is_kind: fn(&Slot) -> bool| slots.iter().filter(|slot| is_kind(slot)).count();
    if count(|slot| *slot == Slot::Pointer) != inputs.len() + outputs.len()
        || count(|slot| matches!(slot, Slot::Float(_))) != scalars.len()
    {
        return Vec::new();
    }
    let orders = [[&inputs[..], &outputs].concat(), [&outputs[..], &inputs].concat()];
    let sizes = formula.dims.iter().permutations(count(|slot| matches!(slot, Slot::Integer(_))));
    let list = |(dims, tensors): (Vec<&Dimension>, Vec<&Tensor>)| {
        let (mut dims, mut tensors, mut scalars) = (dims.into_iter(), tensors.into_iter(), scalars.iter());
        let item = |slot: &Slot| match slot {
            Slot::Pointer => tensors.next().map(|tensor| tensor.name.clone()),
            Slot::Integer(format) => dims.next().map(|dim| format!("{format}:{}", dim.name)),
            Slot::Float(format) => scalars.next().map(|scalar| format!("{format}:{}", scalar.name)),
        };
        slots.iter().filter_map(item).join(",")
    };
    sizes.cartesian_product(orders).map(list).collect()
}

/// The usual ways to spread an operator: a block for each row, or tiles of 16 by 16.
fn geometries(formula: &Formula) -> Vec<toml::Table> {
    let table = |(grid, block): (&str, &str)| toml::toml! { grid = grid block = block };
    let ways: &[(&str, &str)] = match formula.dim_named("rows") {
        Some(_) => &[("rows", "256"), ("rows", "32")],
        None => &[
            ("ceil(n/16),ceil(m/16)", "16,16"),
            ("ceil(n/16),ceil(m/16)", "32"),
            ("ceil(m/16),ceil(n/16)", "16,16"),
        ],
    };
    ways.iter().copied().map(table).collect()
}

fn is_about_right(candidate: &Declaration) -> anyhow::Result<bool> {
    let mut loose = candidate.clone();
    // A hundredth of the result in f32, and a few floats in 16 bits.
    let precision = candidate.formats()?.0.precision() as i32;
    loose.spec.max_ulp = Some(LimitTerm::Number(ldexp(1.0, precision - 7).max(8.0)));
    let subject = Subject::new(Kernel::load(&loose)?, &Backend::Cpu)?;
    let kernel = &subject.kernel;
    let (plain, sizes) = (kernel.harmless(), kernel.shapes.nearest(&SIZES[..kernel.formula.dims.len()]));
    let mut random = Random::new(0, "init");
    let varied = |(tensor, plain): (&Tensor, &Array)| {
        let keeps_value = tensor.dims.is_empty() || !plain.format.is_float();
        let value =
            |_| if keeps_value { plain.to_f64(0) } else { ldexp((random.word() >> 11) as f64, -52) - 0.75 };
        Array::from_fn(plain.format, tensor.shape(&sizes), value)
    };
    let inputs = kernel.formula.inputs.iter().zip(&plain.inputs).map(varied).collect();
    let trial = subject.trial(&Case { inputs, sizes, ..plain })?;
    Ok(trial.flaws.is_empty() && trial.assessment.is_some_and(|assessment| assessment.judged > 0))
}
