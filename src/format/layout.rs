//! The formats, and what their bits mean.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A number format. Kernels read and write any of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// OCP fp8 with no infinities: overflow gives NaN.
    E4m3,
    E5m2,
    F16,
    Bf16,
    F32,
    F64,
    Bool,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    /// OCP fp4, two to a byte with the low nibble first. It has no infinity or NaN: overflow saturates.
    E2m1,
    /// OCP's block scale: the powers of two from 2^-127 to 2^127, and NaN. It has no sign and no zero.
    E8m0,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Float { precision: u32 },
    Signed,
    Unsigned,
}

impl Format {
    pub const ALL: [Format; 17] = {
        use Format::*;
        [E2m1, E8m0, E4m3, E5m2, F16, Bf16, F32, F64, Bool, I8, U8, I16, U16, I32, U32, I64, U64]
    };

    #[inline]
    const fn layout(self) -> (&'static str, u32, Kind) {
        match self {
            Format::E2m1 => ("e2m1", 4, Kind::Float { precision: 2 }),
            Format::E8m0 => ("e8m0", 8, Kind::Float { precision: 1 }),
            Format::E4m3 => ("e4m3", 8, Kind::Float { precision: 4 }),
            Format::E5m2 => ("e5m2", 8, Kind::Float { precision: 3 }),
            Format::F16 => ("f16", 16, Kind::Float { precision: 11 }),
            Format::Bf16 => ("bf16", 16, Kind::Float { precision: 8 }),
            Format::F32 => ("f32", 32, Kind::Float { precision: 24 }),
            Format::F64 => ("f64", 64, Kind::Float { precision: 53 }),
            Format::Bool => ("bool", 1, Kind::Unsigned),
            Format::I8 => ("i8", 8, Kind::Signed),
            Format::U8 => ("u8", 8, Kind::Unsigned),
            Format::I16 => ("i16", 16, Kind::Signed),
            Format::U16 => ("u16", 16, Kind::Unsigned),
            Format::I32 => ("i32", 32, Kind::Signed),
            Format::U32 => ("u32", 32, Kind::Unsigned),
            Format::I64 => ("i64", 64, Kind::Signed),
            Format::U64 => ("u64", 64, Kind::Unsigned),
        }
    }

    pub const fn name(self) -> &'static str {
        self.layout().0
    }

    /// How many bits tell values apart.
    #[inline]
    pub const fn width(self) -> u32 {
        self.layout().1
    }

    /// How many bytes a value takes on its own. For a buffer, see [`Format::bytes_for`].
    #[inline]
    pub const fn bytes(self) -> usize {
        self.width().div_ceil(8) as usize
    }

    /// How many bits an element of a buffer takes.
    #[inline]
    pub const fn stored_bits(self) -> usize {
        if matches!(self, Format::E2m1) { 4 } else { 8 * self.bytes() }
    }

    /// How many bytes a buffer of `len` elements takes.
    #[inline]
    pub const fn bytes_for(self, len: usize) -> usize {
        (len * self.stored_bits()).div_ceil(8)
    }

    /// How many elements `bytes` bytes hold.
    #[inline]
    pub const fn len_in(self, bytes: usize) -> usize {
        8 * bytes / self.stored_bits()
    }

    /// Every bit of the format set.
    #[inline]
    pub const fn mask(self) -> u64 {
        u64::MAX >> (64 - self.width())
    }

    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self.layout().2, Kind::Float { .. })
    }

    #[inline]
    pub const fn has_nan(self) -> bool {
        self.is_float() && !matches!(self, Format::E2m1)
    }

    #[inline]
    pub const fn has_subnormals(self) -> bool {
        self.is_float() && self.precision() > 1
    }

    /// Whether it is a float with a sign bit, so that its bits are a sign and a size.
    #[inline]
    pub const fn is_signed_float(self) -> bool {
        self.is_float() && self.sign_bit() != 0
    }

    /// Significand bits, the implicit one included; for an integer, its width.
    #[inline]
    pub const fn precision(self) -> u32 {
        match self.layout().2 {
            Kind::Float { precision } => precision,
            _ => self.width(),
        }
    }

    /// The exponent of the least normal float; for an integer, that of 1.
    #[inline]
    pub const fn min_exponent(self) -> i32 {
        match self {
            Format::E8m0 => -127,
            _ if self.is_float() => 2 - (1 << (self.width() - self.precision() - 1)),
            _ => 0,
        }
    }

    /// The sign bit, or zero if there is none.
    #[inline]
    pub const fn sign_bit(self) -> u64 {
        match self.layout().2 {
            Kind::Unsigned => 0,
            _ if matches!(self, Format::E8m0) => 0,
            _ => 1 << (self.width() - 1),
        }
    }

    /// The bits of the largest finite value.
    #[inline]
    pub const fn max_finite(self) -> u64 {
        match self {
            Format::E2m1 => 0x7,
            Format::E8m0 => 0xfe,
            Format::E4m3 => 0x7e,
            _ if self.is_float() => self.sign_bit() - (1 << (self.precision() - 1)) - 1,
            _ => self.mask() & !self.sign_bit(),
        }
    }

    /// The bits of the least finite value.
    #[inline]
    pub const fn min_finite(self) -> u64 {
        if self.is_signed_float() { self.max_finite() | self.sign_bit() } else { self.sign_bit() }
    }

    /// The bits of +inf, where the format has one.
    #[inline]
    pub const fn infinity(self) -> Option<u64> {
        match self {
            Format::E5m2 | Format::F16 | Format::Bf16 | Format::F32 | Format::F64 => {
                Some(self.max_finite() + 1)
            }
            _ => None,
        }
    }

    /// The bits of the positive quiet NaN. For a format that has none, what a GPU converts NaN to.
    pub const fn nan(self) -> u64 {
        match self {
            Format::E2m1 => self.max_finite(),
            Format::E8m0 => self.mask(),
            _ if self.is_float() => (self.max_finite() + 1) | 1 << (self.precision() - 2),
            _ => 0,
        }
    }

    /// A float's bits without the sign.
    #[inline]
    pub const fn magnitude(self, bits: u64) -> u64 {
        bits & !self.sign_bit()
    }

    #[inline]
    pub fn is_negative(self, bits: u64) -> bool {
        bits & self.sign_bit() != 0
    }

    #[inline]
    pub fn is_finite(self, bits: u64) -> bool {
        !self.is_float() || self.magnitude(bits) <= self.max_finite()
    }

    #[inline]
    pub fn is_infinite(self, bits: u64) -> bool {
        Some(self.magnitude(bits)) == self.infinity()
    }

    #[inline]
    pub fn is_nan(self, bits: u64) -> bool {
        !self.is_finite(bits) && !self.is_infinite(bits)
    }

    #[inline]
    pub fn is_zero(self, bits: u64) -> bool {
        if self.is_float() { self.is_signed_float() && self.magnitude(bits) == 0 } else { bits == 0 }
    }

    #[inline]
    pub fn is_subnormal(self, bits: u64) -> bool {
        self.is_float() && (1..1 << (self.precision() - 1)).contains(&self.magnitude(bits))
    }

    /// Whether two results are the same, NaN payloads aside.
    #[inline]
    pub fn same(self, a: u64, b: u64) -> bool {
        a == b || self.is_nan(a) && self.is_nan(b)
    }

    /// The place of `bits` among all bit patterns in numeric order: negative NaNs, -inf, ..., -0, +0, ...,
    /// +inf, positive NaNs. Neighbouring values have neighbouring ranks.
    #[inline]
    pub fn rank(self, bits: u64) -> u64 {
        if self.is_float() && self.is_negative(bits) { bits ^ self.mask() } else { bits ^ self.sign_bit() }
    }

    /// The inverse of [`Format::rank`].
    #[inline]
    pub fn unrank(self, rank: u64) -> u64 {
        if self.is_float() && rank < self.sign_bit() { rank ^ self.mask() } else { rank ^ self.sign_bit() }
    }

    /// The ranks of the least and the greatest value that is not NaN.
    pub(super) fn end_ranks(self) -> [u64; 2] {
        let past = u64::from(self.infinity().is_some());
        [self.rank(self.min_finite()) - past, self.rank(self.max_finite()) + past]
    }

    /// The value `steps` places above `bits`, stopping at the ends of the number line. NaN stays as it is.
    pub fn step(self, bits: u64, steps: i64) -> u64 {
        if self.is_nan(bits) {
            return bits;
        }
        let [first, last] = self.end_ranks();
        self.unrank(self.rank(bits).saturating_add_signed(steps).clamp(first, last))
    }

    /// How many values lie from `a` to `b`. The two zeros count as one.
    #[inline]
    pub fn steps_between(self, a: u64, b: u64) -> u64 {
        if !self.is_float() {
            return self.rank(a).abs_diff(self.rank(b));
        }
        let (a_size, b_size) = (self.magnitude(a), self.magnitude(b));
        if self.is_negative(a) == self.is_negative(b) { a_size.abs_diff(b_size) } else { a_size + b_size }
    }

    /// Numbers a float's sign and binade, or an integer's sign and length, in numeric order.
    #[inline]
    pub fn binade(self, bits: u64) -> i32 {
        let size = match self.is_float() {
            true if self.is_nan(bits) && self.is_signed_float() => 1 << (self.width() - self.precision()),
            true => (self.magnitude(bits) >> (self.precision() - 1)) as i32,
            false => 128 - self.to_integer(bits).unsigned_abs().leading_zeros() as i32,
        };
        if self.is_negative(bits) { -1 - size } else { size }
    }

    /// Reads element `index` of a little-endian buffer.
    #[inline]
    pub fn load(self, buffer: &[u8], index: usize) -> u64 {
        // A copy whose length is not a constant costs a call.
        match self.bytes() {
            8 => u64::from_le_bytes(buffer.as_chunks().0[index]),
            4 => u32::from_le_bytes(buffer.as_chunks().0[index]).into(),
            2 => u16::from_le_bytes(buffer.as_chunks().0[index]).into(),
            _ if self == Format::E2m1 => (buffer[index / 2] >> (index % 2 * 4) & 0xf).into(),
            _ => buffer[index].into(),
        }
    }

    /// Writes element `index` of a little-endian buffer.
    #[inline]
    pub fn store(self, buffer: &mut [u8], index: usize, bits: u64) {
        match self.bytes() {
            8 => buffer.as_chunks_mut().0[index] = bits.to_le_bytes(),
            4 => buffer.as_chunks_mut().0[index] = (bits as u32).to_le_bytes(),
            2 => buffer.as_chunks_mut().0[index] = (bits as u16).to_le_bytes(),
            _ if self == Format::E2m1 => {
                let (byte, shift) = (&mut buffer[index / 2], index % 2 * 4);
                *byte = *byte & !(0xf << shift) | (bits as u8 & 0xf) << shift;
            }
            _ => buffer[index] = bits as u8,
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Format {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> anyhow::Result<Self> {
        Format::ALL.into_iter().find(|format| format.name() == name).ok_or_else(|| {
            anyhow::anyhow!(
                "unknown format `{name}`; use one of {}",
                Format::ALL.map(Format::name).join(", ")
            )
        })
    }
}
