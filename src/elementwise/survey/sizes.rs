//! The limits on the error in one box.

use itertools::Itertools;

use super::point::{Point, PointError};

/// The worst error in a box is within this factor of the worst that a hundred samples show.
pub const HEADROOM: f64 = 2.5;

/// An error is a spike if it is this many times that of nearly all other points.
const SPIKE: f64 = 8.0;

/// Where both measures spike, as around a pole beside a zero, a search gets this much closer than a sample.
const UNSEEN_SPIKE: f64 = 4096.0;

/// The largest errors in a box. One that has no largest value there is infinite.
#[derive(Clone, Copy)]
pub struct Sizes {
    pub ulp: f64,
    pub absolute: f64,
}

impl Sizes {
    /// `is_complete` says that the points are all the inputs that there are.
    pub fn of(points: &[Point], is_complete: bool) -> Sizes {
        let errors = points.iter().filter_map(|point| point.error).collect_vec();
        let largest = |size: fn(&PointError) -> f64| {
            let top =
                errors.iter().map(size).k_largest_by((errors.len() / 4).max(1), f64::total_cmp).collect_vec();
            let (most, usual) = (*top.first().unwrap_or(&0.0), *top.last().unwrap_or(&0.0));
            (most, most > SPIKE * usual)
        };
        let ((ulp, ulp_spikes), (absolute, absolute_spikes)) =
            (largest(|error| error.ulp), largest(|error| error.absolute));
        let (least, most) =
            errors.iter().map(|error| error.truth.abs()).minmax().into_option().unwrap_or_default();
        let is_steep = most > SPIKE * least;
        // Beside a zero of the function the error in ULP has no bound, and beside a pole the absolute error.
        let may_have_zero = has_sign_change(points) || is_steep && ulp_spikes;
        let sizes = match (may_have_zero, is_steep && absolute_spikes) {
            _ if is_complete => Sizes { ulp, absolute },
            (false, false) => Sizes { ulp, absolute },
            (true, false) => Sizes { ulp: f64::INFINITY, absolute },
            (false, true) => Sizes { ulp, absolute: f64::INFINITY },
            (true, true) => Sizes { ulp: ulp * UNSEEN_SPIKE, absolute: f64::INFINITY },
        };
        // A limit that adds nothing would keep the box from joining its neighbours.
        let in_ulp_alone = Sizes { absolute: f64::INFINITY, ..sizes };
        let adds_nothing =
            errors.iter().all(|error| in_ulp_alone.allowed(error) <= 2.0 * sizes.allowed(error));
        if adds_nothing && sizes.ulp.is_finite() { in_ulp_alone } else { sizes }
    }

    /// The error in ULP that these sizes come to at a point.
    fn allowed(&self, error: &PointError) -> f64 {
        if error.absolute > 0.0 { self.ulp.min(self.absolute / error.absolute * error.ulp) } else { self.ulp }
    }

    /// How many times its own error, or else the contract's bound, they allow a point.
    pub fn slack(&self, error: &PointError) -> f64 {
        self.allowed(error) / error.ulp.max(error.bound)
    }
}

pub fn has_sign_change(points: &[Point]) -> bool {
    let truths = || points.iter().filter_map(|point| point.error).map(|error| error.truth);
    truths().any(|truth| truth < 0.0) && truths().any(|truth| truth > 0.0)
}

/// The next number of two digits.
pub fn round_up(limit: f64) -> f64 {
    if limit == 0.0 || !limit.is_finite() {
        return limit;
    }
    let text = format!("{limit:.1e}").replace('.', "");
    let (digits, power) = text.split_once('e').expect("Rust prints digits, `e` and a power");
    let [digits, power] = [digits, power].map(|part| part.parse::<i32>().expect("both are integers"));
    format!("{}e{}", digits + 1, power - 1).parse().unwrap_or(f64::INFINITY)
}
