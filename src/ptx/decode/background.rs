//! Asynchronous copies, the groups in which they are waited for, and `mbarrier`.

use super::Decoder;
use crate::ptx::syntax::Argument;
use crate::ptx::{
    Access, Background, Conversion, Error, IntegerKind, MemoryOrder, Operand, Operation, PhaseOp, Queue,
    Reach, Space, Type,
};

const ZERO: Operand = Operand::Constant(0);

impl Decoder<'_, '_> {
    fn background(&mut self, background: Background, sources: Vec<Operand>) -> Result<(), Error> {
        self.builder.emit(Operation::Background(background), sources, vec![]);
        Ok(())
    }

    fn word(&mut self, argument: &Argument) -> Result<Operand, Error> {
        self.builder.source(argument, Type::bits(32))
    }

    pub(super) fn number(&mut self, argument: &Argument) -> Result<u32, Error> {
        let number = self.word(argument)?.constant().map(|bits| bits as u32);
        number.ok_or_else(|| self.unsupported("an operand must be a constant"))
    }

    /// Decodes `commit_group`, `wait_group` or `wait_all`, if the instruction is one of them.
    fn group(&mut self, queue: Queue) -> Result<bool, Error> {
        if self.take("wait_group") {
            self.take("read");
            let [latest] = self.exactly()?;
            let latest = self.number(latest)?;
            self.background(Background::Wait(queue, latest), vec![])?;
        } else if let Some(waits) = self.take_one_of(&[("commit_group", false), ("wait_all", true)]) {
            self.exactly::<0>()?;
            self.background(Background::Commit(queue), vec![])?;
            if waits {
                self.background(Background::Wait(queue, 0), vec![])?;
            }
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// The `wgmma` instructions that multiply nothing.
    pub(super) fn product_group(&mut self) -> Result<(), Error> {
        self.modifiers.retain(|name| !matches!(*name, "sync" | "aligned"));
        match self.take("fence") || self.group(Queue::Products)? {
            true => Ok(()),
            false => Err(self.unsupported("a modifier is missing or unknown")),
        }
    }

    fn place(&mut self, argument: &Argument) -> Result<(Operand, Access), Error> {
        let space = self.take_with(Space::parse).unwrap_or(Space::Generic);
        self.builder.address_as_written(argument, space, Type::bits(64))
    }

    pub(super) fn copy(&mut self) -> Result<(), Error> {
        self.require_one_of(&[("async", ())])?;
        if self.take("mbarrier") {
            return self.attach_copies();
        }
        let is_bulk = self.take("bulk");
        if self.group(if is_bulk { Queue::BulkCopies } else { Queue::Copies })? {
            return Ok(());
        }
        if is_bulk && self.take("prefetch") {
            self.modifiers.clear();
            return Ok(());
        }
        self.drop_hints();
        if is_bulk && self.take("tensor") {
            return self.copy_tile();
        }
        let [to, from, size, rest @ ..] = self.arguments else { return Err(self.wrong_count()) };
        let ((to_base, to), (from_base, from)) = (self.place(to)?, self.place(from)?);
        let mut sources = vec![to_base, from_base];
        match (is_bulk, to.space, from.space, rest) {
            (false, Space::Shared, Space::Global, [] | [_]) => {
                let bytes = match self.number(size)? {
                    bytes @ (4 | 8 | 16) => bytes as u8,
                    _ => return Err(self.unsupported("it copies 4, 8 or 16 bytes")),
                };
                sources.push(self.bytes_read(rest.first(), bytes)?);
                self.background(Background::Copy { to, from, bytes }, sources)
            }
            (true, Space::Shared, Space::Global, [barrier]) if self.take("mbarrier::complete_tx::bytes") => {
                sources.extend([self.word(size)?, self.barrier_address(barrier)?]);
                self.background(Background::BulkCopy { to, from }, sources)
            }
            (true, Space::Global, Space::Shared, []) if self.take("bulk_group") => {
                sources.push(self.word(size)?);
                self.background(Background::BulkCopy { to, from }, sources)
            }
            _ => Err(self.unsupported("it has no such form")),
        }
    }

    /// The address in shared memory of the `mbarrier` that hears of a bulk copy.
    pub(super) fn barrier_address(&mut self, barrier: &Argument) -> Result<Operand, Error> {
        let (base, access) = self.builder.address(barrier, Space::Shared, Type::bits(64))?;
        let add = Operation::Integer(IntegerKind::Add, Type::bits(64));
        Ok(self.builder.compute(add, vec![base, Operand::Constant(access.offset as u64)], 64))
    }

    /// The last operand of a `cp.async` is a size, or a predicate that says to read nothing.
    fn bytes_read(&mut self, argument: Option<&Argument>, bytes: u8) -> Result<Operand, Error> {
        let all = Operand::Constant(bytes.into());
        let Some(argument) = argument else { return Ok(all) };
        self.word(argument).or_else(|_| {
            let ignores = self.builder.source(argument, Type::bits(1))?;
            Ok(self.builder.compute(Operation::Select(Type::bits(32)), vec![ZERO, all, ignores], 32))
        })
    }

    fn barrier_place(&mut self, argument: &Argument) -> Result<(Operand, Access), Error> {
        self.require_one_of(&[("b64", ())])?;
        self.take_order();
        let (base, access) = self.place(argument)?;
        Ok((base, Access { order: MemoryOrder::Release(Reach::Block), ..access }))
    }

    fn attach_copies(&mut self) -> Result<(), Error> {
        self.require_one_of(&[("arrive", ())])?;
        let [barrier] = self.exactly()?;
        let (base, access) = self.barrier_place(barrier)?;
        self.builder.emit(Operation::Phase(PhaseOp::AttachCopies, access), vec![base], vec![]);
        // Otherwise it raises the count by the arrival that it makes.
        if self.take("noinc") {
            let arrive = Operation::Phase(PhaseOp::Arrive { leaves: false }, access);
            self.builder.emit(arrive, vec![base, Operand::Constant(1), ZERO], vec![]);
        }
        Ok(())
    }

    pub(super) fn phase(&mut self) -> Result<(), Error> {
        let verb = if self.modifiers.is_empty() { "" } else { self.modifiers.remove(0) };
        let (arrive, one) = (PhaseOp::Arrive { leaves: verb == "arrive_drop" }, Operand::Constant(1));
        let (op, result, barrier, operands) = match (verb, self.arguments) {
            ("init", [barrier, count]) => (PhaseOp::Initialize, None, barrier, vec![self.word(count)?]),
            ("inval", [barrier]) => (PhaseOp::Invalidate, None, barrier, vec![]),
            ("expect_tx", [barrier, bytes]) => (arrive, None, barrier, vec![ZERO, self.word(bytes)?]),
            ("complete_tx", [barrier, bytes]) => {
                let (negate, bytes) =
                    (Operation::Integer(IntegerKind::Sub, Type::bits(32)), self.word(bytes)?);
                (arrive, None, barrier, vec![ZERO, self.builder.compute(negate, vec![ZERO, bytes], 32)])
            }
            ("arrive" | "arrive_drop", [phase, barrier, rest @ ..]) if rest.len() <= 1 => {
                self.take("noComplete");
                let operands = match rest.first().map(|number| self.word(number)).transpose()? {
                    Some(bytes) if self.take("expect_tx") => vec![one, bytes],
                    count => vec![count.unwrap_or(one), ZERO],
                };
                (arrive, Some((phase, 64)), barrier, operands)
            }
            ("test_wait" | "try_wait", [is_over, barrier, phase] | [is_over, barrier, phase, _]) => {
                let phase = match self.take("parity") {
                    true => self.word(phase)?,
                    false => {
                        let narrow = Operation::Convert(Conversion::plain(Type::bits(64), Type::bits(32)));
                        let phase = self.builder.source(phase, Type::bits(64))?;
                        self.builder.compute(narrow, vec![phase], 32)
                    }
                };
                (PhaseOp::Test, Some((is_over, 1)), barrier, vec![phase])
            }
            _ => return Err(self.unsupported("it has no such form")),
        };
        let (base, access) = self.barrier_place(barrier)?;
        let result =
            result.map(|(result, width)| self.builder.result(result, Type::bits(width))).transpose()?;
        self.builder.emit(
            Operation::Phase(op, access),
            [vec![base], operands].concat(),
            Vec::from_iter(result),
        );
        Ok(())
    }
}
