//! Judges single elements by MPFR, with more precision for those that need it.

use rug::Float;

use super::assessment::{Element, Standing};
use super::estimate::Estimate;
use super::exact::{EFFORTS, Enclosed, Exact};
use super::plan::Plan;
use super::settings::Case;
use super::sifted::Place;
use super::target::{Aim, Target};
use crate::format::{Format, ldexp};
use crate::tensor::array::Array;

/// MPFR's enclosure must be this much narrower than the error's unit.
const SHARPNESS: f64 = 1.0 / (1 << 30) as f64;

pub struct Settler<'a> {
    targets: &'a [Target],
    /// None where only the truth is wanted.
    outputs: &'a [Array],
    attempts: [Exact<'a>; EFFORTS.len()],
}

impl<'a> Settler<'a> {
    pub fn new(plan: &'a Plan, targets: &'a [Target], case: Case<'a>, outputs: &'a [Array]) -> Self {
        Settler { targets, outputs, attempts: EFFORTS.map(|effort| Exact::new(plan, case, outputs, effort)) }
    }

    /// Where it `rounds`, it goes on until the element's `want` is certain too.
    pub fn settle(&mut self, (output, index): Place, rounds: bool) -> Element {
        let (target, got) = (&self.targets[output], self.outputs.get(output).map_or(0, |got| got.get(index)));
        let mut best = None;
        for attempt in &mut self.attempts {
            let (element, is_rounded) = decide(target, index, &attempt.element(output, index), got);
            best = Some(element);
            if element.standing != Standing::Undecided && (is_rounded || !rounds) {
                break;
            }
        }
        best.expect("there is an attempt")
    }
}

/// Judges `got` by an enclosure of its truth. Also tells whether all of that rounds alike.
fn decide(target: &Target, index: usize, enclosed: &Enclosed, got: u64) -> (Element, bool) {
    let Enclosed { real, estimate: Estimate { value, slack, .. }, is_certain } = enclosed;
    let mut aim = Aim { value: *value, rest: 0.0, slack: *slack, is_certain: *is_certain };
    if real.is_unknown() && !slack.is_nan() {
        return (Element { standing: Standing::Undecided, ..target.judge(index, aim, got) }, false);
    }
    if !value.is_finite() || slack.is_nan() {
        return (target.judge(index, aim, got), true);
    }
    let (low, high) = real.ends();
    let ends =
        if real.is_exact() { [low.clone(), high.clone()] } else { [low.nudged(true), high.nudged(false)] };
    let [low, high] = ends.each_ref().map(|end| end.view());
    // The end nearer to the result, so that the enclosure's width does not count as error.
    let result = target.format.to_f64(got);
    let point: &Float = if result > *high { &high } else { &low };
    aim.value = point.to_f64();
    aim.rest = Float::with_val(53, point - aim.value).to_f64();
    let rounded = |end: &Float| match end.to_f64() {
        near if target.format.nearest(near) != target.want(near) || target.format == Format::Bool => {
            target.want(near)
        }
        _ => target.format.round(end),
    };
    let wants = [rounded(&low), rounded(&high)];
    let is_rounded = wants[0] == wants[1] || wants.iter().all(|&want| target.format.is_zero(want));
    let element = Element { want: wants[1], ..target.judge(index, aim, got) };
    let is_sharp =
        real.is_exact() || ldexp(1.0, real.width_exponent()) <= target.unit(aim.value, *slack) * SHARPNESS;
    (if is_sharp { element } else { Element { standing: Standing::Undecided, ..element } }, is_rounded)
}
