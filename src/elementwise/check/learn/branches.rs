//! Drives towards each outcome of a condition that no input has had, by making its distance smaller.
//!
//! A pursuit tries steps of many sizes along each argument, and along the line to another case that comes near
//! too, which keeps it inside a slanted window that guards the condition.

use anyhow::Result;
use itertools::Itertools;

use crate::elementwise::generate::{Draw, Generator, with};
use crate::elementwise::trace::{Conditions, Distances, Lanes, UNREACHED};
use crate::format::{Case, MAX_ARITY, Random, ldexp};
use crate::oracle::Argument;

/// A distance can have a false minimum, so an outcome is pursued from this many binades in turn.
const STARTS: usize = 4;

/// A pursuit ends after this many rounds in a row with no progress.
const PATIENCE: u32 = 4;

/// Less than this, in the logarithm of a distance, only polishes a minimum that is not zero.
const PROGRESS: f64 = 1.0 / 16384.0;

/// After a step of 2^k values helped, the next round tries these powers around k.
const NEXT_POWERS: std::ops::RangeInclusive<i32> = -9..=2;

/// Where no step along an argument helps, as among tiny values, this many fresh values of it are tried.
const FRESH_VALUES: usize = 12;

/// A launch counts as at least this many cases, however few it holds.
const LEAST_LAUNCH_COST: usize = 32;

/// The line through two cases counts as one more direction.
const LINE: usize = MAX_ARITY;

#[derive(Default)]
pub struct Driven {
    /// A case for each outcome that the seeds did not have.
    pub reached: Vec<Case>,
    /// Cases whose launch misbehaved.
    pub stopped: Vec<Case>,
}

/// An outcome that no case has had, by its place in [`Distances`].
struct Goal {
    outcome: usize,
    /// The nearest cases, nearest first, from different binades.
    nearest: Vec<(f64, Case)>,
    /// The binades from which it has been pursued, or to which a pursuit led.
    visited: Vec<Binades>,
    starts: usize,
    pursuit: Option<Pursuit>,
}

type Binades = [i32; MAX_ARITY];

#[derive(Clone, Copy)]
struct Pursuit {
    case: Case,
    distance: f64,
    /// For each direction, the power of two of the step that last helped.
    powers: [Option<i32>; LINE + 1],
    idle_rounds: u32,
}

struct Move {
    goal: usize,
    case: Case,
    direction: usize,
    /// The power of two of the step, if it is one.
    power: Option<i32>,
}

struct Driver<'a> {
    generator: &'a Generator,
    goals: Vec<Goal>,
    driven: Driven,
}

/// `runs` says which cases may be tried.
pub fn drive(
    lanes: &Lanes,
    generator: &Generator,
    runs: &dyn Fn(&Case) -> bool,
    typical: &Case,
    seeds: &[Case],
    random: &mut Random,
    budget: usize,
) -> Result<Driven> {
    let conditions = Conditions::new(lanes, typical)?;
    let goal = |outcome| Goal { outcome, nearest: Vec::new(), visited: Vec::new(), starts: 0, pursuit: None };
    let goals = conditions.by_thread.iter().positions(|by_thread| !by_thread).map(goal).collect();
    let mut driver = Driver { generator, goals, driven: Driven::default() };
    driver.take_in(seeds, &conditions.distances(seeds)?);
    driver.driven.reached.clear();

    let mut spent = 0;
    while spent < budget && driver.driven.stopped.is_empty() {
        let mut moves = driver.moves(random);
        if moves.is_empty() {
            break;
        }
        moves.retain(|step| runs(&step.case));
        moves.sort_by_key(|step| lanes.launch_key(&step.case));
        let cases = moves.iter().map(|step| step.case).collect_vec();
        spent += cases.len().max(LEAST_LAUNCH_COST * lanes.launches(&cases).len().max(1));
        let distances = conditions.distances(&cases)?;
        driver.advance(&moves, &distances);
        driver.take_in(&cases, &distances);
    }
    Ok(driver.driven)
}

fn binades(generator: &Generator, case: &Case) -> Binades {
    std::array::from_fn(|index| generator.axes.get(index).map_or(0, |axis| axis.format.binade(case[index])))
}

impl Driver<'_> {
    /// Any case may come nearer to any goal, or reach it.
    fn take_in(&mut self, cases: &[Case], distances: &[Distances]) {
        let generator = self.generator;
        for (case, distances) in cases.iter().zip(distances) {
            if distances.is_empty() {
                self.driven.stopped.extend((!self.goals.is_empty()).then_some(case));
                continue;
            }
            let open = self.goals.len();
            self.goals.retain(|goal| distances[goal.outcome] > 0.0);
            if self.goals.len() < open {
                self.driven.reached.push(*case);
            }
            // No step leads away from NaN.
            if generator.axes.iter().zip(case).all(|(axis, &bits)| !axis.format.is_nan(bits)) {
                self.goals.iter_mut().for_each(|goal| goal.offer(generator, distances[goal.outcome], case));
            }
        }
    }

    fn moves(&mut self, random: &mut Random) -> Vec<Move> {
        let mut moves = Vec::new();
        for index in 0..self.goals.len() {
            let (earlier, [goal, ..]) = self.goals.split_at_mut(index) else { continue };
            goal.start(self.generator, earlier);
            let Some(pursuit) = goal.pursuit else { continue };
            let partner = goal.nearest[random.below(goal.nearest.len())].1;
            let arity = self.generator.axes.len();
            for direction in (0..arity).chain((arity > 1 && partner != pursuit.case).then_some(LINE)) {
                for (power, sign) in
                    self.powers(&pursuit, direction, random).into_iter().cartesian_product([1.0, -1.0])
                {
                    let steps = sign * ldexp(1.0 + random.below(256) as f64 / 256.0, power);
                    let case = self.moved(&pursuit.case, &partner, direction, steps);
                    moves.push(Move { goal: index, case, direction, power: Some(power) });
                }
                if let (Some(axis), None) = (self.generator.axes.get(direction), pursuit.powers[direction]) {
                    let fresh = (0..FRESH_VALUES)
                        .map(|_| with(pursuit.case, direction, axis.value(Draw::random(random), None)));
                    moves.extend(fresh.map(|case| Move { goal: index, case, direction, power: None }));
                }
            }
        }
        moves
    }

    /// The sizes of step to try: near the last that helped, or else a few of all.
    fn powers(&self, pursuit: &Pursuit, direction: usize, random: &mut Random) -> Vec<i32> {
        let axis = &self.generator.axes[direction % LINE];
        let width = if axis.argument == Argument::Degree { 4 } else { axis.format.width().min(62) as i32 };
        let powers = match pursuit.powers[direction] {
            Some(last) => NEXT_POWERS
                .map(|offset| last + offset)
                .filter(|power| (0..width).contains(power))
                .collect_vec(),
            None => (0..width).rev().skip(random.below(2)).step_by(2).collect(),
        };
        // Each value of a by-value argument costs a whole launch.
        let is_dear = if direction == LINE {
            self.generator.axes.iter().any(|axis| axis.by_value)
        } else {
            axis.by_value
        };
        let stride = if is_dear { powers.len().div_ceil(6).max(1) } else { 1 };
        powers.into_iter().skip(random.below(stride)).step_by(stride).collect()
    }

    fn moved(&self, case: &Case, partner: &Case, direction: usize, steps: f64) -> Case {
        let axes = &self.generator.axes;
        if let Some(axis) = axes.get(direction) {
            let (format, bits) = (axis.format, case[direction]);
            let is_degree = axis.argument == Argument::Degree;
            let moved = if is_degree {
                format.nearest(format.to_f64(bits) + steps.trunc())
            } else {
                format.step(bits, steps as i64)
            };
            return with(*case, direction, moved);
        }
        // The argument that changes most for its size moves by about `steps` values.
        let ends = |index: usize| [case, partner].map(|end| axes[index].format.to_f64(end[index]));
        let spans = (0..axes.len()).map(|index| {
            let [from, to] = ends(index);
            ldexp(((to - from) / from).abs(), axes[index].format.precision() as i32)
        });
        let share = steps / spans.filter(|span| span.is_finite()).fold(1.0, f64::max);
        (0..axes.len()).fold(*case, |moved, index| {
            let [from, to] = ends(index);
            with(moved, index, axes[index].format.nearest(from + share * (to - from)))
        })
    }

    /// Takes the best move of each pursuit.
    fn advance(&mut self, moves: &[Move], distances: &[Distances]) {
        let by_goal = moves.iter().zip(distances).into_group_map_by(|(step, _)| step.goal);
        for (index, goal) in self.goals.iter_mut().enumerate() {
            let Some(pursuit) = &mut goal.pursuit else { continue };
            let before = *pursuit;
            let tried = by_goal.get(&index).into_iter().flatten();
            let reaching = tried.filter_map(|(step, distances)| Some((*step, *distances.get(goal.outcome)?)));
            let (mut best, mut is_level) = ([before.distance; LINE + 1], true);
            pursuit.powers = Default::default();
            for (step, distance) in reaching {
                is_level &= distance == before.distance || distance == UNREACHED;
                if distance < best[step.direction] {
                    (best[step.direction], pursuit.powers[step.direction]) = (distance, step.power);
                }
                if distance < pursuit.distance {
                    (pursuit.distance, pursuit.case) = (distance, step.case);
                }
            }
            pursuit.idle_rounds =
                if pursuit.distance < before.distance - PROGRESS { 0 } else { before.idle_rounds + 1 };
            if pursuit.idle_rounds >= PATIENCE || is_level {
                goal.visited.push(binades(self.generator, &pursuit.case));
                goal.pursuit = None;
            }
        }
    }
}

impl Goal {
    fn offer(&mut self, generator: &Generator, distance: f64, case: &Case) {
        if distance >= self.nearest.get(STARTS - 1).map_or(UNREACHED, |(farthest, _)| *farthest) {
            return;
        }
        self.nearest
            .insert(self.nearest.partition_point(|(nearer, _)| *nearer <= distance), (distance, *case));
        self.nearest = self
            .nearest
            .iter()
            .copied()
            .unique_by(|(_, case)| binades(generator, case))
            .take(STARTS)
            .collect();
    }

    /// Begins a pursuit if there is none. A comparison and its branch are one goal twice, so it waits for a twin.
    fn start(&mut self, generator: &Generator, earlier: &[Goal]) {
        if self.pursuit.is_some() || self.starts == STARTS {
            return;
        }
        if earlier.iter().any(|other| other.nearest == self.nearest) {
            return;
        }
        let fresh = self.nearest.iter().find(|(_, case)| !self.visited.contains(&binades(generator, case)));
        if let Some(&(distance, case)) = fresh {
            self.visited.push(binades(generator, &case));
            self.starts += 1;
            self.pursuit = Some(Pursuit { case, distance, powers: Default::default(), idle_rounds: 0 });
        }
    }
}
