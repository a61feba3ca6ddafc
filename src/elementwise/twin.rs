//! What a few launches tell of code in another process.

use std::sync::Arc;

use itertools::Itertools;

use super::batch::Batch;
use crate::device::{Backend, Buffer, Device, Param, Recorded};
use crate::format::{Case, Format};
use crate::judge::contract::ARGUMENT_NAMES;
use crate::kernel::{Code, Contents, Kernel, Signature};

/// The length of a check's own launches, so that nothing is compiled for this alone.
const LEN: usize = 4096;

/// Triton's code for a length that is a multiple of this may count on it.
const TRITON_MULTIPLE: usize = 16;

/// All that a number gets if each new value of it means a compilation.
pub const FEW_VALUES: [f64; 3] = [1.0, 0.375, 2.5];

/// The one kernel that a wrapper or a launcher runs, as if it had been named itself, and on the CPU device,
/// which can watch it. There is none if the code does more than hand its arguments to one launch.
pub fn twin(kernel: &Kernel, device: &(dyn Device + 'static)) -> Option<(Kernel, Box<dyn Device>)> {
    let len = LEN.next_multiple_of(kernel.whole_blocks());
    // No two arguments, and no argument and the result, may look alike.
    let case = |index: usize| {
        let value = |argument: usize| {
            if kernel.is_by_value(argument) { 2.5 } else { ((index + argument) % 5 + 1) as f64 }
        };
        pulled_in(kernel, value)
    };
    let cases = (0..len).map(case).collect_vec();
    let mut batch = Batch::of(kernel, &cases, len);
    let given = batch.launch.buffers.clone();
    let recorded = device.child()?.sole_launch(&mut batch.launch)?;
    let signature = signature_of(kernel, &recorded, &given, &batch, &cases[0])?;
    let twin = Kernel { code: Code::Cuda(Arc::clone(&recorded.cuda)), signature, ..kernel.clone() };
    let executor = Backend::Cpu.load_entry(&recorded.cuda).ok()?;
    let mut again = Batch::of(&twin, &cases, len);
    again.launch.run_once(&*executor).ok()?;
    (again.results() == batch.results()).then_some(())?;
    Some((twin, executor))
}

fn pulled_in(kernel: &Kernel, value: impl Fn(usize) -> f64) -> Case {
    let case = std::array::from_fn(|index| {
        kernel.inputs.get(index).map_or(0, |format| format.nearest(value(index)))
    });
    kernel.contract.domain.pull_in(&kernel.inputs, case, 1)
}

/// The signature that makes the recorded launch out of `batch`, whose buffers held `given` beforehand.
fn signature_of(
    kernel: &Kernel,
    recorded: &Recorded,
    given: &[Buffer],
    batch: &Batch,
    case: &Case,
) -> Option<Signature> {
    let Recorded { before, after, .. } = recorded;
    let argument_in = |buffer: usize| {
        kernel.signature.buffers.iter().zip(given).find_map(|(contents, own)| match *contents {
            Contents::Input(argument) | Contents::InPlace(argument)
                if own.bytes == before.buffers[buffer].bytes =>
            {
                Some(argument)
            }
            _ => None,
        })
    };
    let number = |bytes: &[u8]| {
        let format = [Format::U8, Format::U16, Format::U32, Format::U64]
            .into_iter()
            .find(|own| own.bytes() == bytes.len())?;
        let bits = format.load(bytes, 0);
        let by_value = (0..kernel.inputs.len()).find(|&index| {
            kernel.is_by_value(index) && kernel.inputs[index].bytes() == bytes.len() && case[index] == bits
        });
        Some(match by_value {
            Some(index) => format!("{}:arg={}", kernel.inputs[index], ARGUMENT_NAMES[index]),
            None if bits == batch.len as u64 => format!("{format}:n"),
            None => format!("{format}:{bits}"),
        })
    };
    let item = |param: &Param| match *param {
        Param::Pointer { buffer, offset: 0 } => {
            let is_result =
                after[buffer].bytes == batch.results() && after[buffer].bytes != before.buffers[buffer].bytes;
            match (argument_in(buffer), is_result) {
                (Some(index), true) => Some(format!("inout={}", ARGUMENT_NAMES[index])),
                (Some(index), false) => {
                    Some(format!("{}:in={}", kernel.inputs[index], ARGUMENT_NAMES[index]))
                }
                (None, is_result) => is_result.then(|| "out".to_owned()),
            }
        }
        Param::Bytes(ref bytes) => number(bytes),
        _ => None,
    };
    let items: Vec<String> = before.params.iter().map(item).collect::<Option<_>>()?;
    let parsed = Signature::parse(&items.join(","), kernel.dtype).ok()?;
    let ([blocks, 1, 1], true) = (before.grid, parsed.inputs == kernel.inputs) else { return None };
    let per_block = batch.len.div_ceil(blocks as usize);
    let has_length = items.iter().any(|item| item.ends_with(":n"));
    let multiple_of = if has_length { TRITON_MULTIPLE } else { per_block };
    let (block, shared_bytes, fuel) = (before.block, before.shared_bytes, before.fuel);
    Some(Signature { block, per_block, multiple_of, shared_bytes, fuel, ..parsed })
}

/// Whether the code is compiled anew for each value of an argument that goes by value.
pub fn compiles_for_each_value(kernel: &Kernel, device: &(dyn Device + 'static), len: usize) -> bool {
    let Some(child) = device.child().filter(|child| child.compilations() > 0) else { return false };
    let compiles_for = |&value: &f64| {
        let case = pulled_in(kernel, |index| if kernel.is_by_value(index) { value } else { 1.0 });
        let before = child.compilations();
        Batch::of(kernel, &[case], len).launch.run_once(device).is_ok() && child.compilations() > before
    };
    // A compiler may take the second value as a sign to make code for all.
    kernel.signature.by_value.contains(&true) && FEW_VALUES[1..].iter().all(compiles_for)
}
