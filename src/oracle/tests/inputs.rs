//! Seeded, edge-heavy inputs for a reference, shared by the tests and the benchmark.

use crate::format::{Format, Value, ldexp};
use crate::oracle::{Argument, MAX_DEGREE, Reference};
use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{RngCore, SeedableRng};

pub const FORMATS: [Format; 4] = [Format::F16, Format::Bf16, Format::F32, Format::F64];

pub fn cases(reference: &Reference, format: Format, count: usize) -> Vec<Vec<Value>> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(format as u64);
    let landmarks: Vec<Vec<f64>> = (0..reference.arity()).map(|index| reference.landmarks(index)).collect();
    let mut argument = |index: usize| match reference.argument(index) {
        Argument::Degree => Value::nearest(Format::F32, degree(&mut random) as f64),
        _ => Value { format, bits: real(&mut random, format, &landmarks[index]) },
    };
    (0..count).map(|_| (0..reference.arity()).map(&mut argument).collect()).collect()
}

/// Each order of magnitude is as likely as the next.
fn degree(random: &mut impl RngCore) -> u64 {
    let most = u64::from(MAX_DEGREE) >> (random.next_u64() % 10);
    [most, random.next_u64() % most, random.next_u64() % most][random.next_u64() as usize % 3]
}

fn real(random: &mut impl RngCore, format: Format, landmarks: &[f64]) -> u64 {
    let mut below = |bound: u64| random.next_u64() % bound;
    let (sign, unit) = (if below(3) == 0 { -1.0 } else { 1.0 }, ldexp(below(1 << 53) as f64, -53));
    match below(8) {
        0 | 1 => below(u64::MAX) & format.mask(),
        2 if !landmarks.is_empty() => {
            let landmark = format.nearest(landmarks[below(landmarks.len() as u64) as usize]);
            let reach = 1 << below(format.precision().into());
            format.step(landmark, sign as i64 * below(reach) as i64)
        }
        3 => format.nearest(sign * below(64) as f64 / [1.0, 2.0, 4.0][below(3) as usize]),
        4 => {
            let binades = format.min_exponent().unsigned_abs() + format.precision();
            format.nearest(sign * ldexp(1.0, below(2 * u64::from(binades)) as i32 - binades as i32))
        }
        5 => format.nearest(sign * unit),
        _ => format.nearest(sign * ldexp(1.0 + unit, below(14) as i32 - 6)),
    }
}
