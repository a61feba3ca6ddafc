//! Hill climbing, as `check` and a sweep's search both do it: where the worst results lie, and a step from there.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::generate::Axis;
use crate::format::{Case, Format, MAX_ARITY, Random};
use crate::oracle::Argument;

/// A district is an eighth of a binade: about as much as one polynomial or one table entry serves.
const DISTRICT_BITS: u32 = 3;

/// The floats in a district, as a power of two.
pub fn district_bits(format: Format) -> u32 {
    format.precision().saturating_sub(1 + DISTRICT_BITS)
}

/// How bad a result is. The second number decides where the first is level.
pub type Height = [f64; 2];

/// The worst input of each district. Districts keep one peak from crowding out all others.
pub struct Peaks<'a> {
    /// The formats of the arguments that make up a district.
    formats: &'a [Format],
    districts: BTreeMap<Case, (Height, Case)>,
}

impl<'a> Peaks<'a> {
    pub fn new(formats: &'a [Format]) -> Self {
        Peaks { formats, districts: BTreeMap::new() }
    }

    pub fn offer(&mut self, case: &Case, height: Height) {
        let mut district = [0; MAX_ARITY];
        for ((part, bits), &format) in district.iter_mut().zip(case).zip(self.formats) {
            *part = bits >> district_bits(format);
        }
        let held = self.districts.entry(district).or_insert((height, *case));
        if height > held.0 {
            *held = (height, *case);
        }
    }

    /// The `most` highest, highest first. The others are forgotten.
    pub fn keep_highest(&mut self, most: usize) -> Vec<Case> {
        let order = |a: &Height, b: &Height| a[0].total_cmp(&b[0]).then(a[1].total_cmp(&b[1]));
        let districts = std::mem::take(&mut self.districts).into_iter();
        let kept = districts.k_largest_by(most, |(_, (a, _)), (_, (b, _))| order(a, b)).collect_vec();
        self.districts.extend(kept.iter().copied());
        kept.into_iter().map(|(_, (_, case))| case).collect()
    }
}

/// A number from 0 to 1.
pub fn uniform(random: &mut Random) -> f64 {
    (random.word() >> 11) as f64 / (1u64 << 53) as f64
}

/// A value from 2^`nearest` floats to a few binades away from `bits`, with each order of magnitude as likely.
pub fn step_away(axis: &Axis, bits: u64, nearest: u32, random: &mut Random) -> u64 {
    let (format, sign) = (axis.format, if random.below(2) == 0 { 1 } else { -1 });
    if axis.argument == Argument::Degree {
        // From one degree to half of this one, since the error of a recurrence grows with its length.
        let degree = format.to_f64(bits);
        return format.nearest(degree + sign as f64 * (degree / 2.0).max(2.0).powf(uniform(random)).round());
    }
    let (nearest, farthest) =
        (f64::from(nearest), f64::from(format.precision().min(f64::MANTISSA_DIGITS) + 1));
    let distance = (nearest + (farthest - nearest) * uniform(random)).exp2() as i64;
    // A double has too few bits to make the low ones of a long step random.
    format.step(bits, sign * (distance ^ (random.word() as i64 & (distance >> 8))))
}
