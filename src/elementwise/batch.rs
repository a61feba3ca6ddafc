//! Many inputs of an elementwise kernel as one launch, laid out as its signature asks.

use super::strides;
use crate::device::{Buffer, Launch, Role, pack};
use crate::format::{Case, Format};
use crate::judge::contract::ARGUMENT_NAMES;
use crate::kernel::{Contents, Kernel};

pub struct Batch<'a> {
    kernel: &'a Kernel,
    pub len: usize,
    pub launch: Launch,
}

/// The geometry and parameters for `len` elements, with no buffers. `scalars` holds what goes by value.
pub fn bare_launch(kernel: &Kernel, len: usize, scalars: &Case) -> Launch {
    let signature = &kernel.signature;
    Launch {
        grid: [signature.grid(len), 1, 1],
        block: signature.block,
        shared_bytes: signature.shared_bytes,
        fuel: signature.fuel,
        params: signature.params(len, scalars),
        buffers: Vec::new(),
    }
}

impl<'a> Batch<'a> {
    /// Room for `len` elements, whose arguments are yet to be [filled](Self::fill).
    pub fn new(kernel: &'a Kernel, len: usize, scalars: &Case) -> Self {
        let input = |argument: usize, count, role| {
            Buffer::new(ARGUMENT_NAMES[argument], kernel.inputs[argument], &[count], role)
        };
        let buffer = |contents: &Contents| match *contents {
            Contents::Input(argument) => input(argument, len, Role::Input),
            Contents::Gated(first) => input(first, 2 * len, Role::Input),
            Contents::Output => Buffer::new("out", kernel.output, &[len], Role::Output),
            Contents::InPlace(argument) => {
                let wider =
                    std::cmp::max_by_key(kernel.inputs[argument], kernel.output, |format| format.width());
                Buffer::new(ARGUMENT_NAMES[argument], wider, &[len], Role::InOut)
            }
            Contents::Constants(ref fields) => {
                let bytes = kernel.signature.constants(fields, len, scalars);
                let buffer = Buffer::new("the array of numbers", Format::U8, &[bytes.len()], Role::Input);
                Buffer { bytes, ..buffer }
            }
        };
        let buffers = kernel.signature.buffers.iter().map(buffer).collect();
        Batch { kernel, len, launch: Launch { buffers, ..bare_launch(kernel, len, scalars) } }
    }

    /// `cases`, repeated as often as it takes to reach `len`. They must agree in what goes by value.
    pub fn of(kernel: &'a Kernel, cases: &[Case], len: usize) -> Self {
        let mut batch = Batch::new(kernel, len, &cases[0]);
        let case = |index: usize| &cases[if index < cases.len() { index } else { index % cases.len() }];
        for argument in 0..kernel.inputs.len() {
            batch.fill(argument, |index| case(index)[argument]);
        }
        strides::spread(&kernel.signature, len, &mut batch.launch);
        batch
    }

    /// Sets one argument of each element, unless it goes by value.
    #[inline(always)]
    pub fn fill(&mut self, argument: usize, bits: impl Fn(usize) -> u64) {
        let (format, len) = (self.kernel.inputs[argument], self.len);
        let signature = &self.kernel.signature;
        for (contents, buffer) in signature.buffers.iter().zip(&mut self.launch.buffers) {
            match *contents {
                Contents::Input(own) | Contents::InPlace(own) if own == argument => {
                    pack(format, len, &mut buffer.bytes, &bits);
                }
                // A row of packed values can start in the middle of a byte.
                Contents::Gated(first)
                    if (first..first + 2).contains(&argument) && format.stored_bits() < 8 =>
                {
                    let row = signature.rows(len).1;
                    let place = |index: usize| (2 * (index / row) + argument - first) * row + index % row;
                    (0..len).for_each(|index| format.store(&mut buffer.bytes, place(index), bits(index)));
                }
                Contents::Gated(first) if (first..first + 2).contains(&argument) => {
                    let row = signature.rows(len).1;
                    let halves =
                        buffer.bytes.chunks_mut(row * format.bytes()).skip(argument - first).step_by(2);
                    for (number, half) in halves.enumerate() {
                        pack(format, row, half, |index| bits(number * row + index));
                    }
                }
                _ => {}
            }
        }
    }

    /// The results, packed, once the launch has run.
    pub fn results(&self) -> &[u8] {
        let bytes = &self.launch.buffers[self.kernel.signature.output_buffer()].bytes;
        &bytes[..self.kernel.output.bytes_for(self.len)]
    }
}
