//! `ldmatrix`, `stmatrix` and `movmatrix`. Each thread reads or writes the row whose address it gives.

use super::form::WORD;
use crate::ptx::decode::Decoder;
use crate::ptx::matrix::Op;
use crate::ptx::{Access, Collective, Error, IntegerKind, Operand, Operation, Shuffle, Space};

impl Decoder<'_, '_> {
    pub(super) fn move_rows(&mut self) -> Result<(), Error> {
        if !(self.take("m8n8") && self.take("b16")) {
            return Err(self.no_such_form());
        }
        let transposed = self.take("trans");
        if self.written.opcode == "movmatrix" {
            return self.simple(Operation::Matrix(Op::Transpose), WORD, &[WORD]);
        }
        let matrices = self.require_one_of(&[("x1", 1), ("x2", 2), ("x4", 4)])?;
        let space = self.take_with(Space::parse).unwrap_or(Space::Generic);
        let [first, second] = self.exactly()?;
        let loads = self.written.opcode == "ldmatrix";
        let (mut base, access) = self.builder.address(if loads { second } else { first }, space, WORD)?;
        if matrices < 4 {
            base = self.repeat_addresses(base, 8 * u32::from(matrices))?;
        }
        if loads {
            let words = self.load_rows(base, access);
            return self.finish_matrix(Op::Spread { matrices, transposed }, words, matrices.into());
        }
        let sources = self.fragment(second, matrices.into(), WORD)?;
        let mut sources = self.step(Operation::Matrix(Op::Collect { matrices, transposed }), sources, 4, 32);
        sources.insert(0, base);
        self.with_warp(|decoder| decoder.builder.emit(Operation::Store(access), sources, vec![]));
        Ok(())
    }

    /// The addresses of threads past the last row do not count, so they take those of the first `rows`.
    fn repeat_addresses(&mut self, address: Operand, rows: u32) -> Result<Operand, Error> {
        let lane = self.lane()?;
        let giver = self.on_words(IntegerKind::And, lane, rows - 1);
        let shuffle = Operation::Collective(Collective::Shuffle(Shuffle::Index));
        let [last_lane, everyone] = [31, u32::MAX.into()].map(Operand::Constant);
        let words = self.halves(address, 64).into_iter();
        let words =
            words.map(|word| self.builder.compute(shuffle, vec![word, giver, last_lane, everyone], 32));
        let words = words.collect();
        Ok(self.builder.compute(Operation::Pack(WORD), words, 64))
    }

    /// Reads a row of 16 bytes in each thread.
    pub(super) fn load_rows(&mut self, base: Operand, access: Access) -> Vec<Operand> {
        self.with_warp(|decoder| decoder.step(Operation::Load(access), vec![base], 4, 32))
    }

    /// The warp accesses memory as one, so which of its threads stands for it cannot make a race.
    pub(super) fn with_warp<T>(&mut self, access: impl FnOnce(&mut Self) -> T) -> T {
        self.builder.emit(Operation::Collective(Collective::WarpBarrier), vec![], vec![]);
        let result = access(self);
        self.builder.emit(Operation::Collective(Collective::WarpBarrier), vec![], vec![]);
        result
    }
}
