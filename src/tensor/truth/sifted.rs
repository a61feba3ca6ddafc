//! What the screen settles, and what it leaves to MPFR.

use super::assessment::{Assessment, Element, Standing};
use super::estimate::Estimate;
use super::target::Target;

/// An output and an element of it.
pub type Place = (usize, usize);

/// What the screen makes of a part of a case.
#[derive(Default)]
pub struct Sifted {
    pub assessment: Assessment,
    /// The elements that are left to MPFR.
    pub open: Vec<Place>,
    /// Every element that is settled, where they are asked for.
    pub standings: Vec<(Place, Standing, f32)>,
}

impl Sifted {
    /// Takes in an element that the sieve did not pass.
    pub fn look(&mut self, target: &Target, index: usize, truth: Estimate, got: u64) -> Option<Element> {
        let (element, is_sure) = target.screened(index, truth, got);
        // Once a promise is broken for certain, another close call changes a count and no verdict.
        let is_moot = |kind| {
            self.assessment
                .broken
                .get(&kind)
                .is_some_and(|sure| sure.worst.measure.ulp >= element.measure.ulp)
        };
        if !is_sure && !matches!(element.standing, Standing::Broken(kind) if is_moot(kind)) {
            self.open.push((target.output, index));
            return None;
        }
        self.assessment.add(&element);
        Some(element)
    }
}
