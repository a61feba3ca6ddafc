//! Gathers what searches see of a kernel's faults, and covers them with deviations and limits.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use itertools::Itertools;

use super::cover;
use crate::elementwise::check::Checked;
use crate::elementwise::generate::Generator;
use crate::elementwise::limits::{Limited, Limits, is_of_launches};
use crate::elementwise::subject::Subject;
use crate::elementwise::survey::{HEADROOM, Point, Survey};
use crate::format::{Case, parse_case};
use crate::judge::Kind;
use crate::judge::contract::{Known, LaunchFault, LaunchLimit};
use crate::kernel::Kernel;

/// Past this, margins are wider than their boxes and more would only forgive more.
const MAX_CAUTION: u32 = 5;

pub struct Recorder {
    generator: Generator,
    /// The manifest's own deviations, without their limits.
    inherited: Vec<Known>,
    may_add: bool,
    points: Vec<Point>,
    launch_faults: Vec<LaunchFault>,
    /// The first message about each kind that the launch probes found.
    launch_messages: BTreeMap<Kind, String>,
    /// How often what was recorded of each kind has proved too tight.
    misses: BTreeMap<Kind, u32>,
    /// The kinds whose map is missing or too tight.
    unmapped: BTreeSet<Kind>,
    maps: BTreeMap<Kind, Vec<Limited>>,
    /// Boxes that no survey makes: around what stops a launch, what only a sweep meets, and outside `--range`.
    kept: Vec<Limited>,
    has_covered: bool,
    pub has_seen_all: bool,
    pub limits: Limits,
}

impl Recorder {
    pub fn new(subject: &Subject, range: Option<&str>, may_add: bool) -> Result<Self> {
        let kernel = &subject.kernel;
        let generator = Generator::new(kernel, range)?;
        let earlier = Limits::load(kernel)?.unwrap_or_default().boxes;
        let unlimited = |known: &Known| Known { caps: Default::default(), launches: None, ..known.clone() };
        let worst = earlier.iter().filter_map(|limited| limited.worst).collect_vec();
        let range = generator.axes[0].range;
        let mut recorder = Recorder {
            inherited: kernel.contract.known.iter().map(unlimited).collect(),
            kept: earlier
                .into_iter()
                .filter(|limited| range.intersect(limited.sides[0]) != Some(limited.sides[0]))
                .collect(),
            generator,
            may_add,
            points: Vec::new(),
            launch_faults: Vec::new(),
            launch_messages: BTreeMap::new(),
            misses: BTreeMap::new(),
            unmapped: BTreeSet::new(),
            maps: BTreeMap::new(),
            has_covered: false,
            has_seen_all: false,
            limits: Limits::default(),
        };
        recorder.try_cases(subject, worst)?;
        Ok(recorder)
    }

    /// The deviations that the manifest does not have yet.
    pub fn added<'a>(&self, kernel: &'a Kernel) -> &'a [Known] {
        &kernel.contract.known[self.inherited.len()..]
    }

    /// Takes in a run, and says whether it found anything that is still to be covered.
    pub fn hear(&mut self, subject: &Subject, checked: &Checked) -> Result<bool> {
        let (kernel, outcome) = (&subject.kernel, &checked.outcome);
        let is_sweep = checked.trials.is_empty();
        self.has_seen_all |= outcome.exhaustive && !is_sweep;
        self.points.extend(checked.trials.iter().filter_map(|(case, trial)| Point::of(subject, case, trial)));
        self.launch_faults.extend(checked.launch_faults.iter().cloned());
        let peaks = outcome.binades.iter().filter(|_| is_sweep).map(|peak| case_of(kernel, &peak.input));
        self.try_cases(subject, peaks.try_collect()?)?;

        let mut found_more = false;
        for finding in outcome
            .findings
            .iter()
            .filter(|finding| finding.kind.is_of_a_value() || finding.kind.is_of_a_launch())
        {
            let kind = finding.kind;
            let examples = [&finding.smallest]
                .into_iter()
                .chain(&finding.worst)
                .filter(|example| !example.input.is_empty());
            let cases: Vec<Case> = examples.map(|example| case_of(kernel, &example.input)).try_collect()?;
            let is_admitted = |case: &Case| {
                self.inherited.iter().any(|known| known.kind == kind && known.holds(&kernel.args(case)))
            };
            if !self.may_add && !cases.iter().any(is_admitted) {
                continue;
            }
            found_more = true;
            let was_covered =
                self.has_covered && kernel.contract.known.iter().any(|known| known.kind == kind);
            *self.misses.entry(kind).or_default() += u32::from(was_covered && !is_sweep);
            if finding.length.is_some() {
                self.launch_messages.entry(kind).or_insert(finding.message.clone().unwrap_or_default());
            } else if kind.stops_a_launch() {
                self.kept.extend(cover::around_stop(subject, kind, cases[0], self.misses[&kind])?);
            } else if is_sweep && self.misses[&kind] > 0 {
                self.kept.extend(cover::over_extent(kernel, finding, cases[cases.len() - 1])?);
            }
            if finding.length.is_none() {
                *self.misses.entry(kind).or_default() += u32::from(was_covered && is_sweep);
                self.unmapped.insert(kind);
                self.try_cases(subject, [cases, cover::ends(kernel, finding)?].concat())?;
            }
        }
        Ok(found_more)
    }

    /// Gives the subject's contract the deviations and limits that cover all that was heard.
    pub fn cover(&mut self, subject: &mut Subject) -> Result<()> {
        let is_mapped = |kind: &Kind| kind.is_of_a_value() || *kind == Kind::Unwritten;
        let launches = self.launch_limits(&subject.kernel);
        // Results that a launch skips for their place alone have been run again by the next search.
        let is_new_launch =
            |limit: &&LaunchLimit| self.limits.launches.iter().all(|old| old.kind != limit.kind);
        if launches.iter().filter(is_new_launch).any(|limit| limit.kind == Kind::Unwritten) {
            self.points.retain(|point| point.fault != Some(Kind::Unwritten));
        }
        let kinds: BTreeSet<Kind> = self.points.iter().filter_map(|point| point.fault).collect();
        for &kind in kinds.iter().filter(|kind| is_mapped(kind)) {
            if self.unmapped.contains(&kind) || !self.maps.contains_key(&kind) {
                let (generator, points, caution) =
                    (&self.generator, &self.points, self.misses.get(&kind).copied().unwrap_or(0));
                let survey = Survey {
                    subject,
                    generator,
                    points,
                    is_complete: self.has_seen_all,
                    kind,
                    caution: caution.min(MAX_CAUTION),
                };
                self.maps.insert(kind, survey.boxes()?);
            }
        }
        self.unmapped.clear();
        let boxes = self.maps.values().flatten().chain(&self.kept).cloned().collect_vec();

        let kernel = &subject.kernel;
        let mut known = self.inherited.clone();
        if self.may_add {
            let lacks_table = |limit: &&LaunchLimit| {
                !self.inherited.iter().any(|own| own.kind == limit.kind && is_of_launches(own))
            };
            known.extend(
                launches
                    .iter()
                    .filter(lacks_table)
                    .map(|limit| cover::of_launches(limit.kind, self.launch_messages.get(&limit.kind))),
            );
            let kinds: BTreeSet<Kind> = boxes.iter().map(|limited| limited.kind).collect();
            let unadmitted = kinds
                .into_iter()
                .filter_map(|kind| self.worst_unadmitted(kernel, kind, &launches))
                .collect_vec();
            let trials = subject.trials(&unadmitted.iter().map(|point| point.case).collect_vec())?;
            known.extend(
                unadmitted
                    .iter()
                    .zip(&trials)
                    .map(|(point, trial)| cover::of_inputs(&subject.kernel, point, trial, &boxes)),
            );
        }
        let measured = known
            .iter()
            .filter(|own| is_mapped(&own.kind))
            .map(|own| (own.kind, own.scope.clone()))
            .collect_vec();
        let is_wanted = |limited: &Limited| measured.iter().any(|(kind, _)| *kind == limited.kind);
        self.limits = Limits { boxes: boxes.into_iter().filter(is_wanted).collect(), measured, launches };
        subject.kernel.contract.known = known;
        self.limits.apply(&mut subject.kernel);
        self.has_covered = true;
        Ok(())
    }

    fn try_cases(&mut self, subject: &Subject, mut cases: Vec<Case>) -> Result<()> {
        cases.retain(|case| self.generator.admits(case));
        let trials = subject.trials(&cases)?;
        self.points
            .extend(cases.iter().zip(&trials).filter_map(|(case, trial)| Point::of(subject, case, trial)));
        Ok(())
    }

    /// What stops a launch of whole blocks is a fault of its inputs, even if the probes met it too.
    fn launch_limits(&self, kernel: &Kernel) -> Vec<LaunchLimit> {
        let is_of_inputs =
            |kind: Kind| kind.stops_a_launch() && self.points.iter().any(|point| point.fault == Some(kind));
        let by_kind = self
            .launch_faults
            .iter()
            .into_group_map_by(|fault| fault.kind)
            .into_iter()
            .sorted_by_key(|(kind, _)| *kind);
        let limit = |(kind, faults): (Kind, Vec<&LaunchFault>)| {
            let headroom = HEADROOM * 4f64.powi(self.misses.get(&kind).copied().unwrap_or(0) as i32);
            LaunchLimit::around(&faults, kernel.whole_blocks() as u64, headroom)
                .filter(|_| !is_of_inputs(kind))
        };
        by_kind.filter_map(limit).collect()
    }

    /// The worst failure of a kind that the manifest's own deviations leave out.
    fn worst_unadmitted(&self, kernel: &Kernel, kind: Kind, launches: &[LaunchLimit]) -> Option<Point> {
        let size = |point: &Point| point.error.map_or(0.0, |error| error.ulp);
        let is_for_inputs = |known: &&Known| {
            known.kind == kind && !(is_of_launches(known) && launches.iter().any(|limit| limit.kind == kind))
        };
        let own = self.inherited.iter().filter(is_for_inputs).collect_vec();
        let is_admitted = |point: &Point| {
            own.iter().any(|known| {
                known.strain(&kernel.args(&point.case), size(point), 0.0).is_some_and(|strain| strain <= 1.0)
            })
        };
        let failing = self.points.iter().filter(|point| point.fault == Some(kind) && !is_admitted(point));
        // Among equals the first, which is a special value or a landmark if one of them fails.
        failing.min_by(|a, b| size(b).total_cmp(&size(a))).copied()
    }
}

fn case_of(kernel: &Kernel, input: &[String]) -> Result<Case> {
    parse_case(&kernel.inputs, &input.iter().map(String::as_str).collect_vec())
}
