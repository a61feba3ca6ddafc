//! Whole launches that are unusual in some way, each compared with the usual one.

use anyhow::Result;
use itertools::Itertools;

use super::arrangement::{Arrangement, Flaw, Seen, Way};
use super::prober::{Prober, ended};
use crate::device::{Buffer, Role, poison};
use crate::elementwise::batch::Batch;
use crate::judge::Kind;
use crate::kernel::Contents;
use crate::ptx::Variables;

/// State may take a few launches to show, as when two buffers take turns.
const REPEATS: usize = 4;

impl Prober<'_> {
    /// The worst result that is wrong and not as usual. Another path through a kernel may round otherwise, so
    /// a mere difference is no flaw. `when` reads on from "element 3 of 8 is 1".
    pub(super) fn worst_wrong(
        &self,
        arrangement: &Arrangement,
        way: Way,
        when: &str,
        results: impl Iterator<Item = Seen>,
    ) -> Option<Flaw> {
        let (format, len) = (self.subject.kernel.output, arrangement.len);
        let (Seen { index, got, usual }, Some(excess)) = self.worst(arrangement, results)? else {
            return None;
        };
        if got == poison(format) && format.is_nan(got) {
            return Some(Flaw::unwritten(way, arrangement, index, 1, when));
        }
        let [here, there] = [got, usual].map(|bits| format.decimal(bits));
        let message =
            format!("element {index} of {len} is {here}{when}, but the same input otherwise gives {there}");
        Some(Flaw::moved(way, arrangement, index, got, excess, message))
    }

    fn batch(&self, arrangement: &Arrangement) -> Batch<'_> {
        Batch::of(&self.subject.kernel, &arrangement.cases, arrangement.len)
    }

    pub(super) fn flaw_of_layout(&self, arrangement: &Arrangement, way: Way) -> Result<Option<Flaw>> {
        let (runner, kernel) = (self.runner(way), &self.subject.kernel);
        let (mut usual, mut moved) = (self.batch(arrangement), self.batch(arrangement));
        let mut names = Vec::new();
        for (index, (buffer, contents)) in
            moved.launch.buffers.iter_mut().zip(&kernel.signature.buffers).enumerate()
        {
            match (way, contents) {
                (_, Contents::Constants(_)) => continue,
                (Way::Shifted { buffer: only, elements }, _) if only.is_none_or(|only| only == index) => {
                    buffer.misalignment = elements * buffer.format.bytes();
                }
                (Way::Strided, Contents::Input(_)) if buffer.format.stored_bits() >= 8 => {
                    let mut spaced =
                        Buffer::strided(&buffer.name, buffer.format, &buffer.shape, &[2], Role::Input);
                    spaced.set_all(|index| buffer.get(index));
                    *buffer = spaced;
                }
                _ => continue,
            }
            names.push(format!("`{}`", buffer.name));
        }
        let when = match way {
            Way::Shifted { elements, .. } => {
                format!(" with {} starting at element {elements} of an aligned array", names.join(" and "))
            }
            _ => format!(" with {} taking every second element of an array", names.join(" and ")),
        };
        if names.is_empty()
            || !matches!(ended(usual.launch.run(&*runner.device))?, Some(Ok(unwritten)) if unwritten.is_empty())
        {
            return Ok(None);
        }
        let unwritten = match ended(moved.launch.run(&*runner.device))? {
            Some(Ok(unwritten)) => unwritten,
            // A misaligned access or a failed assertion only shows that a bare entry needs alignment.
            Some(Err(stop)) if stop.kind != Kind::Fault || runner.device.executor().is_none() => {
                return Ok(Some(Flaw::of_launch(stop, way, arrangement, &format!(";{when}"))));
            }
            _ => return Ok(None),
        };
        if let Some(first) = unwritten.first() {
            return Ok(Some(Flaw::unwritten(way, arrangement, first.index, unwritten.len(), &when)));
        }
        if moved.results() == usual.results() {
            return Ok(None);
        }
        let result = |batch: &Batch, index| kernel.output.load(batch.results(), index);
        let results = (0..arrangement.len).map(|index| Seen {
            index,
            got: result(&moved, index),
            usual: result(&usual, index),
        });
        Ok(self.worst_wrong(arrangement, way, &when, results))
    }

    pub(super) fn flaw_of_repeating(&self, arrangement: &Arrangement) -> Result<Option<Flaw>> {
        let (way, format, len) = (Way::Again, self.subject.kernel.output, arrangement.len);
        let Some(executor) = self.runner(way).device.executor() else { return Ok(None) };
        let (mut variables, mut first) = (Variables::default(), Vec::new());
        for number in 1..=REPEATS {
            let (mut batch, before) = (self.batch(arrangement), variables.clone());
            let when = format!(" in launch {number} of the same module");
            match ended(executor.launch_with(&mut batch.launch, &mut variables, &mut []))? {
                Some(Ok(())) => {}
                Some(Err(stop)) if number > 1 => {
                    return Ok(Some(Flaw::of_launch(stop, way, arrangement, &format!(";{when}"))));
                }
                _ => return Ok(None),
            }
            let results = (0..len).map(|index| format.load(batch.results(), index)).collect_vec();
            let seen = first.iter().zip(&results).enumerate().map(|(index, (&usual, &got))| Seen {
                index,
                got,
                usual,
            });
            if let Some((Seen { index, got, usual }, excess)) = self.worst(arrangement, seen) {
                let [here, there] = [got, usual].map(|bits| format.decimal(bits));
                let message = format!("element {index} of {len} is {here}{when}, but {there} in the first");
                return Ok(Some(Flaw::moved(way, arrangement, index, got, excess.unwrap_or(0.0), message)));
            }
            if variables == before {
                break;
            }
            first = results;
        }
        Ok(None)
    }

    pub(super) fn flaw_of_length(&mut self, arrangement: &Arrangement) -> Result<Option<Flaw>> {
        let (way, format) = (Way::Long, self.subject.kernel.output);
        let alone: Vec<Option<u64>> =
            arrangement.cases.iter().map(|case| self.alone(way, case)).try_collect()?;
        let mut batch = self.batch(arrangement);
        Ok(match ended(batch.launch.run_once(&*self.subject.device))? {
            Some(Ok(())) => {
                let (results, places) =
                    (batch.results(), (0..arrangement.len).zip(alone.into_iter().cycle()));
                let results = places.filter_map(|(index, usual)| {
                    Some(Seen { index, got: format.load(results, index), usual: usual? })
                });
                self.worst_wrong(arrangement, way, "", results)
            }
            // A limit on time is meant for launches of the usual size.
            Some(Err(stop)) if stop.kind != Kind::Timeout => {
                Some(Flaw::of_launch(stop, way, arrangement, ""))
            }
            _ => None,
        })
    }
}
