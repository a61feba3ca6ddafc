//! The memory that a launch gives to a kernel.

use crate::format::Format;

/// What a kernel may do with a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Only read it.
    Input,
    /// Write every element. It holds [poison] beforehand.
    Output,
    InOut,
    /// Anything. Nothing is in it beforehand, and nobody looks afterwards.
    Scratch,
}

#[derive(Clone, Debug)]
pub struct Buffer {
    /// For messages.
    pub name: String,
    pub format: Format,
    pub shape: Vec<usize>,
    /// The elements from one index to the next, along each dimension.
    pub strides: Vec<usize>,
    pub role: Role,
    /// How many bytes past an aligned address it starts.
    pub misalignment: usize,
    /// Little-endian, from the first element to the last.
    pub bytes: Vec<u8>,
}

impl Buffer {
    /// Zeros in row-major order, with no gaps.
    pub fn new(name: impl Into<String>, format: Format, shape: &[usize], role: Role) -> Self {
        let strides: Vec<usize> = (1..=shape.len()).map(|inner| shape[inner..].iter().product()).collect();
        Buffer::strided(name, format, shape, &strides, role)
    }

    pub fn strided(
        name: impl Into<String>,
        format: Format,
        shape: &[usize],
        strides: &[usize],
        role: Role,
    ) -> Self {
        let (shape, strides) = (shape.to_vec(), strides.to_vec());
        let mut buffer =
            Buffer { name: name.into(), format, shape, strides, role, misalignment: 0, bytes: Vec::new() };
        buffer.bytes = vec![0; format.bytes_for(buffer.span())];
        buffer
    }

    pub fn elements(&self) -> usize {
        self.shape.iter().product()
    }

    /// The places from the first element to the last, with the gaps between them.
    pub fn span(&self) -> usize {
        let reach = || self.shape.iter().zip(&self.strides).map(|(size, stride)| (size - 1) * stride);
        if self.elements() == 0 { 0 } else { 1 + reach().sum::<usize>() }
    }

    /// Where the element with this row-major index lies.
    #[inline]
    pub fn place(&self, mut index: usize) -> usize {
        let mut place = 0;
        for (size, stride) in self.shape.iter().zip(&self.strides).skip(1).rev() {
            place += index % size * stride;
            index /= size;
        }
        place + index * self.strides.first().unwrap_or(&0)
    }

    /// The bits of the element with this row-major index.
    #[inline]
    pub fn get(&self, index: usize) -> u64 {
        self.format.load(&self.bytes, self.place(index))
    }

    /// Sets each element to the bits for its row-major index, and the gaps to [poison].
    pub fn set_all(&mut self, bits: impl Fn(usize) -> u64) {
        if self.strides.is_sorted_by(|outer, inner| outer >= inner) && self.span() == self.elements() {
            return pack(self.format, self.elements(), &mut self.bytes, bits);
        }
        self.fill(poison(self.format));
        for index in 0..self.elements() {
            let place = self.place(index);
            self.format.store(&mut self.bytes, place, bits(index));
        }
    }

    pub(super) fn fill(&mut self, bits: u64) {
        pack(self.format, self.span(), &mut self.bytes, |_| bits);
    }

    /// The places that lie between elements.
    pub(super) fn gaps(&self) -> Vec<usize> {
        if self.span() <= self.elements() {
            return Vec::new();
        }
        let mut is_gap = vec![true; self.span()];
        (0..self.elements()).for_each(|index| is_gap[self.place(index)] = false);
        (0..is_gap.len()).filter(|&place| is_gap[place]).collect()
    }
}

/// Writes `count` values side by side. It is inlined, so that it vectorizes with its caller's features.
#[inline(always)]
pub fn pack(format: Format, count: usize, bytes: &mut [u8], bits: impl Fn(usize) -> u64) {
    #[inline(always)]
    fn words<const WIDTH: usize>(count: usize, bytes: &mut [u8], bits: impl Fn(usize) -> u64) {
        for (index, word) in bytes.as_chunks_mut::<WIDTH>().0[..count].iter_mut().enumerate() {
            word.copy_from_slice(&bits(index).to_le_bytes()[..WIDTH]);
        }
    }
    match format.width() {
        64 => words::<8>(count, bytes, bits),
        32 => words::<4>(count, bytes, bits),
        16 => words::<2>(count, bytes, bits),
        _ => (0..count).for_each(|index| format.store(bytes, index, bits(index))),
    }
}

/// What fills an output before a launch. Where the format has NaNs it is one that no arithmetic produces,
/// so that it also spoils a result that is computed from it.
pub fn poison(format: Format) -> u64 {
    let pattern = stored(format, 0xa5);
    if !format.is_float() {
        return pattern;
    }
    let payload = pattern & format.mask() >> (format.width() - format.precision() + 2);
    Some(format.sign_bit() | (format.max_finite() + 1) | payload)
        .filter(|&bits| format.is_nan(bits))
        .unwrap_or(pattern)
}

/// A result can equal the [poison] by chance, but not this one too.
pub(super) fn second_poison(format: Format) -> u64 {
    stored(format, 0x5a)
}

fn stored(format: Format, byte: u8) -> u64 {
    format.load(&[byte; 8], 0)
}
