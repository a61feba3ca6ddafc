//! Branches, calls, barriers and the instructions of a whole warp.

use super::Decoder;
use super::memory::REDUCTIONS;
use crate::ptx::syntax::Argument;
use crate::ptx::{Collective, Condition, Error, Guard, Operand, Operation, Shuffle, Type, Vote};

impl Decoder<'_, '_> {
    pub(super) fn jump(&mut self) -> Result<(), Error> {
        use Argument::{List, Name};
        self.modifiers.retain(|name| !matches!(*name, "uni" | "idx"));
        match (self.written.opcode, self.arguments) {
            ("bra", [target]) => {
                let label = self.builder.label(target)?;
                self.builder.branch(label);
            }
            ("brx", [index, targets]) => self.jump_table(index, targets)?,
            ("call", [Name(name)]) => self.builder.call(name, &[], &[])?,
            ("call", [Name(name), List(arguments)]) => self.builder.call(name, &[], arguments)?,
            ("call", [List(returns), Name(name)]) => self.builder.call(name, returns, &[])?,
            ("call", [List(returns), Name(name), List(arguments)]) => {
                self.builder.call(name, returns, arguments)?
            }
            ("call", _) => return Err(self.unsupported("calls through pointers cannot run on the CPU")),
            ("ret", []) => self.builder.ret(),
            ("exit", []) => self.builder.emit(Operation::Exit, vec![], vec![]),
            ("trap" | "brkpt", []) => {
                self.builder.emit(Operation::Trap("the kernel trapped"), vec![], vec![])
            }
            _ => return Err(self.wrong_count()),
        }
        Ok(())
    }

    fn jump_table(&mut self, index: &Argument, targets: &Argument) -> Result<(), Error> {
        let ty = Type::bits(32);
        let index = self.builder.source(index, ty)?;
        let labels = self.builder.targets(targets)?;
        let equals = Condition { ty, less: false, equal: true, greater: false, unordered: false, ftz: false };
        self.builder.branch_around(|builder| {
            for (case, label) in (0..).zip(labels) {
                let predicate = builder.temporary(1);
                builder.emit(
                    Operation::Compare(equals),
                    vec![index, Operand::Constant(case)],
                    vec![predicate],
                );
                builder.branch_if(Guard { predicate, negated: false }, label);
            }
            builder.emit(Operation::Trap("the index is past the table of labels"), vec![], vec![]);
            Ok(())
        })
    }

    pub(super) fn barrier(&mut self) -> Result<(), Error> {
        self.modifiers.retain(|name| !matches!(*name, "cta" | "aligned"));
        let (waits, is_for_warp, reduces) = (self.take("sync"), self.take("warp"), self.take("red"));
        let collective = match self.arguments {
            [_members] if waits && is_for_warp => Collective::WarpBarrier,
            [_barrier] if waits => Collective::BlockBarrier(None),
            [_result, _barrier, predicate] if reduces => {
                let vote =
                    self.require_one_of(&[("popc", Vote::Count), ("and", Vote::All), ("or", Vote::Any)])?;
                let ty = self.take_type()?;
                let sources = vec![self.builder.source(predicate, Type::bits(1))?];
                return self.finish(Operation::Collective(Collective::BlockBarrier(Some(vote))), sources, ty);
            }
            _ => return Err(self.unsupported("only barriers for a whole block or warp can run on the CPU")),
        };
        self.builder.emit(Operation::Collective(collective), vec![], vec![]);
        Ok(())
    }

    /// The last source of each of these is the mask of the threads that take part.
    pub(super) fn warp(&mut self) -> Result<(), Error> {
        let (word, predicate) = (Type::bits(32), Type::bits(1));
        let ty = self.take_type()?;
        if ty.packed || ty.format.is_float() || !matches!(ty.width(), 1 | 32) {
            return Err(self.unsupported("its type is unknown"));
        }
        if self.written.opcode == "activemask" {
            let everyone = vec![Operand::Constant(1), Operand::Constant(u32::MAX.into())];
            return self.finish(Operation::Collective(Collective::Vote(Vote::Ballot)), everyone, word);
        }
        self.require_one_of(&[("sync", ())])?;
        match self.written.opcode {
            "vote" => {
                let modes = [
                    ("all", Vote::All),
                    ("any", Vote::Any),
                    ("uni", Vote::Uniform),
                    ("ballot", Vote::Ballot),
                ];
                let vote = self.require_one_of(&modes)?;
                self.simple(Operation::Collective(Collective::Vote(vote)), ty, &[predicate, word])
            }
            "redux" => {
                let kind = self.require_one_of(&REDUCTIONS[..6])?;
                self.simple(Operation::Collective(Collective::Reduce(kind, ty)), ty, &[ty, word])
            }
            _ => {
                use Shuffle::*;
                let mode =
                    self.require_one_of(&[("up", Up), ("down", Down), ("bfly", Butterfly), ("idx", Index)])?;
                let sources = self.sources(&[word; 4])?;
                let results = self.builder.elements(&self.arguments[0])?;
                let results =
                    results.iter().zip([word, predicate]).map(|(result, ty)| self.builder.result(result, ty));
                let results = results.collect::<Result<_, _>>()?;
                self.builder.emit(Operation::Collective(Collective::Shuffle(mode)), sources, results);
                Ok(())
            }
        }
    }
}
