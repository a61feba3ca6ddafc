//! Launches of which only a part runs: a few blocks of a huge one, or a grid that is too small.
//!
//! Nothing is assumed of which elements a block takes. What is written must be right, and it must be as much
//! as the same blocks write in a small launch.

use std::ops::Range;

use anyhow::Result;
use itertools::Itertools;

use super::arrangement::{Arrangement, Flaw, Seen, Way};
use super::prober::{Prober, ended};
use crate::device::{Misbehaviour, pack, poison};
use crate::elementwise::batch::{Batch, bare_launch};
use crate::format::Case;
use crate::judge::Kind;
use crate::kernel::{Contents, Kernel};
use crate::ptx::Sparse;

/// How often a thread goes round a grid-stride loop that takes one element at a time. With this many, an
/// `int` index cannot overflow by stepping past the end.
const ROUNDS: usize = 64;
/// The blocks of the small launch that shows whether the count of written elements can be relied on.
const TRIAL_BLOCKS: usize = 37;
/// Blocks that go round a loop may differ by a round, and a tail may fall to any of them.
const LOOP_SHARE: f64 = 0.85;

/// What some blocks did.
#[derive(Default)]
struct Sample {
    /// The index and bits of each element that they changed, in order.
    written: Vec<(usize, u64)>,
    stop: Option<Misbehaviour>,
}

/// How a kernel shares the elements out.
#[derive(Clone, Copy)]
enum Sharing {
    /// Each block takes at most this many.
    Fixed(usize),
    /// The blocks go on until all are done.
    Loop,
}

/// The grid of a launch, the blocks to run, and how many elements they must write at least.
struct Choice {
    grid: usize,
    blocks: Vec<Range<u64>>,
    due: usize,
}

impl Sharing {
    fn choose(self, len: usize, per_block: usize) -> Choice {
        let (grid, firsts, width) = match self {
            // The last block is left out, since its share may be next to nothing.
            Sharing::Loop => (len.div_ceil(ROUNDS * per_block), vec![1 << 16], 1),
            Sharing::Fixed(each) => {
                // An index that wraps or rounds does so from a power of two, of blocks or of elements.
                let edges = (8..=33).flat_map(|power| [1 << power, (1 << power) / each]);
                (len.div_ceil(each), edges.collect(), 2)
            }
        };
        let firsts = firsts.into_iter().chain([0, grid.saturating_sub(2)]);
        let chosen =
            firsts.flat_map(|first| first..first + width).filter(|&block| block < grid).sorted().dedup();
        let blocks = chosen.map(|block| block as u64..block as u64 + 1).collect_vec();
        let due = match self {
            Sharing::Loop => (LOOP_SHARE * (blocks.len() * len / grid) as f64) as usize,
            Sharing::Fixed(each) => blocks.len() * each - (grid * each - len),
        };
        Choice { grid, blocks, due }
    }
}

/// What the output holds at a case's place before the launch.
fn initial(kernel: &Kernel, case: &Case) -> u64 {
    match kernel.signature.buffers[kernel.signature.output_buffer()] {
        Contents::InPlace(argument) => case[argument],
        _ => poison(kernel.output),
    }
}

fn sparse_buffer(kernel: &Kernel, contents: &Contents, arrangement: &Arrangement) -> Option<Sparse> {
    let (len, cases, row) =
        (arrangement.len, arrangement.cases.clone(), kernel.signature.rows(arrangement.len).1);
    let (format, count) = match *contents {
        Contents::Input(argument) | Contents::InPlace(argument) => (kernel.inputs[argument], len),
        Contents::Gated(first) => (kernel.inputs[first], 2 * len),
        Contents::Output => (kernel.output, len),
        Contents::Constants(_) => return None,
    };
    let contents = contents.clone();
    let fill = move |offset: u64, page: &mut [u8]| {
        let (first, count) = (format.len_in(offset as usize), format.len_in(page.len()));
        match contents {
            Contents::Input(argument) | Contents::InPlace(argument) => {
                pack(format, count, page, |index| cases[(first + index) % cases.len()][argument]);
            }
            Contents::Gated(argument) => pack(format, count, page, |index| {
                let (half, column) = ((first + index) / row, (first + index) % row);
                cases[(half / 2 * row + column) % cases.len()][argument + half % 2]
            }),
            _ => pack(format, count, page, |_| poison(format)),
        }
    };
    Some(Sparse::new(format.bytes_for(count) as u64, fill))
}

impl Prober<'_> {
    /// The cases that leave a trace in the output when they are worked on, with their results.
    fn traceable(&mut self, arrangement: &Arrangement) -> Result<Option<(Arrangement, Vec<u64>)>> {
        let kernel = &self.subject.kernel;
        if let Contents::InPlace(argument) = kernel.signature.buffers[kernel.signature.output_buffer()]
            && kernel.inputs[argument].stored_bits() != kernel.output.stored_bits()
        {
            return Ok(None);
        }
        let (mut cases, mut results) = (Vec::new(), Vec::new());
        for case in &arrangement.cases {
            if let Some(result) =
                self.alone(Way::Sampled, case)?.filter(|&result| result != initial(kernel, case))
            {
                cases.push(*case);
                results.push(result);
            }
        }
        Ok((!cases.is_empty()).then_some((Arrangement { cases, len: arrangement.len }, results)))
    }

    fn sample(&self, cases: &[Case], len: usize, grid: usize, blocks: &[Range<u64>]) -> Result<Sample> {
        let (kernel, arrangement) = (&self.subject.kernel, Arrangement { cases: cases.to_vec(), len });
        let (signature, format) = (&kernel.signature, kernel.output);
        let (Some(executor), Ok(grid @ ..=0x7fff_ffff)) =
            (self.runner(Way::Sampled).device.executor(), u32::try_from(grid))
        else {
            return Ok(Sample::default());
        };
        let mut launch = bare_launch(kernel, len, &cases[0]);
        launch.grid[0] = grid;
        launch.fuel =
            launch.fuel.saturating_mul(len.div_ceil(grid as usize * signature.per_block).min(ROUNDS) as u64);
        launch.buffers = Batch::new(kernel, kernel.multiple_of(), &cases[0]).launch.buffers;
        for (buffer, contents) in launch.buffers.iter_mut().zip(&signature.buffers) {
            if let Contents::Constants(fields) = contents {
                buffer.bytes = signature.constants(fields, len, &cases[0]);
            }
        }
        let mut sparse = signature
            .buffers
            .iter()
            .map(|contents| sparse_buffer(kernel, contents, &arrangement))
            .collect_vec();
        let stop = ended(executor.launch_blocks(&mut launch, blocks, &mut sparse))?.and_then(Result::err);
        let pages = sparse[signature.output_buffer()].iter().flat_map(Sparse::pages);
        let elements = pages.flat_map(|(offset, page)| {
            (0..format.len_in(page.len()))
                .map(move |index| (format.len_in(offset as usize) + index, format.load(page, index)))
        });
        let initials = cases.iter().map(|case| initial(kernel, case)).collect_vec();
        let written = elements
            .filter(|&(index, bits)| index < len && bits != initials[index % initials.len()])
            .collect();
        Ok(Sample { written, stop })
    }

    /// Told from what one block does, given far too much.
    fn sharing(&self, cases: &[Case]) -> Result<Sharing> {
        let kernel = &self.subject.kernel;
        let per_block = kernel.signature.per_block;
        if kernel.signature.is_by_rows() {
            return Ok(Sharing::Fixed(per_block));
        }
        let len = ROUNDS * kernel.whole_blocks();
        let taken = self.sample(cases, len, 1, std::slice::from_ref(&(0..1)))?;
        Ok(match taken.written.len() {
            count if count == len => Sharing::Loop,
            count if taken.stop.is_none() => Sharing::Fixed(count.max(per_block)),
            _ => Sharing::Fixed(per_block),
        })
    }

    fn wrong_among(
        &self,
        sample: &Sample,
        arrangement: &Arrangement,
        results: &[u64],
        way: Way,
        when: &str,
    ) -> Option<Flaw> {
        let seen = sample.written.iter().map(|&(index, got)| Seen {
            index,
            got,
            usual: results[index % results.len()],
        });
        self.worst_wrong(arrangement, way, when, seen)
    }

    pub(super) fn flaw_of_sample(&mut self, arrangement: &Arrangement) -> Result<Option<Flaw>> {
        let Some((arrangement, results)) = self.traceable(arrangement)? else { return Ok(None) };
        let (way, kernel, Arrangement { cases, len }) = (Way::Sampled, &self.subject.kernel, &arrangement);
        let (sharing, per_block) = (self.sharing(cases)?, kernel.signature.per_block);
        let choice = sharing.choose(*len, per_block);
        let sample = self.sample(cases, *len, choice.grid, &choice.blocks)?;
        let when = format!(" in a launch of {len} elements and {} blocks", choice.grid);
        let wrong = self.wrong_among(&sample, &arrangement, &results, way, "");
        if wrong.is_some() || (sample.stop.is_none() && sample.written.len() >= choice.due) {
            return Ok(wrong);
        }
        // A block may need others, or take elements in some way that this does not foresee.
        let each = if let Sharing::Fixed(each) = sharing { each } else { ROUNDS * per_block };
        let small_len =
            (TRIAL_BLOCKS * each).next_multiple_of(kernel.whole_blocks()) + len % kernel.whole_blocks();
        let small = sharing.choose(small_len, per_block);
        let trial = self.sample(cases, small_len, small.grid, &small.blocks)?;
        if trial.stop.is_some() || choice.grid > i32::MAX as usize {
            return Ok(None);
        }
        if let Some(stop) = sample.stop {
            return Ok(Some(Flaw::of_launch(stop, way, &arrangement, &format!(";{when}"))));
        }
        let (count, blocks) = (sample.written.len(), choice.blocks.len());
        let message = format!(
            "elements are not written{when}: {blocks} of the blocks, from the first to the end, write {count} where {} are due",
            choice.due
        );
        let flaw = Flaw { message, ..Flaw::unwritten(way, &arrangement, 0, choice.due - count, "") };
        Ok((trial.written.len() >= small.due).then_some(flaw))
    }

    pub(super) fn flaw_of_few_blocks(
        &mut self,
        arrangement: &Arrangement,
        blocks: u32,
    ) -> Result<Option<Flaw>> {
        let Some((arrangement, results)) = self.traceable(arrangement)? else { return Ok(None) };
        let (way, kernel, Arrangement { cases, len }) =
            (Way::FewBlocks(blocks), &self.subject.kernel, &arrangement);
        let run =
            |len: usize| self.sample(cases, len, blocks as usize, std::slice::from_ref(&(0..blocks.into())));
        let (sample, when) = (run(*len)?, format!(" in a grid of {blocks}, smaller than the length"));
        let (count, wrong) =
            (sample.written.len(), self.wrong_among(&sample, &arrangement, &results, way, &when));
        let has_gone_round = count > blocks as usize * kernel.signature.per_block;
        Ok(match sample.stop {
            None if wrong.is_some() || count == *len => wrong,
            // A kernel without a loop leaves the rest to blocks that are not there, however long the rest is.
            None => (run(len + ROUNDS * blocks as usize * kernel.whole_blocks())?.written.len() > count)
                .then(|| {
                    let index = sample
                        .written
                        .iter()
                        .enumerate()
                        .position(|(place, written)| written.0 != place)
                        .unwrap_or(count);
                    Flaw::unwritten(way, &arrangement, index, len - count, &when)
                }),
            // Without a loop, the last block may take itself to have all the rest.
            Some(stop) => (has_gone_round || stop.kind == Kind::Race)
                .then(|| Flaw::of_launch(stop, way, &arrangement, &format!(";{when}"))),
        })
    }
}
