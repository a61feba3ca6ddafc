//! Tensors as plain data.

use anyhow::{Result, ensure};

use crate::format::Format;

/// A dense row-major tensor. A scalar has an empty shape.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Array {
    pub format: Format,
    pub shape: Vec<usize>,
    /// Little-endian, with two fp4 elements to a byte.
    pub bytes: Vec<u8>,
}

impl Array {
    pub fn zeros(format: Format, shape: Vec<usize>) -> Self {
        let bytes = vec![0; format.bytes_for(shape.iter().product())];
        Array { format, shape, bytes }
    }

    pub fn from_bytes(format: Format, shape: Vec<usize>, bytes: Vec<u8>) -> Result<Self> {
        let due = shape.iter().try_fold(format.stored_bits(), |bits, &length| bits.checked_mul(length));
        let due = due.map(|bits| bits.div_ceil(8));
        ensure!(due == Some(bytes.len()), "{} bytes are no {format} tensor of shape {shape:?}", bytes.len());
        Ok(Array { format, shape, bytes })
    }

    /// Each element is the value of `format` nearest to `value(index)`.
    pub fn from_fn(format: Format, shape: Vec<usize>, mut value: impl FnMut(usize) -> f64) -> Self {
        let mut array = Array::zeros(format, shape);
        for index in 0..array.len() {
            array.set(index, format.nearest(value(index)));
        }
        array
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// The bits of an element.
    #[inline]
    pub fn get(&self, index: usize) -> u64 {
        self.format.load(&self.bytes, index)
    }

    #[inline]
    pub fn set(&mut self, index: usize, bits: u64) {
        self.format.store(&mut self.bytes, index, bits);
    }

    #[inline]
    pub fn to_f64(&self, index: usize) -> f64 {
        self.format.to_f64(self.get(index))
    }

    /// Where an element lies along each axis.
    pub fn position(&self, mut index: usize) -> Vec<usize> {
        let mut position = vec![0; self.shape.len()];
        for (place, length) in position.iter_mut().zip(&self.shape).rev() {
            (index, *place) = (index / length, index % length);
        }
        position
    }
}
