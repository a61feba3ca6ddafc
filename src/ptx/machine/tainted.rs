//! Follows values that were never written through the registers, until they are dropped or used.

use super::findings::spread::Spread;
use super::findings::taint::{Origin, Taint};
use super::mask::Mask;
use super::plan::{Action, Input};
use super::state::Machine;
use crate::ptx::operation::{Background, Collective, Operation};
use crate::ptx::trap::Trap;

impl Machine<'_> {
    /// The origin of what the current instruction makes from a tainted source.
    pub(super) fn traced(&self, origin: Origin) -> Origin {
        if let Origin::Start = origin { Origin::Register(self.current) } else { origin }
    }

    pub(super) fn require_written(&self, input: Input, lanes: &Mask, what: &str) -> Result<(), Trap> {
        let Some((lane, origin)) = self.batch.taints.first(input, lanes) else { return Ok(()) };
        let complaint = format!("bases {what} on a value that was never written");
        Err(self.unwritten_use(origin, self.current, self.batch.first_thread + lane as u64, &complaint))
    }

    /// Before an instruction runs: checks what steers it, and works out the taints of a pure one's results.
    /// `lanes` are those of `reached` whose guard holds. Returns whether it has to do with any taint.
    #[inline(always)]
    pub(super) fn stage_taints(
        &mut self,
        action: &Action,
        reached: &Mask,
        lanes: &Mask,
    ) -> Result<bool, Trap> {
        let is_tainted = |input: Input| self.batch.taints.of(input).is_some();
        if action.inputs.iter().any(|&input| is_tainted(input))
            || action.guard.is_some_and(|(slot, _)| is_tainted(Input::Slot(slot)))
        {
            return self.spread_taints(action, reached, lanes).map(|()| true);
        }
        Ok(action.outputs.iter().any(|&slot| is_tainted(Input::Slot(slot))))
    }

    #[inline(never)]
    fn spread_taints(&mut self, action: &Action, reached: &Mask, lanes: &Mask) -> Result<(), Trap> {
        let guard = action.guard.map(|(slot, _)| Input::Slot(slot));
        if action.functions.is_empty() {
            guard.map_or(Ok(()), |guard| self.require_written(guard, reached, "a branch"))?;
            let steering = match action.operation {
                Operation::Load(_) | Operation::Store(_) | Operation::Atomic(..) => &action.inputs[..1],
                Operation::Background(Background::Copy { .. }) => {
                    // A thread that reads no bytes uses no address.
                    let reading = lanes.retain(|lane| self.batch.registers.get(action.inputs[2], lane) != 0);
                    self.require_written(action.inputs[1], &reading, "an address")?;
                    self.require_written(action.inputs[2], lanes, "an address")?;
                    &action.inputs[..1]
                }
                Operation::Background(_) | Operation::Phase(..) => &action.inputs[..],
                Operation::Collective(Collective::Shuffle(_)) => &action.inputs[1..],
                _ => &[],
            };
            return steering.iter().try_for_each(|&input| self.require_written(input, lanes, "an address"));
        }
        self.stage_spread(action, lanes);
        // A guard on a pure instruction only selects, and what it selects may yet be dropped.
        if let Some(guard) = guard.and_then(|guard| self.batch.taints.of(guard)) {
            let taint = Taint::whole(guard.lanes.intersection(reached), self.traced(guard.origin));
            self.staged_taints.extend(action.outputs.iter().filter_map(|&slot| Some((slot, taint.clone()?))));
        }
        Ok(())
    }

    fn stage_spread(&mut self, action: &Action, lanes: &Mask) {
        let taints = action.inputs.iter().filter_map(|&input| self.batch.taints.of(input));
        let Some((_, origin)) = action.inputs.iter().find_map(|&input| self.batch.taints.first(input, lanes))
        else {
            return;
        };
        let (origin, are_whole) = (self.traced(origin), taints.clone().all(Taint::is_whole));
        let mut spoiled = taints.fold(Mask::EMPTY, |all, taint| all.union(&taint.lanes)).intersection(lanes);
        self.work += 100;
        let is_whole = match (action.operation, &action.inputs[..]) {
            (Operation::Select(_), &[a, b, predicate])
                if are_whole && self.batch.taints.of(predicate).is_none() =>
            {
                let chooses_a = self.holds(predicate, &spoiled);
                let lanes_of = |input| self.batch.taints.of(input).map_or(&Mask::EMPTY, |taint| &taint.lanes);
                spoiled = lanes_of(a)
                    .intersection(&chooses_a)
                    .union(&lanes_of(b).intersection(&spoiled.without(&chooses_a)));
                true
            }
            (Operation::Move(_), _) => are_whole,
            _ => action.spread == Spread::Whole,
        };
        let (plan, batch) = (self.plan, &self.batch);
        let instruction = &plan.instructions[self.current];
        for (result, (&slot, function)) in action.outputs.iter().zip(&action.functions).enumerate() {
            let bits = |lane: usize| {
                let (mut values, mut junk) = ([0; 4], [0; 4]);
                for (k, (&input, source)) in action.inputs.iter().zip(&instruction.sources).enumerate() {
                    let own = source.register().map_or(0, |register| plan.bits_of(register));
                    (values[k], junk[k]) =
                        (batch.registers.get(input, lane), batch.taints.bits(input, lane) & own);
                }
                action.spread.bits(function.as_ref(), result, values, junk)
            };
            let taint = match is_whole {
                true => Taint::whole(spoiled.clone(), origin),
                false => Taint::of(&spoiled, plan.bits_of(instruction.results[result]), origin, bits),
            };
            self.staged_taints.extend(taint.map(|taint| (slot, taint)));
        }
    }

    /// After an instruction has run: its results have the staged taints, and no others.
    #[inline(never)]
    pub(super) fn commit_taints(&mut self, action: &Action, lanes: &Mask) {
        for &slot in &action.outputs {
            let is_shared = self.is_shared(slot);
            self.batch.taints.remove(slot, is_shared.then_some(lanes));
        }
        self.staged_taints.drain(..).for_each(|(slot, taint)| self.batch.taints.add(slot, taint));
    }
}
