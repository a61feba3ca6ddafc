//! Judges a kernel's outputs: by the screen where that is sure, and by MPFR elsewhere.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::assessment::{Assessment, Element, Standing};
use super::estimate::Estimate;
use super::gpu::{self, Cuda, Modules, Session};
use super::lanes::{self, Run};
use super::plan::Plan;
use super::screen::{self, STRIP};
use super::settings::{Case, Settings};
use super::settle::Settler;
use super::sieve::{NEEDS_A_LOOK, UNPROMISED, VACUOUS, sift_all};
use super::sifted::{Place, Sifted};
use super::target::Target;

use crate::format::Format;
use crate::judge::Kind;
use crate::tensor::array::Array;
use crate::tensor::formula::Formula;

/// How much dearer MPFR is than the screen.
const EXACT_WORK: u64 = 100;

/// The fewest elements that MPFR takes on as one task, since each task computes shared sums again.
const EXACT_TASK: usize = 1 << 14;
const MAX_EXACT_TASKS: usize = 16;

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

    /// Has large cases screened on the GPU, if there is one and it has all that the formula needs.
    pub fn using_gpu(self) -> Oracle {
        let can_screen = self.is_screened && gpu::can_screen(&self.plan, &self.targets);
        Oracle { gpu: can_screen.then(Modules::default), ..self }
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
        let take = |all: &mut Vec<_>, each: Element| {
            all.push(((each.output, each.index), each.standing, each.measure.ulp as f32))
        };
        let settled = self.settle(case, outputs, &open_places(&parts), false, take).into_iter().flatten();
        for ((output, index), standing, error) in
            parts.into_iter().flat_map(|part| part.standings).chain(settled)
        {
            all[output][index] = (standing, error.min(f32::MAX));
        }
        all
    }

    /// One element by MPFR, with its `want` correctly rounded.
    pub fn confirm(&self, case: Case, outputs: &[Array], output: usize, index: usize) -> Element {
        let element = self.element(case, outputs, (output, index));
        let flushed = self.flushed(case).filter(|_| element.standing == Standing::Broken(Kind::Ulp));
        let again =
            flushed.map(|inputs| self.element(Case { inputs: &inputs, ..case }, outputs, (output, index)));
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
        let wants: Mutex<Vec<_>> = Mutex::new(self.targets.iter().zip(shapes).map(blank).collect());
        let set = |output: usize, first: usize, all: &[Option<u64>]| {
            let want = &mut wants.lock().unwrap_or_else(PoisonError::into_inner)[output];
            for (index, bits) in (first..).zip(all) {
                want.array.set(index, bits.unwrap_or_else(|| want.array.format.nearest(f64::NAN)));
                want.is_promised[index] = bits.is_some();
            }
        };
        let visit = |open: &mut Vec<Place>, output: usize, first: usize, run: Run| {
            let (target, all) = (&self.targets[output], &mut [None; STRIP][..run.len()]);
            for (lane, bits) in all.iter_mut().enumerate() {
                let Estimate { value, slack, doubt } = run.get(lane);
                let [low, high] =
                    [value - doubt, value + doubt].map(|end| target.format.to_f64(target.want(end)));
                *bits = target.is_promised(value, slack).then(|| target.want(value));
                open.extend(
                    (bits.is_some() && low != high && value.is_finite()).then_some((output, first + lane)),
                );
            }
            set(output, first, all);
        };
        let open = if self.is_screened {
            screen::outputs(&self.plan, case, visit).concat()
        } else {
            self.all_places(case)
        };
        self.settle(case, &[], &open, true, |(), element| {
            let is_known = !matches!(element.standing, Standing::Unpromised | Standing::Undecided);
            set(element.output, element.index, &[is_known.then_some(element.want)]);
        });
        wants.into_inner().unwrap_or_else(PoisonError::into_inner)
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
            sift_all(target.sieve, truths, errors);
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
        let take = |part: &mut Assessment, element| part.add(&element);
        self.settle(case, outputs, &open_places(&parts), false, take)
            .iter()
            .for_each(|part| assessment.merge(part));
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

    /// One element by MPFR, with its `want` correctly rounded.
    fn element(&self, case: Case, outputs: &[Array], place: Place) -> Element {
        Settler::new(&self.plan, &self.targets, case, outputs).settle(place, true)
    }

    /// Has MPFR judge these elements, and hands each to `take` with the state of its task.
    fn settle<T: Default + Send>(
        &self,
        case: Case,
        outputs: &[Array],
        places: &[Place],
        rounds: bool,
        take: impl Fn(&mut T, Element) + Sync,
    ) -> Vec<T> {
        let task = |places: &[Place]| {
            let (mut settler, mut state) =
                (Settler::new(&self.plan, &self.targets, case, outputs), T::default());
            places.iter().for_each(|&place| take(&mut state, settler.settle(place, rounds)));
            state
        };
        match places.len() {
            0..=EXACT_TASK => places.chunks(EXACT_TASK).map(task).collect(),
            count => places.par_chunks(count.div_ceil(MAX_EXACT_TASKS).max(EXACT_TASK)).map(task).collect(),
        }
    }
}

fn open_places(parts: &[Sifted]) -> Vec<Place> {
    parts.iter().flat_map(|part| &part.open).copied().collect()
}
