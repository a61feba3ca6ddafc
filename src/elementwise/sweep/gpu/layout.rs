//! Where a kernel's buffers lie in one lane's memory.

use bytemuck::Zeroable;

use super::tables::Column;
use super::workshop::{ALIGNMENT, Workshop};
use crate::format::{Case, MAX_ARITY};
use crate::kernel::{Contents, Kernel, Signature};

pub struct Layout {
    /// The elements in a launch, padded to whole blocks.
    pub len: usize,
    /// The bytes that the lane needs.
    pub size: usize,
    pub columns: [Column; MAX_ARITY],
    pub output_offset: u64,
    pub is_in_place: bool,
    offsets: Vec<u64>,
}

impl Layout {
    /// Nothing if results of another width overwrite the inputs, where one thread's next input would land on
    /// another's result.
    pub fn new(kernel: &Kernel, signature: &Signature, count: usize) -> Option<Self> {
        let len = count.next_multiple_of(kernel.whole_blocks());
        let mut layout = Layout {
            len,
            size: 0,
            columns: Zeroable::zeroed(),
            output_offset: 0,
            is_in_place: false,
            offsets: Vec::new(),
        };
        for role in &signature.buffers {
            let offset = layout.size as u64;
            let mut place = |argument: usize, skip: usize, row: usize| {
                let bytes = kernel.inputs[argument].bytes();
                layout.columns[argument] =
                    Column { offset: offset + (skip * bytes) as u64, row: row as u32, is_used: 1 };
                len * bytes
            };
            let size = match *role {
                Contents::Input(argument) => place(argument, 0, 0),
                Contents::Output => len * kernel.output.bytes(),
                Contents::InPlace(argument) if kernel.inputs[argument].bytes() != kernel.output.bytes() => {
                    return None;
                }
                Contents::InPlace(argument) => {
                    layout.is_in_place = true;
                    place(argument, 0, 0)
                }
                Contents::Gated(first) => {
                    let row = signature.rows(len).1;
                    place(first, 0, row) + place(first + 1, row, row)
                }
                Contents::Constants(ref fields) => signature.constants(fields, len, &Case::default()).len(),
            };
            layout.offsets.push(offset);
            layout.size += size.next_multiple_of(ALIGNMENT);
        }
        layout.output_offset = layout.offsets[signature.output_buffer()];
        Some(layout)
    }

    pub fn addresses(&self, base: u64) -> Vec<u64> {
        self.offsets.iter().map(|offset| base + offset).collect()
    }

    /// Fills the buffers that hold small arrays of scalars, which the layout's user must not vary.
    pub fn upload_constants(
        &self,
        workshop: &mut Workshop,
        signature: &Signature,
        base: u64,
    ) -> anyhow::Result<()> {
        for (role, address) in signature.buffers.iter().zip(self.addresses(base)) {
            if let Contents::Constants(fields) = role {
                workshop.upload(address, &signature.constants(fields, self.len, &Case::default()))?;
            }
        }
        Ok(())
    }
}

/// Whether the kernel's buffers can be filled on the GPU alone, and the GPU can run our code.
pub fn suits(kernel: &Kernel, device: &crate::device::gpu::GpuDevice) -> bool {
    let signature = &kernel.signature;
    let has_arrays = signature.buffers.iter().any(|role| matches!(role, Contents::Constants(_)));
    let arrays_may_vary = has_arrays && signature.by_value.contains(&true);
    let is_recent = device.gpu.context.compute_capability().is_ok_and(|(major, _)| major >= 8);
    is_recent && !arrays_may_vary && Layout::new(kernel, signature, 1).is_some()
}
