//! The polynomial with floating-point coefficients that has nearly the least maximum error.
//!
//! Lawson's iteration (Rice and Usow, Math. Comp. 22, 1968) reweights a least-squares fit until it
//! is the minimax one. Coefficients are then rounded from the lowest up, and after each the rest are
//! fitted again, so that they make up for its rounding.

use rug::Float;

use crate::PRECISION;

const LAWSON_ROUNDS: usize = 20;

pub struct Sample {
    pub argument: Float,
    pub value: Float,
    /// What the error at this sample is divided by.
    pub scale: Float,
}

pub struct Coefficient {
    pub hi: f64,
    /// The second term of a two-term coefficient.
    pub lo: Option<f64>,
}

pub struct Fit {
    pub coefficients: Vec<Coefficient>,
    /// The largest scaled error at a sample, in units of 2^-bits.
    pub error: f64,
}

/// The first `split` coefficients get two terms; each term has `bits` bits.
pub fn fit(samples: &[Sample], degree: usize, split: usize, bits: u32) -> Fit {
    let mut weights = vec![Float::with_val(PRECISION, 1); samples.len()];
    let mut equations = NormalEquations::new(samples, &weights, degree);
    for _ in 0..LAWSON_ROUNDS {
        let polynomial = equations.solve(|_, exact| exact);
        for (weight, sample) in weights.iter_mut().zip(samples) {
            // The floor keeps a sample that is met exactly from dropping out for good.
            *weight *= sample.error(&polynomial).max(&(Float::with_val(PRECISION, 1) >> (2 * bits)));
        }
        equations = NormalEquations::new(samples, &weights, degree);
    }

    let mut coefficients = Vec::new();
    let polynomial = equations.solve(|power, exact| {
        let hi = Float::with_val(bits, &exact).to_f64();
        let lo = (power < split).then(|| Float::with_val(bits, &exact - hi).to_f64());
        coefficients.push(Coefficient { hi, lo });
        Float::with_val(PRECISION, hi) + lo.unwrap_or(0.0)
    });
    let error = samples.iter().map(|sample| (sample.error(&polynomial) << bits).to_f64()).fold(0.0, f64::max);
    Fit { coefficients, error }
}

impl Sample {
    fn error(&self, polynomial: &[Float]) -> Float {
        let fitted = polynomial.iter().rev().fold(Float::new(PRECISION), |sum, c| sum * &self.argument + c);
        ((fitted - &self.value) / &self.scale).abs()
    }
}

/// The equations of a weighted least-squares fit, eliminated from the highest power down: row k
/// gives the best coefficient k for any choice of the lower ones.
struct NormalEquations {
    rows: Vec<Vec<Float>>,
    right_side: Vec<Float>,
}

impl NormalEquations {
    fn new(samples: &[Sample], weights: &[Float], degree: usize) -> Self {
        let mut moments = vec![Float::new(PRECISION); 2 * degree + 1];
        let mut right_side = vec![Float::new(PRECISION); degree + 1];
        for (sample, weight) in samples.iter().zip(weights) {
            let mut term = weight.clone() / &sample.scale / &sample.scale;
            for (power, moment) in moments.iter_mut().enumerate() {
                *moment += &term;
                if let Some(sum) = right_side.get_mut(power) {
                    *sum += &term * &sample.value;
                }
                term *= &sample.argument;
            }
        }

        let mut rows: Vec<_> = moments.windows(degree + 1).map(<[Float]>::to_vec).collect();
        for pivot in (1..=degree).rev() {
            let (pivot_row, pivot_right) = (rows[pivot].clone(), right_side[pivot].clone());
            for (row, right) in rows.iter_mut().zip(&mut right_side).take(pivot) {
                let factor = row[pivot].clone() / &pivot_row[pivot];
                for (entry, pivot_entry) in row.iter_mut().zip(&pivot_row).take(pivot) {
                    *entry -= &factor * pivot_entry;
                }
                *right -= &factor * &pivot_right;
            }
        }
        NormalEquations { rows, right_side }
    }

    /// `settle` turns the best value of each coefficient into the one that is used.
    fn solve(&self, mut settle: impl FnMut(usize, Float) -> Float) -> Vec<Float> {
        let mut polynomial: Vec<Float> = Vec::new();
        for (power, (row, right)) in self.rows.iter().zip(&self.right_side).enumerate() {
            let rest = row.iter().zip(&polynomial).fold(right.clone(), |rest, (entry, c)| rest - entry * c);
            polynomial.push(settle(power, rest / &row[power]));
        }
        polynomial
    }
}
