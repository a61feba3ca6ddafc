//! Names for whole sets of terms.

use serde::Deserialize;

use super::{Bounds, Contract, Limit};
use crate::format::{Format, Interval};

/// The largest f16. A network's values stay far below it.
const ML_REACH: f64 = 65_504.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Profile {
    #[default]
    Strict,
    /// What a neural network needs.
    Ml,
}

impl Profile {
    /// The bounds that hold where none is stated.
    pub fn bounds(self, strict: &Bounds) -> Bounds {
        let [or_abs, or_rel] = [1e-5, 1e-4].map(|limit| Some(Limit::Constant(limit)));
        match self {
            Profile::Strict => strict.clone(),
            Profile::Ml => Bounds { or_abs, or_rel, ..Bounds::ulp(2.0) },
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
