//! Where a kernel's buffers lie in one stream's memory, and the guard zones around them.

use anyhow::Result;
use bytemuck::Zeroable;

use super::machine::{Machine, Pointer};
use super::tables::Column;
use crate::device::{Arena, RunError};
use crate::elementwise::sweep::ruler::saturates;
use crate::format::{Case, Format, MAX_ARITY};
use crate::judge::Kind;
use crate::kernel::{Contents, Kernel};

pub struct Layout<'a> {
    kernel: &'a Kernel,
    /// The elements in a launch, padded to whole blocks.
    pub len: usize,
    pub arena: Arena,
    pub columns: [Column; MAX_ARITY],
    pub output_offset: u64,
    pub is_in_place: bool,
}

/// Whether our code knows the kernel's formats, and can fill its buffers on the GPU alone.
pub fn suits(kernel: &Kernel) -> bool {
    let signature = &kernel.signature;
    let can_fill = |contents: &Contents| match *contents {
        // One thread's next input would land on another's result.
        Contents::InPlace(argument) => kernel.inputs[argument].bytes() == kernel.output.bytes(),
        Contents::Constants(_) => !signature.by_value.contains(&true),
        _ => true,
    };
    let is_known = |format: &Format| !format.is_float() || !saturates(*format);
    signature.buffers.iter().all(can_fill) && kernel.inputs.iter().all(is_known) && !saturates(kernel.output)
}

impl<'a> Layout<'a> {
    pub fn new(kernel: &'a Kernel, count: usize) -> Self {
        let (signature, len) = (&kernel.signature, count.next_multiple_of(kernel.whole_blocks()));
        let size = |contents: &Contents| match *contents {
            Contents::Input(argument) | Contents::InPlace(argument) => kernel.inputs[argument].bytes_for(len),
            Contents::Gated(first) => kernel.inputs[first].bytes_for(2 * len),
            Contents::Output => kernel.output.bytes_for(len),
            Contents::Constants(ref fields) => signature.constants(fields, len, &Case::default()).len(),
        };
        let arena = Arena::new(signature.buffers.iter().map(|contents| (size(contents), 0)));
        let mut columns: [Column; MAX_ARITY] = Zeroable::zeroed();
        for (buffer, contents) in signature.buffers.iter().enumerate() {
            let column = |skip: usize, row: usize| Column {
                offset: (arena.start(buffer) + skip) as u64,
                row: row as u32,
                is_used: 1,
            };
            match *contents {
                Contents::Input(argument) | Contents::InPlace(argument) => columns[argument] = column(0, 0),
                Contents::Gated(first) => {
                    let row = signature.rows(len).1;
                    columns[first] = column(0, row);
                    columns[first + 1] = column(kernel.inputs[first].bytes_for(row), row);
                }
                Contents::Output | Contents::Constants(_) => {}
            }
        }
        let output = signature.output_buffer();
        let is_in_place = matches!(signature.buffers[output], Contents::InPlace(_));
        Layout { kernel, len, output_offset: arena.start(output) as u64, arena, columns, is_in_place }
    }

    pub fn addresses(&self, base: u64) -> Vec<u64> {
        (0..self.kernel.signature.buffers.len())
            .map(|buffer| base + self.arena.start(buffer) as u64)
            .collect()
    }

    /// Fills the guard zones and the small arrays of scalars. The rest is zero.
    pub fn prepare(&self, machine: &mut dyn Machine, base: u64) -> Result<()> {
        let signature = &self.kernel.signature;
        machine.clear(base, self.arena.size)?;
        for zone in self.arena.guards() {
            machine.upload(base + zone.start as u64, &vec![Arena::GUARD; zone.len()])?;
        }
        for (contents, address) in signature.buffers.iter().zip(self.addresses(base)) {
            if let Contents::Constants(fields) = contents {
                machine.upload(address, &signature.constants(fields, self.len, &Case::default()))?;
            }
        }
        Ok(())
    }

    pub fn check_guards(&self, machine: &mut dyn Machine, base: u64) -> Result<(), RunError> {
        for zone in self.arena.guards() {
            let bytes: Vec<u8> = machine.read(Pointer::at(base + zone.start as u64), zone.len())?;
            if bytes.iter().any(|&byte| byte != Arena::GUARD) {
                return Err(RunError::misbehaved(Kind::OutOfBounds, "a store fell outside the buffers"));
            }
        }
        Ok(())
    }
}
