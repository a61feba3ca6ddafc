//! Spreads a batch's inputs over rows with gaps, for a kernel that takes their strides.

use crate::device::{Buffer, Launch};
use crate::format::Value;
use crate::kernel::{Contents, Item, Param, Scalar, Signature};

/// Shorter than a block, so that a row is neither a block's share nor the whole launch.
const MAX_WIDTH: usize = 100;

/// The elements after each row, for each input in turn. They differ, so that a swap of strides shows.
const GAPS: [usize; 3] = [4, 12, 8];

/// `launch` has `len` elements, in dense inputs.
pub fn spread(signature: &Signature, len: usize, launch: &mut Launch) {
    if !signature.params.iter().any(|item| matches!(item, Item::Scalar(_, Scalar::Stride))) {
        return;
    }
    let width = (1..=MAX_WIDTH.min(len)).rfind(|&width| len.is_multiple_of(width)).unwrap_or(1);
    let buffers = signature.buffers.iter().zip(&mut launch.buffers);
    let mut inputs = buffers.filter(|(contents, _)| matches!(contents, Contents::Input(_))).zip(GAPS);
    for (item, param) in signature.params.iter().zip(&mut launch.params) {
        let (format, count) = match *item {
            Item::Scalar(format, Scalar::Width) => (format, width),
            Item::Scalar(format, Scalar::Stride) => {
                let Some(((_, dense), gap)) = inputs.next() else { continue };
                let (shape, strides) = ([len / width, width], [width + gap, 1]);
                let mut rows = Buffer::strided(&dense.name, dense.format, &shape, &strides, dense.role);
                rows.set_all(|index| dense.get(index));
                *dense = rows;
                (format, width + gap)
            }
            _ => continue,
        };
        *param = Param::Scalar(Value::nearest(format, count as f64));
    }
}
