//! Tells which function a kernel computes by running it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use itertools::Itertools;

use crate::elementwise::subject::Subject;
use crate::format::{Case, Format, Random, ldexp};
use crate::kernel::Args;
use crate::oracle::{Argument, Reference, catalog};

/// Enough to tell the two GELUs apart through the rounding of 16-bit results.
const PROBES: usize = 768;

/// A faulty kernel is still its function, so this share of the probes may be far off.
const STRAY_SHARE: f64 = 0.03;

/// A result is close within this many of the format's epsilons, or within this share, of its size plus a floor
/// that forgives cancellation.
const EPSILONS: f64 = 8.0;
const CLOSE: f64 = 2e-3;
const FLOOR: f64 = 0.25;

/// One function fits better than another if it does so by this many standard errors.
const CLEARLY: f64 = 4.0;

/// Functions of `v` that gate a second input, or whose gradient a kernel gives.
const ACTIVATIONS: [&str; 8] = [
    "silu(v)",
    "gelu(v)",
    "gelu_tanh(v)",
    "v*sigmoid(1.702*v)",
    "max(v,0)",
    "max(v,0)^2",
    "sigmoid(v)",
    "tanh(v)",
];

/// What libraries have beside the catalog, by the number of arguments.
const EXPRESSIONS: [&[&str]; 3] = [
    &[
        "x",
        "-x",
        "abs(x)",
        "sign(x)",
        "where(x>0,1,0)",
        "max(x,0)",
        "max(x,0)^2",
        "x*x",
        "x*sigmoid(1.702*x)",
        "elu(x,1)",
        "clamp(x,0,6)",
        "clamp(x,-1,1)",
        "max(x,0.01*x)",
        "max(x,0.1*x)",
        "max(x,0.2*x)",
        "30*tanh(x/30)",
        "50*tanh(x/50)",
    ],
    &["x+y", "x-y", "x*y", "max(x,y)", "min(x,y)", "where(x>0,x,x*y)", "y*tanh(x/y)"],
    &["x*y+z", "clamp(x,y,z)", "where(x>z,x,0)*y"],
];

/// The function that fits best, and another that the results cannot tell from it.
pub struct Fit {
    pub function: String,
    pub rival: Option<String>,
}

/// Each candidate's exact values at the probes.
type Table = Vec<(String, Vec<f64>)>;

/// Entries of one file share their formats, and so their tables.
#[derive(Default)]
pub struct Measurer(Mutex<HashMap<Vec<Format>, Arc<Table>>>);

fn candidates(arity: usize) -> Vec<String> {
    let fits = |arguments: &[Argument]| arguments.len() == arity && !arguments.contains(&Argument::Degree);
    let named =
        catalog().iter().filter(|function| fits(function.arguments)).map(|function| function.name.to_owned());
    let of_two = |form: &str| {
        let [x, y] = ["x", "y"].map(|name| form.replace('v', name));
        [format!("{x}*y"), format!("x*{y}"), format!("x*diff({y},y)"), format!("y*diff({x},x)")]
    };
    let gated = ACTIVATIONS.into_iter().filter(|_| arity == 2).flat_map(of_two);
    named.chain(EXPRESSIONS[arity - 1].iter().map(|&text| text.to_owned())).chain(gated).collect()
}

/// Ordinary numbers of both signs, with some ties for the rounding functions. Later arguments change seldom, since
/// they may go by value.
fn probes(formats: &[Format]) -> Vec<Case> {
    let mut random = Random::new(0, "init");
    let mut value = |number: usize| {
        let unit = 2.0 * ldexp((random.word() >> 11) as f64, -53) - 1.0;
        match number % 8 {
            0 => (8.0 * unit).floor() + 0.5,
            1 => unit,
            2 => 30.0 * unit,
            _ => 4.5 * unit,
        }
    };
    let later = [0.75, 1.3, -2.1, 3.4];
    let case = |number: usize| {
        let values = [value(number), later[number % 3 + number % 2], later[number % 2] * 2.0];
        std::array::from_fn(|index| formats.get(index).map_or(0, |format| format.nearest(values[index])))
    };
    (0..PROBES).map(case).collect()
}

impl Measurer {
    /// Nothing if no candidate is close. Of candidates that fit alike, the `named` ones are taken first.
    pub fn fit(&self, subject: &Subject, named: &[String]) -> Option<Fit> {
        let kernel = &subject.kernel;
        let outputs = subject.outputs(&probes(&kernel.inputs)).ok()?;
        let results: Vec<f64> =
            outputs.into_iter().map(|got| got.map(|bits| kernel.output.to_f64(bits))).try_collect().ok()?;
        let precision =
            kernel.inputs.iter().chain([&kernel.output]).map(|format| format.precision()).min()?;
        let close = CLOSE.max(ldexp(EPSILONS, -(precision as i32))).min(FLOOR);
        let distance = |(&got, &truth): (&f64, &f64)| match kernel
            .output
            .same(kernel.output.nearest(truth), kernel.output.nearest(got))
        {
            true if !got.is_finite() => 0.0,
            // `min` passes over a NaN, so a result of the wrong class counts as far off.
            _ => ((got - truth).abs() / (truth.abs() + FLOOR) / close).min(1.0),
        };
        let table = self.table(&kernel.inputs);
        let distances = table
            .iter()
            .map(|(function, truths)| (function, results.iter().zip(truths).map(distance).collect_vec()));
        let is_close = |(_, own): &(_, Vec<f64>)| {
            own.iter().filter(|&&far| far == 1.0).count() as f64 <= STRAY_SHARE * PROBES as f64
        };
        let fitting = distances.filter(is_close).collect_vec();
        let misfit = |own: &[f64]| own.iter().map(|far| far * far).sum::<f64>();
        let (_, best) = fitting.iter().min_by(|a, b| misfit(&a.1).total_cmp(&misfit(&b.1)))?;
        let as_good = fitting.iter().filter(|(_, own)| !is_clearly_worse(own, best));
        let as_good = as_good
            .sorted_by(|a, b| {
                named.contains(b.0).cmp(&named.contains(a.0)).then(misfit(&a.1).total_cmp(&misfit(&b.1)))
            })
            .collect_vec();
        let rival =
            as_good.iter().find(|(_, own)| *own != as_good[0].1).map(|(function, _)| (*function).clone());
        Some(Fit { function: as_good[0].0.clone(), rival })
    }

    fn table(&self, formats: &[Format]) -> Arc<Table> {
        let mut tables = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let build = || {
            let cases = probes(formats);
            let row = |function: String| {
                let reference = Reference::parse(&function).expect("the candidates are valid");
                let truth = |case| {
                    reference
                        .truth(&Args::new(formats, case), Format::F64)
                        .map_or(f64::NAN, |truth| f64::from_bits(truth.want))
                };
                (function, cases.iter().map(truth).collect())
            };
            Arc::new(candidates(formats.len()).into_iter().map(row).collect())
        };
        tables.entry(formats.to_vec()).or_insert_with(build).clone()
    }
}

/// A paired test on the squared distances.
fn is_clearly_worse(own: &[f64], best: &[f64]) -> bool {
    let differences = own.iter().zip(best).map(|(own, best)| own * own - best * best);
    let (sum, squares) = differences.fold((0.0, 0.0), |(sum, squares), one| (sum + one, squares + one * one));
    sum > CLEARLY * f64::sqrt(squares)
}
