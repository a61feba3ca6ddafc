//! How much a finding matters to someone who runs the kernel in a model.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::judge::Kind;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Impact {
    /// Last digits, flushing, the sign of zero.
    Low,
    /// Gross, but only at extreme or non-finite inputs. Stored results that name no impact have this one.
    #[default]
    Medium,
    /// A launch's fault, or a result that breaks the `ml` profile.
    High,
}

impl Impact {
    /// For a wrong value: whether it breaks the `ml` profile's bounds, and whether it is in its domain.
    pub fn of_value(is_gross: bool, is_ordinary: bool) -> Impact {
        match (is_gross, is_ordinary) {
            (false, _) => Impact::Low,
            (true, false) => Impact::Medium,
            (true, true) => Impact::High,
        }
    }

    /// For a finding that has no value to weigh.
    pub fn of_kind(kind: Kind) -> Impact {
        match kind {
            _ if kind.is_of_a_launch() => Impact::High,
            _ if kind.is_of_the_contract() => Impact::Low,
            _ => Impact::Medium,
        }
    }
}

impl fmt::Display for Impact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
