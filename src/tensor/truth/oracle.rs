//! Judges a kernel's outputs: by the screen where that is sure, and by MPFR elsewhere.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use rug::Float;

use super::assessment::{Assessment, Element, Standing};
use super::estimate::Estimate;
use super::exact::{EFFORTS, Enclosed, Exact};
use super::gpu::{self, Cuda, Modules, Session};
use super::lanes::{self, Run};
use super::plan::Plan;
use super::screen::{self, STRIP};
use super::settings::{Case, Settings};
use super::sifted::{Place, Sifted};
use super::target::{Aim, NEEDS_A_LOOK, Target, UNPROMISED, VACUOUS, sift_all};
use crate::device::gpu::Gpu;
use crate::format::{Format, ldexp};
use crate::judge::Kind;
use crate::tensor::array::Array;
use crate::tensor::formula::Formula;

/// MPFR's enclosure must be this much narrower than the error's unit.
const SHARPNESS: f64 = 1.0 / (1 << 30) as f64;

/// How much dearer MPFR is than the screen.
const EXACT_WORK: u64 = 100;

/// The fewest elements that MPFR takes on as one task, since each task computes shared sums again.
const EXACT_TASK: usize = 1 << 14;

/// From this much work on, a case is worth copying to a GPU and assembling kernels for.
const GPU_WORK: u64 = 1 << 27;

/// The truth of a formula for one kernel.
pub struct Oracle {
    pub(super) plan: Plan,
    pub(super) targets: Vec<Target>,
    /// An f64 cannot screen an f64.
    is_screened: bool,
    gpu: Option<Modules>,
}

/// An output, correctly rounded. Where nothing is promised it holds NaN, if its format has one.
pub struct Want {
    pub array: Array,
    pub is_promised: Vec<bool>,
}

impl Oracle {
    pub fn new(
        formula: Arc<Formula>,
        inputs: &[Format],
        outputs: &[Format],
        settings: Settings,
    ) -> Result<Oracle> {
        ensure!(
            inputs.len() == formula.inputs.len() && outputs.len() == formula.outputs.len(),
            "`{formula}` needs a format for each of {}",
            formula.signature()
        );
        let compute = settings.compute;
        ensure!(
            compute.width() >= 16 && compute.is_float(),
            "`compute` is f16, bf16, f32 or f64, not {compute}"
        );
        let targets = formula.outputs.iter().zip(outputs).enumerate();
        let targets =
            targets.map(|(output, (tensor, &format))| Target::new(output, format, tensor.role, &settings));
        Ok(Oracle {
            targets: targets.collect::<Result<_>>()?,
            plan: Plan::new(formula, inputs, outputs, &settings),
            is_screened: compute != Format::F64,
            gpu: None,
        })
    }

    /// Has large cases screened on a GPU, if the formula can be.
    pub fn on_gpu(self, gpu: Arc<Gpu>) -> Oracle {
        let can_screen = self.is_screened && gpu::can_screen(&self.plan, &self.targets);
        Oracle { gpu: can_screen.then(|| Modules::new(gpu)), ..self }
    }

    /// Copies a case to the GPU. Gives what assesses it there, as often as it is called.
    pub fn upload<'a>(
        &'a self,
        case: Case<'a>,
        outputs: &'a [Array],
    ) -> Result<impl FnMut() -> Result<Assessment>> {
        let machine = Cuda::new(self.gpu.as_ref().context("no GPU screens this formula")?)?;
        let mut session = Session::new(machine, &self.plan, &self.targets, case, outputs)?;
        Ok(move || Ok(self.conclude(case, outputs, session.sift()?)))
    }

    pub fn formula(&self) -> &Formula {
        &self.plan.formula
    }

    /// As [`Formula::work`], in this kernel's formats.
    pub fn work(&self, sizes: &[usize]) -> u64 {
        self.formula().work(sizes).saturating_mul(if self.is_screened { 1 } else { EXACT_WORK })
    }

    /// Judges every element. The verdicts are rigorous; the errors are good to about 1/256.
    pub fn assess(&self, case: Case, outputs: &[Array]) -> Assessment {
        // A GPU that is full or lost costs only time.
        if self.work(case.sizes) >= GPU_WORK
            && let Ok(assessment) = self.upload(case, outputs).and_then(|mut assess| assess())
        {
            return assessment;
        }
        self.conclude(case, outputs, self.sift(case, outputs, false))
    }

    /// The standing and the error of every element of every output.
    pub fn standings(&self, case: Case, outputs: &[Array]) -> Vec<Vec<(Standing, f32)>> {
        let mut all: Vec<_> =
            outputs.iter().map(|output| vec![(Standing::Undecided, 0.0); output.len()]).collect();
        let parts = self.sift(case, outputs, true);
        let settled = self.settle(case, outputs, &open_places(&parts), false);
        let settled =
            settled.iter().map(|each| ((each.output, each.index), each.standing, each.measure.ulp as f32));
        for ((output, index), standing, error) in
            parts.into_iter().flat_map(|part| part.standings).chain(settled)
        {
            all[output][index] = (standing, error.min(f32::MAX));
        }
        all
    }

    /// One element by MPFR, with its `want` correctly rounded.
    pub fn confirm(&self, case: Case, outputs: &[Array], output: usize, index: usize) -> Element {
        let element = self.settle(case, outputs, &[(output, index)], true)[0];
        let flushed = self.flushed(case).filter(|_| element.standing == Standing::Broken(Kind::Ulp));
        let again = flushed.map(|inputs| {
            self.settle(Case { inputs: &inputs, ..case }, outputs, &[(output, index)], false)[0]
        });
        match again {
            Some(again) if again.standing == Standing::Within => {
                Element { standing: Standing::Broken(Kind::Flush), ..element }
            }
            _ => element,
        }
    }

    /// The outputs that are due.
    pub fn want(&self, case: Case) -> Vec<Want> {
        let shapes = self.formula().outputs.iter().map(|output| output.shape(case.sizes));
        let blank = |(target, shape): (&Target, _)| {
            let array = Array::zeros(target.format, shape);
            Want { is_promised: vec![true; array.len()], array }
        };
        let mut wants: Vec<_> = self.targets.iter().zip(shapes).map(blank).collect();
        let mut set = |(output, index): Place, bits: Option<u64>| {
            let want = &mut wants[output];
            want.array.set(index, bits.unwrap_or_else(|| want.array.format.nearest(f64::NAN)));
            want.is_promised[index] = bits.is_some();
        };
        let mut open = Vec::new();
        if self.is_screened {
            let visit = |(known, open): &mut (Vec<_>, Vec<_>), output: usize, first: usize, run: Run| {
                let target = &self.targets[output];
                for lane in 0..run.len() {
                    let (Estimate { value, slack, doubt }, place) = (run.get(lane), (output, first + lane));
                    let [low, high] =
                        [value - doubt, value + doubt].map(|end| target.format.to_f64(target.want(end)));
                    match target.is_promised(value, slack) {
                        true if low != high && value.is_finite() => open.push(place),
                        is_promised => known.push((place, is_promised.then(|| target.want(value)))),
                    }
                }
            };
            for (known, unknown) in screen::outputs(&self.plan, case, visit) {
                known.into_iter().for_each(|(place, bits)| set(place, bits));
                open.extend(unknown);
            }
        } else {
            open = self.all_places(case);
        }
        for element in self.settle(case, &[], &open, true) {
            let is_known = !matches!(element.standing, Standing::Unpromised | Standing::Undecided);
            set((element.output, element.index), is_known.then_some(element.want));
        }
        wants
    }

    fn all_places(&self, case: Case) -> Vec<Place> {
        let counts = self.formula().outputs.iter().map(|output| output.dim_set().count(case.sizes));
        counts.enumerate().flat_map(|(output, count)| (0..count).map(move |index| (output, index))).collect()
    }

    fn sift(&self, case: Case, outputs: &[Array], keeps_all: bool) -> Vec<Sifted> {
        if !self.is_screened {
            return vec![Sifted { open: self.all_places(case), ..Sifted::default() }];
        }
        screen::outputs(&self.plan, case, |part: &mut Sifted, output, first, truths| {
            let (target, got) = (&self.targets[output], &outputs[output]);
            let errors = &mut [0.0; STRIP][..truths.len()];
            lanes::decode(got, first, 1, errors);
            sift_all(*target, truths, errors);
            let mut worst = part.assessment.worst.map_or(NEEDS_A_LOOK, |worst| worst.measure.ulp);
            for (lane, &error) in errors.iter().enumerate() {
                let settled = if error == UNPROMISED {
                    part.assessment.unpromised += 1;
                    Some((Standing::Unpromised, 0.0))
                } else if error == VACUOUS {
                    part.assessment.vacuous += 1;
                    Some((Standing::Vacuous, 0.0))
                } else if error == NEEDS_A_LOOK || error > worst {
                    worst = worst.max(error);
                    let element = part.look(target, first + lane, truths.get(lane), got.get(first + lane));
                    element.map(|element| (element.standing, element.measure.ulp))
                } else {
                    part.assessment.add_error(error);
                    Some((Standing::Within, error))
                };
                if keeps_all && let Some((standing, error)) = settled {
                    part.standings.push(((output, first + lane), standing, error as f32));
                }
            }
        })
    }

    /// Has MPFR settle what the screen left open, and sums up.
    pub(super) fn conclude(&self, case: Case, outputs: &[Array], parts: Vec<Sifted>) -> Assessment {
        let mut assessment = Assessment::default();
        parts.iter().for_each(|part| assessment.merge(&part.assessment));
        self.settle(case, outputs, &open_places(&parts), false)
            .iter()
            .for_each(|element| assessment.add(element));
        if assessment.broken.contains_key(&Kind::Ulp)
            && let Some(inputs) = self.flushed(case)
            && self.assess(Case { inputs: &inputs, ..case }, outputs).broken.is_empty()
            && let Some(breach) = assessment.broken.remove(&Kind::Ulp)
        {
            let worst = Element { standing: Standing::Broken(Kind::Flush), ..breach.worst };
            assessment.add_breach(Kind::Flush, breach.count, &worst);
        }
        assessment
    }

    /// The inputs as a kernel that flushes the compute format's subnormals reads them, if that is otherwise.
    fn flushed(&self, case: Case) -> Option<Vec<Array>> {
        let is_flushed = |array: &Array, index| {
            array.format.is_subnormal(array.get(index))
                && array.format.min_exponent() <= self.plan.compute.min_exponent()
        };
        case.inputs.iter().find(|array| (0..array.len()).any(|index| is_flushed(array, index)))?;
        let flush = |array: &Array| {
            let mut flushed = array.clone();
            (0..array.len())
                .filter(|&index| is_flushed(array, index))
                .for_each(|index| flushed.set(index, 0));
            flushed
        };
        Some(case.inputs.iter().map(flush).collect())
    }

    /// Judges these elements by MPFR. Where it `rounds`, it goes on until each one's `want` is certain too.
    fn settle(&self, case: Case, outputs: &[Array], places: &[Place], rounds: bool) -> Vec<Element> {
        let task = |places: &[Place]| {
            let mut attempts = EFFORTS.map(|effort| Exact::new(&self.plan, case, outputs, effort));
            let settle = |&(output, index): &Place| {
                let (target, got) =
                    (&self.targets[output], outputs.get(output).map_or(0, |got| got.get(index)));
                let mut best = None;
                for attempt in &mut attempts {
                    let (element, is_rounded) = decide(target, index, &attempt.element(output, index), got);
                    best = Some(element);
                    if element.standing != Standing::Undecided && (is_rounded || !rounds) {
                        break;
                    }
                }
                best.expect("there is an attempt")
            };
            places.iter().map(settle).collect::<Vec<_>>()
        };
        match places.len() {
            0 => Vec::new(),
            1..=EXACT_TASK => task(places),
            count => places
                .par_chunks(count.div_ceil(rayon::current_num_threads()).max(EXACT_TASK))
                .flat_map_iter(task)
                .collect(),
        }
    }
}

fn open_places(parts: &[Sifted]) -> Vec<Place> {
    parts.iter().flat_map(|part| &part.open).copied().collect()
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
