//! Branches, calls, barriers and the instructions of a whole warp.

use super::Decoder;
use super::memory::REDUCTIONS;
use crate::format::Format;
use crate::ptx::syntax::Argument;
use crate::ptx::{
    Accuracy, Clamp, Collective, Condition, Error, Extremum, FloatKind, FloatOp, Guard, Operand, Operation,
    Rounding, Shuffle, Type, Vote,
};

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
        let word = Type::bits(32);
        self.modifiers.retain(|name| !matches!(*name, "cta" | "aligned"));
        if self.take("warp") {
            self.require_one_of(&[("sync", ())])?;
            let [members] = self.exactly()?;
            let sources = vec![self.builder.source(members, word)?];
            self.builder.emit(Operation::Collective(Collective::WarpBarrier), sources, vec![]);
            return Ok(());
        }
        if self.take("cluster") {
            return Err(self.unsupported("clusters cannot run on the CPU"));
        }
        let (collective, operands, vote) = match (self.take("red"), self.arguments) {
            (true, [result, operands @ .., predicate]) => {
                let vote =
                    self.require_one_of(&[("popc", Vote::Count), ("and", Vote::All), ("or", Vote::Any)])?;
                (Collective::BlockBarrier(Some(vote)), operands, Some((result, self.take_type()?, predicate)))
            }
            (true, _) => return Err(self.wrong_count()),
            (false, operands) => {
                let kinds = [("sync", Collective::BlockBarrier(None)), ("arrive", Collective::Arrival)];
                (self.require_one_of(&kinds)?, operands, None)
            }
        };
        let mut sources = match operands {
            [number] => vec![self.builder.source(number, word)?, Operand::Constant(0)],
            [number, count] => vec![self.builder.source(number, word)?, self.builder.source(count, word)?],
            _ => return Err(self.wrong_count()),
        };
        let mut results = Vec::new();
        if let Some((result, ty, predicate)) = vote {
            sources.push(self.builder.source(predicate, Type::bits(1))?);
            results.push(self.builder.result(result, ty)?);
        }
        // Threads whose guard fails must not be counted as arrived.
        self.builder.branch_around(|builder| {
            builder.emit(Operation::Collective(collective), sources, results);
            Ok(())
        })
    }

    /// Emits a warp's instruction whose first argument is `word` or `word|predicate`.
    fn with_predicate(&mut self, collective: Collective, sources: &[Type]) -> Result<(), Error> {
        let sources = self.sources(sources)?;
        let results = self.builder.elements(&self.arguments[0])?;
        let results =
            results.iter().zip([32, 1]).map(|(result, width)| self.builder.result(result, Type::bits(width)));
        let results = results.collect::<Result<_, _>>()?;
        self.builder.emit(Operation::Collective(collective), sources, results);
        Ok(())
    }

    pub(super) fn elect(&mut self) -> Result<(), Error> {
        self.require_one_of(&[("sync", ())])?;
        self.with_predicate(Collective::Elect, &[Type::bits(32)])
    }

    pub(super) fn match_values(&mut self) -> Result<(), Error> {
        self.require_one_of(&[("sync", ())])?;
        let all = self.require_one_of(&[("any", false), ("all", true)])?;
        let ty = self.require_one_of(&[("b32", Type::bits(32)), ("b64", Type::bits(64))])?;
        self.with_predicate(Collective::Match { all }, &[ty, Type::bits(32)])
    }

    fn reduce_floats(&mut self, ty: Type) -> Result<(), Error> {
        self.require_one_of(&[("sync", ())])?;
        let extremum = Extremum { keeps_nan: self.take("NaN"), xor_sign: false };
        let kind =
            self.require_one_of(&[("min", FloatKind::Min(extremum)), ("max", FloatKind::Max(extremum))])?;
        let op = FloatOp {
            kind,
            ty,
            rounding: Rounding::NearestEven,
            accuracy: Accuracy::Rounded,
            ftz: false,
            clamp: Clamp::None,
        };
        let mut sources = self.sources(&[ty, Type::bits(32)])?;
        if self.take("abs") {
            let abs = Operation::Float(FloatOp { kind: FloatKind::Abs, ..op });
            sources[0] = self.builder.compute(abs, vec![sources[0]], 32);
        }
        self.finish(Operation::Collective(Collective::ReduceFloats(op)), sources, ty)
    }

    /// The last source of each of these is the mask of the threads that take part.
    pub(super) fn warp(&mut self) -> Result<(), Error> {
        let (word, predicate) = (Type::bits(32), Type::bits(1));
        let ty = self.take_type()?;
        if self.written.opcode == "redux" && ty == Format::F32.into() {
            return self.reduce_floats(ty);
        }
        if ty.packed || ty.format.is_float() || !matches!(ty.width(), 1 | 32) {
            return Err(self.unsupported("its type is unknown"));
        }
        if self.written.opcode == "activemask" {
            return self.simple(Operation::Collective(Collective::Present), word, &[]);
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
                self.with_predicate(Collective::Shuffle(mode), &[word; 4])
            }
        }
    }
}
