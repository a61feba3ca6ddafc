//! What a kernel promises.

use super::bounds::{Bounds, DEFAULT_MAX_ULP, share};
use super::caps::Caps;
use super::launch_limit::LaunchLimit;
use super::scope::Scope;
use crate::format::{Case, Value};
use crate::judge::Kind;

/// What a kernel promises. The default is 4 ULP over the whole format, with nothing forgiven.
#[derive(Clone)]
pub struct Contract {
    pub bounds: Bounds,
    /// The first region that holds an input replaces `bounds`.
    pub regions: Vec<Region>,
    /// Inputs outside it are measured, but nothing is promised of them.
    pub domain: Scope,
    pub flush_inputs: bool,
    pub flush_outputs: bool,
    /// Whether the sign of a zero counts.
    pub zero_sign: bool,
    /// The most elements that a launch may have.
    pub max_length: Option<u64>,
    pub known: Vec<Known>,
    pub require_ptx: Vec<String>,
    pub forbid_ptx: Vec<String>,
}

#[derive(Clone)]
pub struct Region {
    pub scope: Scope,
    pub bounds: Bounds,
}

/// A fault that is admitted, and that fails the kernel once it stops occurring.
#[derive(Clone)]
pub struct Known {
    pub kind: Kind,
    pub scope: Scope,
    /// The deviation covers no error above this.
    pub max_ulp: Option<f64>,
    /// If there are any, it covers only what one of them does.
    pub caps: Caps,
    /// If there is one, the deviation is of some launches, and excuses no input.
    pub launches: Option<LaunchLimit>,
    /// Whether its manifest says that limits were recorded for it.
    pub expects_limits: bool,
    /// An input that shows it, for a deviation that a search might miss.
    pub example: Option<Case>,
    pub reason: String,
}

impl Known {
    /// Whether `args` is in the deviation's scope, and in the box of a cap.
    pub fn holds(&self, args: &[Value]) -> bool {
        self.strain(args, 0.0, 0.0).is_some()
    }

    /// The share that an error at `args` uses of what the deviation covers, if it [holds](Self::holds) them.
    pub fn strain(&self, args: &[Value], ulp: f64, absolute: f64) -> Option<f64> {
        let of_cap = (self.launches.is_none() && self.scope.contains(args))
            .then(|| self.caps.strain(args, ulp, absolute))??;
        Some(self.max_ulp.map_or(of_cap, |most| of_cap.max(share(ulp, most))))
    }
}

impl Default for Contract {
    fn default() -> Self {
        Contract {
            bounds: Bounds::ulp(DEFAULT_MAX_ULP),
            regions: Vec::new(),
            domain: Scope::default(),
            flush_inputs: false,
            flush_outputs: false,
            zero_sign: true,
            max_length: None,
            known: Vec::new(),
            require_ptx: Vec::new(),
            forbid_ptx: Vec::new(),
        }
    }
}

impl Contract {
    pub fn bounds_at(&self, args: &[Value]) -> &Bounds {
        self.regions
            .iter()
            .find(|region| region.scope.contains(args))
            .map_or(&self.bounds, |region| &region.bounds)
    }

    /// The bounds of each region, and last those that hold elsewhere.
    pub fn all_bounds(&self) -> impl Iterator<Item = &Bounds> {
        self.regions.iter().map(|region| &region.bounds).chain([&self.bounds])
    }

    /// Every set of inputs that the contract names.
    pub fn scopes(&self) -> impl Iterator<Item = &Scope> {
        let regions = self.regions.iter().map(|region| &region.scope);
        [&self.domain].into_iter().chain(regions).chain(self.known.iter().map(|known| &known.scope))
    }

    /// Whether a launch that holds `args` may fault or hang without breaking the contract.
    pub fn excuses_launch(&self, args: &[Value]) -> bool {
        let excuses = |known: &Known| known.kind.stops_a_launch() && known.holds(args);
        !self.domain.contains(args) || self.known.iter().any(excuses)
    }
}
