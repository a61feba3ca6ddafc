//! Instructions through which threads exchange values. A batch is one block here, so a chunk is a warp.

use multiversion::multiversion;

use super::atomic::reduce;
use super::findings::taint::{Origin, Taint};
use super::mask::{Mask, WARP, set_bits};
use super::meetings::Tally;
use super::plan::{Action, Input};
use super::state::Machine;
use crate::ptx::operation::{Collective, Shuffle, Vote};
use crate::ptx::semantics::float;

impl Machine<'_> {
    /// Those of `lanes` in which a predicate holds.
    pub(super) fn holds(&mut self, predicate: Input, lanes: &Mask) -> Mask {
        match (predicate, self.batch.registers.uniform(predicate)) {
            (Input::Slot(slot), None) => lanes.filter(self.batch.registers.column(slot).narrow(), true),
            (_, Some(0)) => Mask::EMPTY,
            _ => lanes.clone(),
        }
    }

    pub(super) fn collective(&mut self, action: &Action, collective: Collective, lanes: &Mask) {
        if action.outputs.is_empty() {
            return;
        }
        let exchanges =
            !matches!(collective, Collective::BlockBarrier(_) | Collective::Present | Collective::Elect);
        if self.launch.is_tracked && exchanges {
            let (live, whole) =
                (&self.batch.live, action.inputs.last().and_then(|&mask| self.batch.registers.uniform(mask)));
            let warps =
                lanes.warps().filter(|&(warp, word)| word & whole.unwrap_or(0) as u32 == live.warp(warp));
            self.order.exchange(warps.map(|(warp, _)| warp));
        }
        action.inputs.iter().for_each(|&input| self.batch.registers.prepare(input));
        match collective {
            Collective::Shuffle(mode) => self.shuffle(action, mode, lanes),
            _ => self.combine(action, collective, lanes),
        }
        self.commit_staged(action, lanes);
    }

    fn shuffle(&mut self, action: &Action, mode: Shuffle, lanes: &Mask) {
        let (registers, &[value, operand, control, _]) = (&mut self.batch.registers, &action.inputs[..])
        else {
            return;
        };
        let is_whole = lanes.count() == lanes.chunks().len() && self.batch.taints.of(value).is_none();
        if let (Input::Slot(slot), Some(operand), Some(control)) =
            (value, registers.uniform(operand), registers.uniform(control))
            && is_whole
        {
            registers.column(slot);
            let partners = partners(mode, operand as u32, control as u32);
            let (values, span) = (registers.filled(slot).narrow(), lanes.span());
            let shuffled = self.stage.column(0, registers, action.outputs[0]).narrow_mut();
            permute(&values[span.clone()], &partners, &mut shuffled[span.clone()]);
            if let Some(&slot) = action.outputs.get(1) {
                let warps =
                    self.stage.column(1, registers, slot).narrow_mut()[span].as_chunks_mut::<WARP>().0;
                warps.fill(partners.map(|partner| (partner < WARP as u32).into()));
            }
            self.work += lanes.count() as u64 / 2;
            return;
        }
        let (registers, taints) = (&self.batch.registers, &self.batch.taints);
        let source = |lane: usize| {
            let partner = mode.partner(
                (lane % WARP) as u32,
                registers.get(operand, lane) as u32,
                registers.get(control, lane) as u32,
            );
            (lane / WARP * WARP + partner as usize % WARP, partner < WARP as u32)
        };
        let mut has_absent = false;
        for lane in lanes.lanes() {
            let (source, is_inside) = source(lane);
            has_absent |= !lanes.contains(source);
            let results =
                [if lanes.contains(source) { registers.get(value, source) } else { 0 }, is_inside.into()];
            for (index, (&slot, bits)) in action.outputs.iter().zip(results).enumerate() {
                self.stage.column(index, registers, slot).set(lane, bits);
            }
        }
        let origin = taints.of(value).map(|taint| self.traced(taint.origin));
        if let Some(origin) =
            origin.or(has_absent.then_some(Origin::Absent(self.current))).filter(|_| self.launch.is_tracked)
        {
            let bits =
                |source: usize| if lanes.contains(source) { taints.bits(value, source) } else { u64::MAX };
            let taint = Taint::of(lanes, u32::MAX.into(), origin, |lane| bits(source(lane).0));
            self.staged_taints.extend(taint.map(|taint| (action.outputs[0], taint)));
        }
        self.work += 8 * lanes.count() as u64;
    }

    /// The instructions whose results depend on all the members.
    fn combine(&mut self, action: &Action, collective: Collective, lanes: &Mask) {
        let ayes = if let Collective::Vote(_) = collective {
            self.holds(action.inputs[0], lanes)
        } else {
            Mask::EMPTY
        };
        let registers = &self.batch.registers;
        let value = |lane: usize| registers.get(action.inputs[0], lane);
        let members = |lane: usize| match (collective, action.inputs.last()) {
            (Collective::BlockBarrier(_), _) | (_, None) => lanes.word(lane),
            (_, Some(&mask)) => lanes.word(lane) & registers.get(mask, lane) as u32,
        };
        let mut last = None;
        for lane in lanes.lanes() {
            let (first, members) = (lane / WARP * WARP, members(lane));
            let is_personal = matches!(collective, Collective::Match { .. } | Collective::Elect);
            let results = match (collective, last) {
                (_, Some((team, results))) if team == (first, members) && !is_personal => results,
                (Collective::Vote(vote), _) => [ballot(vote, ayes.word(lane), members), 0],
                (Collective::BlockBarrier(Some(vote)), _) => {
                    [outcome(vote, self.batch.meetings.tallies[lane / WARP]), 0]
                }
                (Collective::Reduce(kind, ty), _) => [
                    set_bits(members)
                        .map(|bit| value(first + bit))
                        .reduce(|a, b| reduce(kind, ty, a, b))
                        .unwrap_or(0),
                    0,
                ],
                (Collective::ReduceFloats(op), _) => {
                    let values = set_bits(members).map(|bit| value(first + bit));
                    [values.fold(value(lane), |a, b| float::arithmetic(op, [a, b, 0, 0])), 0]
                }
                (Collective::Match { all }, _) => {
                    let same = set_bits(members)
                        .fold(0, |same, bit| same | u32::from(value(first + bit) == value(lane)) << bit);
                    [if all && same != members { 0 } else { same.into() }, (same == members).into()]
                }
                (Collective::Elect, _) => {
                    let elected = members.trailing_zeros();
                    [elected.into(), (elected as usize == lane % WARP).into()]
                }
                _ => [members.into(), 0],
            };
            last = Some(((first, members), results));
            for (index, (&slot, bits)) in action.outputs.iter().zip(results).enumerate() {
                self.stage.column(index, registers, slot).set(lane, bits);
            }
        }
        if let Some(junk) = action.inputs.first().and_then(|&input| self.batch.taints.of(input)) {
            let bits =
                |lane: usize| match (collective, ayes.word(lane), junk.lanes.word(lane) & members(lane)) {
                    (.., 0) => 0,
                    (Collective::Vote(Vote::Uniform), ..) => 1,
                    (Collective::Vote(vote), ayes, junk) => {
                        ballot(vote, ayes & !junk, members(lane)) ^ ballot(vote, ayes | junk, members(lane))
                    }
                    _ => u64::MAX,
                };
            let taint = Taint::of(lanes, u32::MAX.into(), self.traced(junk.origin), bits);
            self.staged_taints.extend(action.outputs.iter().filter_map(|&slot| Some((slot, taint.clone()?))));
        }
        self.work +=
            if matches!(collective, Collective::Match { .. }) { 64 } else { 8 } * lanes.count() as u64;
    }
}

fn ballot(vote: Vote, ayes: u32, members: u32) -> u64 {
    match vote {
        Vote::Ballot => (ayes & members).into(),
        _ => outcome(vote, Tally { ayes: (ayes & members).count_ones(), voters: members.count_ones() }),
    }
}

fn outcome(vote: Vote, Tally { ayes, voters }: Tally) -> u64 {
    match vote {
        Vote::All => (ayes == voters).into(),
        Vote::Any => (ayes > 0).into(),
        Vote::Uniform => (ayes == 0 || ayes == voters).into(),
        Vote::Ballot | Vote::Count => ayes.into(),
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn partners(mode: Shuffle, operand: u32, control: u32) -> [u32; WARP] {
    let mut partners = [0; WARP];
    (0..).zip(&mut partners).for_each(|(lane, found)| *found = mode.partner(lane, operand, control));
    partners
}

fn permute(values: &[u32], partners: &[u32; WARP], shuffled: &mut [u32]) {
    for (values, shuffled) in values.as_chunks::<WARP>().0.iter().zip(shuffled.as_chunks_mut::<WARP>().0) {
        shuffled
            .iter_mut()
            .zip(partners)
            .for_each(|(lane, &partner)| *lane = values[partner as usize % WARP]);
    }
}
