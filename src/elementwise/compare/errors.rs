//! One kernel's maximum and mean errors.

use super::comparison::Row;
use crate::elementwise::subject::{Gap, Subject, Trial};
use crate::elementwise::summary::Summary;
use crate::format::{Case, ldexp};

#[derive(Clone, Copy, Default)]
struct Sizes {
    max: f64,
    sum: f64,
    /// The sum over 2^[`HEADROOM`], for when `sum` overflows.
    scaled_sum: f64,
}

/// No comparison has 2^64 inputs.
const HEADROOM: i32 = 64;

impl Sizes {
    fn add(&mut self, size: f64) {
        self.merge(Sizes { max: size, sum: size, scaled_sum: ldexp(size, -HEADROOM) });
    }

    fn merge(&mut self, other: Sizes) {
        self.max = self.max.max(other.max);
        self.sum += other.sum;
        self.scaled_sum += other.scaled_sum;
    }

    fn mean(&self, count: u64) -> f64 {
        let count = count.max(1) as f64;
        let mean =
            if self.sum.is_finite() { self.sum / count } else { ldexp(self.scaled_sum / count, HEADROOM) };
        mean.min(self.max)
    }
}

/// A summary, with the errors in the units that only a comparison reports.
#[derive(Clone, Default)]
pub struct Errors {
    summary: Summary,
    absolute: Sizes,
    relative: Sizes,
    fault: Option<(Case, String)>,
}

impl Errors {
    pub fn add(&mut self, subject: &Subject, case: &Case, trial: &Trial) {
        let kernel = &subject.kernel;
        self.summary.count(kernel.inputs[0], trial);
        match trial {
            Ok(sample) if sample.measure.class_error.is_none() => {
                // Without a floor, every correctly rounded underflow would have a relative error of 1.
                let against_least_normal = ldexp(sample.measure.absolute, -kernel.output.min_exponent());
                self.absolute.add(sample.measure.absolute);
                self.relative.add(sample.measure.relative.min(against_least_normal));
            }
            Err(Gap::Misbehaved(how)) if self.fault.is_none() => {
                self.fault = Some((*case, format!("{}: {}", how.kind, how.message)));
            }
            _ => {}
        }
    }

    pub fn merge(&mut self, other: Errors) {
        self.summary.merge(other.summary);
        self.absolute.merge(other.absolute);
        self.relative.merge(other.relative);
        self.fault = self.fault.take().or(other.fault);
    }

    pub fn row(&self, subject: &Subject) -> Row {
        let (kernel, summary) = (&subject.kernel, &self.summary);
        let fault = |(case, what): &(Case, String)| format!("{what}, at {}", kernel.words_of(case).join(" "));
        Row {
            name: kernel.name.clone(),
            device: subject.device.name(),
            max_abs: Some(self.absolute.max),
            mean_abs: Some(self.absolute.mean(summary.measured())),
            max_rel: Some(self.relative.max),
            mean_rel: Some(self.relative.mean(summary.measured())),
            max_ulp: summary.max_ulp(),
            mean_ulp: summary.mean_ulp(),
            worst: summary.worst().map(|worst| worst.example(kernel)),
            class_errors: summary.class_error_count(),
            unjudged: summary.unjudged,
            fault: self.fault.as_ref().map(fault),
        }
    }
}
