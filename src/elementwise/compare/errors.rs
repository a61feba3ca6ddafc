//! One kernel's maximum and mean errors.

use super::Row;
use crate::elementwise::subject::{Gap, Sample, Subject, Trial};
use crate::elementwise::summary::{SUM_CAP_ULP, by_error};
use crate::format::{Case, Format, ldexp};

#[derive(Clone, Copy, Default)]
struct Sizes {
    max: f64,
    sum: f64,
    /// The sum over 2^[`HEADROOM`], for when `sum` overflows.
    scaled_sum: f64,
}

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

#[derive(Clone, Default)]
pub struct Errors {
    measured: u64,
    absolute: Sizes,
    relative: Sizes,
    ulp: Sizes,
    worst: Option<Sample>,
    class_errors: u64,
    unjudged: u64,
    fault: Option<(Case, String)>,
}

impl Errors {
    pub fn add(&mut self, output: Format, case: &Case, trial: &Trial) {
        match trial {
            Ok(sample) if sample.measure.class_error.is_some() => self.class_errors += 1,
            Ok(sample) => self.measure(output, sample),
            Err(gap) => {
                self.unjudged += 1;
                if let (None, Gap::Misbehaved(how)) = (&self.fault, gap) {
                    self.fault = Some((*case, format!("{}: {}", how.kind, how.message)));
                }
            }
        }
    }

    fn measure(&mut self, output: Format, sample: &Sample) {
        let measure = sample.measure;
        // Without a floor, every correctly rounded underflow would have a relative error of 1.
        let against_least_normal = ldexp(measure.absolute, -output.min_exponent());
        self.measured += 1;
        self.absolute.add(measure.absolute);
        self.relative.add(measure.relative.min(against_least_normal));
        self.ulp.add(measure.ulp.min(SUM_CAP_ULP));
        if self.worst.as_ref().is_none_or(|worst| by_error(sample, worst).is_gt()) {
            self.worst = Some(*sample);
        }
    }

    pub fn merge(&mut self, other: Errors) {
        self.measured += other.measured;
        self.absolute.merge(other.absolute);
        self.relative.merge(other.relative);
        self.ulp.merge(other.ulp);
        self.worst = self.worst.into_iter().chain(other.worst).max_by(by_error);
        self.class_errors += other.class_errors;
        self.unjudged += other.unjudged;
        self.fault = self.fault.take().or(other.fault);
    }

    pub fn row(&self, subject: &Subject) -> Row {
        let kernel = &subject.kernel;
        let fault = |(case, what): &(Case, String)| format!("{what}, at {}", kernel.words_of(case).join(" "));
        Row {
            name: kernel.name.clone(),
            device: subject.device.name(),
            max_abs: Some(self.absolute.max),
            mean_abs: Some(self.absolute.mean(self.measured)),
            max_rel: Some(self.relative.max),
            mean_rel: Some(self.relative.mean(self.measured)),
            max_ulp: self.worst.map_or(0.0, |worst| worst.measure.ulp),
            mean_ulp: self.ulp.mean(self.measured),
            worst: self.worst.map(|worst| worst.example(kernel)),
            class_errors: self.class_errors,
            unjudged: self.unjudged,
            fault: self.fault.as_ref().map(fault),
        }
    }
}
