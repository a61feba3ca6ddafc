//! Which instruction made the value that each source reads.

use std::collections::HashMap;

use super::flow::Flow;
use crate::ptx::lower::Code;
use crate::ptx::{Error, Register};

/// What a register holds at some point.
#[derive(Clone, Copy, PartialEq)]
enum Holds {
    /// No path has been followed here yet.
    Unreached,
    ResultOf(usize),
    /// It depends on the path, or was never written.
    Mixed,
}

pub struct Values {
    pub flow: Flow,
    /// For each instruction and each register that it reads, the only instruction that can have written it.
    origins: Vec<Vec<(Register, usize)>>,
    /// For each instruction, whether its result also reaches a place where paths with other values join.
    pub is_merged: Vec<bool>,
    /// For each register, the instructions that write it, ascending.
    writers: Vec<Vec<usize>>,
}

impl Values {
    pub fn new(code: &Code) -> Result<Values, Error> {
        let flow = Flow::new(&code.instructions, |_| false);
        let live_in = flow.live_in(code)?;
        let mut writers = vec![Vec::new(); code.widths.len()];
        for (index, instruction) in code.instructions.iter().enumerate() {
            instruction.results.iter().for_each(|register| writers[register.index()].push(index));
        }
        let count = code.instructions.len();
        let mut values =
            Values { flow, origins: vec![Vec::new(); count], is_merged: vec![false; count], writers };
        let on_entry = values.propagate(code, &live_in);
        for (block, registers) in live_in.iter().enumerate() {
            let holds = registers.iter().copied().zip(on_entry[block].iter().copied()).collect();
            values.walk(code, block, holds);
        }
        Ok(values)
    }

    /// What each live register holds on entry to each block.
    fn propagate(&mut self, code: &Code, live_in: &[Vec<Register>]) -> Vec<Vec<Holds>> {
        let mut on_entry: Vec<_> = live_in.iter().map(|live| vec![Holds::Unreached; live.len()]).collect();
        let mut pending: Vec<_> = live_in[0].iter().map(|&register| (0, register, Holds::Mixed)).collect();
        for (number, block) in self.flow.blocks.iter().enumerate() {
            for &successor in &block.successors {
                for &register in &live_in[successor] {
                    if let Some(writer) = self.last_writer(register, number) {
                        // A guarded write may leave the old value, which is why the two count as merged.
                        let is_guarded = code.instructions[writer].guard.is_some();
                        pending.push((
                            successor,
                            register,
                            if is_guarded { Holds::Mixed } else { Holds::ResultOf(writer) },
                        ));
                    }
                }
            }
        }
        while let Some((block, register, arriving)) = pending.pop() {
            let Ok(position) = live_in[block].binary_search(&register) else { continue };
            let old = on_entry[block][position];
            let new = if old == Holds::Unreached || old == arriving { arriving } else { Holds::Mixed };
            for holds in [old, arriving] {
                if let (Holds::ResultOf(writer), Holds::Mixed) = (holds, new) {
                    self.is_merged[writer] = true;
                }
            }
            on_entry[block][position] = new;
            if new != old && self.last_writer(register, block).is_none() {
                pending.extend(self.flow.blocks[block].successors.iter().map(|&next| (next, register, new)));
            }
        }
        on_entry
    }

    fn last_writer(&self, register: Register, block: usize) -> Option<usize> {
        let (writers, range) = (&self.writers[register.index()], &self.flow.blocks[block].range);
        writers[..writers.partition_point(|&writer| writer < range.end)]
            .last()
            .copied()
            .filter(|&last| last >= range.start)
    }

    fn walk(&mut self, code: &Code, block: usize, mut holds: HashMap<Register, Holds>) {
        for index in self.flow.blocks[block].range.clone() {
            let instruction = &code.instructions[index];
            for register in instruction.reads() {
                if let Some(&Holds::ResultOf(writer)) = holds.get(&register) {
                    self.origins[index].push((register, writer));
                }
            }
            for &register in &instruction.results {
                if instruction.guard.is_none() {
                    holds.insert(register, Holds::ResultOf(index));
                } else {
                    self.is_merged[index] = true;
                    if let Some(Holds::ResultOf(overwritten)) = holds.insert(register, Holds::Mixed) {
                        self.is_merged[overwritten] = true;
                    }
                }
            }
        }
    }

    /// The unguarded instruction whose result `reader` finds in `register`, if there is just one.
    pub fn origin(&self, reader: usize, register: Register) -> Option<usize> {
        self.origins[reader].iter().find(|(read, _)| *read == register).map(|&(_, writer)| writer)
    }

    /// The same for source number `position`.
    pub fn source_origin(&self, code: &Code, reader: usize, position: usize) -> Option<usize> {
        self.origin(reader, code.instructions[reader].sources.get(position)?.register()?)
    }

    /// Whether what `earlier` read from `register` is sure to be there still at `later`, which uses its result.
    pub fn survives(&self, register: Register, earlier: usize, later: usize) -> bool {
        let writers = &self.writers[register.index()];
        if earlier < later && self.flow.block_of[earlier] == self.flow.block_of[later] {
            return writers
                .get(writers.partition_point(|&writer| writer < earlier))
                .is_none_or(|&next| next >= later);
        }
        writers.is_empty() || (writers.len() == 1 && self.origin(earlier, register).is_some())
    }

    pub fn writers(&self, register: Register) -> &[usize] {
        &self.writers[register.index()]
    }

    /// Whether the register is older than this analysis. Each one that a pass adds is written once.
    pub fn knows(&self, register: Register) -> bool {
        register.index() < self.writers.len()
    }
}
