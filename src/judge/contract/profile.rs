//! Names for whole sets of terms.

use serde::Deserialize;

use super::{Bounds, Contract, Limit};
use crate::format::{Format, Interval};
use crate::judge::Measure;

/// The largest f16. A network's values stay far below it.
pub const ML_REACH: f64 = 65_504.0;

/// An error that is within any of these does a network no harm.
const ML_ULP: f64 = 2.0;
const ML_ABSOLUTE: f64 = 1e-5;
const ML_RELATIVE: f64 = 1e-4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Profile {
    #[default]
    Strict,
    /// What a neural network needs.
    Ml,
}

impl Profile {
    /// Whether an error is past all of the `ml` profile's bounds.
    pub fn is_gross(measure: &Measure) -> bool {
        measure.class_error.is_some()
            || measure.ulp > ML_ULP && measure.absolute > ML_ABSOLUTE && measure.relative > ML_RELATIVE
    }

    /// The bounds that hold where none is stated.
    pub fn bounds(self, strict: &Bounds) -> Bounds {
        let [or_abs, or_rel] = [ML_ABSOLUTE, ML_RELATIVE].map(|limit| Some(Limit::Constant(limit)));
        match self {
            Profile::Strict => strict.clone(),
            Profile::Ml => Bounds { or_abs, or_rel, ..Bounds::ulp(ML_ULP) },
        }
    }

    /// The whole contract, for arguments of these formats.
    pub fn contract(self, inputs: &[Format], strict: &Bounds) -> Contract {
        let mut contract = Contract { bounds: self.bounds(strict), ..Contract::default() };
        if self == Profile::Ml {
            (contract.flush_inputs, contract.flush_outputs, contract.zero_sign) = (true, true, false);
            for (runs, &format) in contract.domain.intervals.iter_mut().zip(inputs) {
                let [least, most] =
                    [format.min_finite(), format.max_finite()].map(|bits| format.to_f64(bits));
                let [first, last] =
                    [least.max(-ML_REACH), most.min(ML_REACH)].map(|end| format.rank(format.nearest(end)));
                runs.push(Interval { first, last });
            }
        }
        contract
    }
}
