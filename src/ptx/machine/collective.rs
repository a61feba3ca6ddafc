//! Instructions through which threads exchange values. A batch is one block here, so a chunk is a warp.

use super::Machine;
use super::access::reduce;
use super::mask::{Mask, set_bits};
use super::plan::Action;
use crate::ptx::{Collective, Shuffle, Vote};

const WARP: usize = 32;

impl Machine<'_, '_, '_> {
    pub(super) fn collective(&mut self, action: &Action, collective: Collective, lanes: &Mask) {
        let input = |index: usize, lane: usize| self.registers.get(action.inputs[index], lane);
        let tally = |voters: &mut dyn Iterator<Item = usize>| {
            voters.fold(Tally::default(), |tally, voter| tally.with(voter, input(0, voter) != 0))
        };
        let block_tally =
            matches!(collective, Collective::BlockBarrier(Some(_))).then(|| tally(&mut lanes.lanes()));
        if action.outputs.is_empty() {
            return;
        }
        for lane in lanes.lanes() {
            let warp = lane / WARP * WARP;
            let members = || set_bits(lanes.word(lane) & input(1, lane) as u32).map(|bit| warp + bit);
            let results = match collective {
                Collective::Vote(vote) => [tally(&mut members()).result(vote), 0],
                Collective::BlockBarrier(Some(vote)) => [block_tally.unwrap_or_default().result(vote), 0],
                Collective::BlockBarrier(None) | Collective::WarpBarrier => [0, 0],
                Collective::Reduce(kind, ty) => {
                    let values = members().map(|member| input(0, member));
                    [values.reduce(|a, b| reduce(kind, ty, a, b)).unwrap_or(0), 0]
                }
                Collective::Shuffle(mode) => {
                    let partner = partner(mode, lane % WARP, input(1, lane), input(2, lane));
                    let source = partner.map_or(lane, |partner| warp + partner);
                    // What a thread that is not there would give is undefined.
                    let is_present = lanes.word(lane) >> (source % WARP) & 1 == 1;
                    [if is_present { input(0, source) } else { 0 }, partner.is_some().into()]
                }
            };
            for (index, (&slot, bits)) in action.outputs.iter().zip(results).enumerate() {
                self.stage.column(index, &self.registers, slot).set(lane, bits);
            }
        }
        self.work += (WARP * lanes.count()) as u64;
        self.commit_staged(action, lanes);
    }
}

#[derive(Clone, Copy, Default)]
struct Tally {
    ayes: u32,
    noes: u32,
    ballot: u32,
}

impl Tally {
    fn with(self, lane: usize, aye: bool) -> Tally {
        let ballot = self.ballot | u32::from(aye) << (lane % WARP);
        Tally { ayes: self.ayes + u32::from(aye), noes: self.noes + u32::from(!aye), ballot }
    }

    fn result(self, vote: Vote) -> u64 {
        match vote {
            Vote::All => (self.noes == 0).into(),
            Vote::Any => (self.ayes > 0).into(),
            Vote::Uniform => (self.ayes == 0 || self.noes == 0).into(),
            Vote::Ballot => self.ballot.into(),
            Vote::Count => self.ayes.into(),
        }
    }
}

/// The lane of the warp that `lane` reads from, unless that lies outside its segment.
fn partner(mode: Shuffle, lane: usize, operand: u64, control: u64) -> Option<usize> {
    let (lane, operand) = (lane as i32, operand as i32 & 31);
    let (segment, clamp) = (control as i32 >> 8 & 31, control as i32 & 31);
    let bound = lane & segment | clamp & !segment;
    let source = match mode {
        Shuffle::Up => lane - operand,
        Shuffle::Down => lane + operand,
        Shuffle::Butterfly => lane ^ operand,
        Shuffle::Index => lane & segment | operand & !segment,
    };
    (if mode == Shuffle::Up { source >= bound } else { source <= bound }).then_some(source as usize)
}
