//! How near each case comes to making each of a kernel's conditions false, and true.
//!
//! A comparison's distance is the logarithm of how many values one side must move. Those of the parts of an
//! `and` add up, so that each part shows the way even while the others fail.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::lanes::Lanes;
use crate::format::{Case, Format};
use crate::ptx::{
    Condition, FloatKind, Instruction, IntegerKind, Observer, Operand, Operation, Register, Step,
};

/// The distance of a condition that the case never came to.
pub const UNREACHED: f64 = f64::INFINITY;

/// The distance where the operands give no hint, as from a number to NaN: more than any between 64-bit values.
const NO_HINT: f64 = 65.0;

/// For each condition, the distance to false and then that to true. Zero is an outcome that occurred. Empty if
/// the launch misbehaved.
pub type Distances = Vec<f64>;

/// The comparisons, minima, maxima, joined predicates and guarded branches that depend on the arguments.
pub struct Conditions<'a> {
    lanes: &'a Lanes<'a>,
    /// Each instruction's place among the conditions.
    place_of: Vec<Option<usize>>,
    count: usize,
    /// The outcomes, by their place in [`Distances`], that differ between threads with the same arguments.
    pub by_thread: Vec<bool>,
}

fn is_condition(instruction: &Instruction) -> bool {
    match instruction.operation {
        Operation::Compare(_) => true,
        Operation::Float(float) => matches!(float.kind, FloatKind::Min(_) | FloatKind::Max(_)),
        Operation::Integer(_, ty) | Operation::Move(ty) => ty.format == Format::Bool,
        Operation::Branch(_) => instruction.guard.is_some(),
        _ => false,
    }
}

impl<'a> Conditions<'a> {
    pub fn new(lanes: &'a Lanes<'a>, typical: &Case) -> Result<Self> {
        let mut places = 0..;
        let place_of =
            lanes.instructions().iter().map(|step| is_condition(step).then(|| places.next())?).collect();
        let mut conditions = Conditions { lanes, place_of, count: places.start, by_thread: Vec::new() };
        let alike = conditions.distances(&vec![*typical; lanes.count])?;
        let differs = |outcome| !alike.iter().map(|distances| distances.get(outcome)).all_equal();
        conditions.by_thread = (0..conditions.count)
            .flat_map(|place| [differs(2 * place) || differs(2 * place + 1); 2])
            .collect();
        Ok(conditions)
    }

    pub fn distances(&self, cases: &[Case]) -> Result<Vec<Distances>> {
        self.lanes.each(cases, |cases| {
            let least = vec![vec![UNREACHED; 2 * self.count]; cases.len()];
            let mut recorder = Recorder { conditions: self, least, predicates: FxHashMap::default() };
            if !self.lanes.observe(cases, &mut recorder)? {
                recorder.least.fill(Distances::new());
            }
            Ok(recorder.least)
        })
    }
}

/// The distances to false and to true.
type Pair = [f64; 2];

struct Recorder<'a> {
    conditions: &'a Conditions<'a>,
    least: Vec<Distances>,
    /// What each predicate register holds, by lane.
    predicates: FxHashMap<Register, Vec<Pair>>,
}

/// log2(1 + steps), or near enough: it is linear between powers of two.
fn logarithm(steps: u64) -> f64 {
    ((steps as f64 + 1.0).to_bits() - 1f64.to_bits()) as f64 / (1u64 << 52) as f64
}

fn without_hint(holds: bool) -> Pair {
    if holds { [NO_HINT, 0.0] } else { [0.0, NO_HINT] }
}

fn compared(condition: Condition, a: u64, b: u64) -> Pair {
    let format = condition.ty.format;
    let (a, b) = (a & format.mask(), b & format.mask());
    if format.is_nan(a) || format.is_nan(b) {
        return without_hint(condition.unordered);
    }
    let (steps, is_less) = (format.steps_between(a, b), format.rank(a) < format.rank(b));
    let cross = |needed: bool| if needed { steps.saturating_add(1) } else { 0 };
    let to_orders = [
        (condition.less, cross(steps == 0 || !is_less)),
        (condition.equal, steps),
        (condition.greater, cross(steps == 0 || is_less)),
    ];
    [false, true].map(|outcome| {
        let ways = to_orders.iter().filter(|(holds, _)| *holds == outcome);
        ways.map(|(_, steps)| *steps)
            .min()
            .map_or(if outcome == condition.unordered { NO_HINT } else { UNREACHED }, logarithm)
    })
}

impl Recorder<'_> {
    /// A predicate that an unwatched instruction wrote has no distances, or those of an older value.
    fn predicate(&self, operand: Operand, lane: usize, holds: bool) -> Pair {
        let known = operand.register().and_then(|register| self.predicates.get(&register));
        known
            .map(|pairs| pairs[lane])
            .filter(|pair| pair[usize::from(holds)] == 0.0)
            .unwrap_or(without_hint(holds))
    }

    fn pair(&self, step: &Step, place: usize, lane: usize) -> Pair {
        let source = |index: usize| step.sources[index][place];
        let operand =
            |index: usize| self.predicate(step.instruction.sources[index], lane, source(index) != 0);
        match step.instruction.operation {
            Operation::Compare(condition) => compared(condition, source(0), source(1)),
            Operation::Float(float) => {
                let less = Condition {
                    ty: float.ty,
                    less: true,
                    equal: false,
                    greater: false,
                    unordered: false,
                    ftz: false,
                };
                compared(less, source(0), source(1))
            }
            Operation::Move(_) => operand(0),
            Operation::Integer(IntegerKind::Not, _) => [operand(0)[1], operand(0)[0]],
            Operation::Integer(kind @ (IntegerKind::And | IntegerKind::Or | IntegerKind::Xor), _) => {
                let (a, b) = (operand(0), operand(1));
                match kind {
                    IntegerKind::And => [a[0].min(b[0]), a[1] + b[1]],
                    IntegerKind::Or => [a[0] + b[0], a[1].min(b[1])],
                    _ => [(a[0] + b[0]).min(a[1] + b[1]), (a[0] + b[1]).min(a[1] + b[0])],
                }
            }
            _ => without_hint(step.results[0][place] != 0),
        }
    }

    fn note(&mut self, condition: usize, lane: usize, pair: Pair) {
        for (least, distance) in self.least[lane][2 * condition..].iter_mut().zip(pair) {
            *least = least.min(distance);
        }
    }
}

impl Observer for Recorder<'_> {
    fn wants(&self, instruction: &Instruction) -> bool {
        self.conditions.place_of[instruction.index].is_some()
    }

    fn executed(&mut self, step: &Step) {
        let Some(condition) = self.conditions.place_of[step.instruction.index] else { return };
        let (lanes, cases) = (self.conditions.lanes, self.least.len());
        if let (Operation::Branch(_), Some(guard)) = (step.instruction.operation, step.instruction.guard) {
            for (threads, holds) in [(step.threads, !guard.negated), (step.skipped, guard.negated)] {
                for (_, lane) in lanes.of(threads, cases) {
                    self.note(
                        condition,
                        lane,
                        self.predicate(Operand::Register(guard.predicate), lane, holds),
                    );
                }
            }
            return;
        }
        let pairs = lanes
            .of(step.threads, cases)
            .map(|(place, lane)| (lane, self.pair(step, place, lane)))
            .collect_vec();
        pairs.iter().for_each(|&(lane, pair)| self.note(condition, lane, pair));
        if let Some(&result) = step.instruction.results.first() {
            let held = self.predicates.entry(result).or_insert_with(|| vec![[NO_HINT; 2]; cases]);
            pairs.into_iter().for_each(|(lane, pair)| held[lane] = pair);
        }
    }
}
