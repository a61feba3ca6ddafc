//! The values of one argument: its edges, and how random bits become one of them.

use arbitrary::{Arbitrary, Unstructured};

use crate::elementwise::twin::FEW_VALUES;
use crate::format::{Case, Format, Interval, Random, ldexp};
use crate::kernel::Kernel;
use crate::oracle::{Argument, MAX_DEGREE};

/// Where libraries switch method, and their neighbours.
const EDGE_DEGREES: [u32; 15] = [0, 1, 2, 3, 4, 6, 7, 8, 9, 20, 128, 129, 512, 513, MAX_DEGREE];

/// Floats on each side of a landmark that are always tried.
const LANDMARK_STEPS: i64 = 4;

/// Random bits for one argument: which strategy to use, and its raw material.
#[derive(Clone, Copy, Debug)]
pub struct Draw {
    strategy: u8,
    word: u64,
}

impl Draw {
    pub fn random(random: &mut Random) -> Self {
        Draw::arbitrary(&mut arbitrary::Unstructured::new(&random.bytes(Draw::BYTES)))
            .expect("integers always decode")
    }

    pub const BYTES: usize = 9;

    /// The bytes of the draw that gives exactly `bits`.
    pub fn exactly(bits: u64) -> impl Iterator<Item = u8> {
        [0].into_iter().chain(bits.to_le_bytes())
    }

    /// Takes a number below `bound` out of the word.
    fn take(&mut self, bound: u64) -> u64 {
        let taken = self.word % bound;
        // Stirring spreads what is left over the whole word again.
        self.word = (self.word ^ self.word >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(32);
        taken
    }

    fn between(&mut self, low: i32, high: i32) -> i32 {
        low + self.take((high - low + 1) as u64) as i32
    }

    fn unit(&mut self) -> f64 {
        ldexp(self.take(1 << 53) as f64, -53)
    }

    fn signed(&mut self, size: f64) -> f64 {
        if self.take(2) == 0 { size } else { -size }
    }

    /// Either sign, with each binade from 2^`low` to 2^`high` as likely as the next.
    fn log_uniform(&mut self, low: i32, high: i32) -> f64 {
        let size = ldexp(1.0 + self.unit(), self.between(low, high - 1));
        self.signed(size)
    }

    /// A distance in floats, with each order of magnitude up to 2^`bits` as likely as the next.
    pub fn steps(&mut self, bits: u32) -> i64 {
        let length = self.take(u64::from(bits) + 1);
        let size = self.take(1 << length) as i64 + 1;
        if self.take(2) == 0 { size } else { -size }
    }
}

impl From<u64> for Draw {
    fn from(word: u64) -> Self {
        Draw { strategy: 0, word }
    }
}

impl Arbitrary<'_> for Draw {
    fn arbitrary(data: &mut Unstructured) -> arbitrary::Result<Self> {
        Ok(Draw { strategy: data.arbitrary()?, word: data.arbitrary()? })
    }
}

/// `case` with argument `index` set to `bits`.
pub fn with(mut case: Case, index: usize, bits: u64) -> Case {
    case[index] = bits;
    case
}

pub struct Axis {
    pub format: Format,
    pub argument: Argument,
    pub by_value: bool,
    pub range: Interval,
    /// The only values that it takes, if any are listed.
    few: Vec<u64>,
    /// Finite values, in order, where the function or its usual methods change.
    pub landmarks: Vec<u64>,
}

impl Axis {
    pub(super) fn new(kernel: &Kernel, index: usize) -> Self {
        let (format, reference) = (kernel.inputs[index], &kernel.reference);
        let is_used = index < reference.arity();
        let mut axis = Axis {
            format,
            argument: if is_used { reference.argument(index) } else { Argument::Real },
            by_value: kernel.is_by_value(index),
            range: Interval::all(format),
            few: match kernel.signature.takes_few_values && kernel.is_by_value(index) {
                true => FEW_VALUES.map(|value| format.nearest(value)).into(),
                false => Vec::new(),
            },
            landmarks: Vec::new(),
        };
        let landmarks = if is_used { reference.landmarks(index) } else { Vec::new() };
        axis.add_landmarks(
            landmarks.into_iter().chain([-1.0, 0.0, 1.0]).map(|x| format.nearest(x)).collect(),
        );
        axis
    }

    pub(super) fn add_landmarks(&mut self, landmarks: Vec<u64>) {
        self.landmarks.extend(landmarks.into_iter().filter(|&bits| self.format.is_finite(bits)));
        self.landmarks.sort_unstable_by_key(|&bits| self.format.rank(bits));
        self.landmarks.dedup();
    }

    pub fn admits(&self, bits: u64) -> bool {
        let is_degree = || {
            let degree = self.format.to_f64(bits);
            degree.fract() == 0.0 && degree <= f64::from(MAX_DEGREE) && degree.is_sign_positive()
        };
        (self.few.is_empty() || self.few.contains(&bits))
            && self.range.contains(self.format.rank(bits))
            && (self.argument != Argument::Degree || is_degree())
    }

    pub(super) fn count(&self) -> u128 {
        if self.argument == Argument::Degree { u128::from(MAX_DEGREE) + 1 } else { self.range.count() }
    }

    pub(super) fn all(&self) -> Vec<u64> {
        match self.argument {
            Argument::Degree => {
                self.admitted((0..=MAX_DEGREE).map(|degree| self.format.nearest(degree.into())))
            }
            _ => (self.range.first..=self.range.last).map(|rank| self.format.unrank(rank)).collect(),
        }
    }

    pub fn typical(&self) -> u64 {
        let x = match self.argument {
            Argument::Degree => 5.0,
            Argument::Parameter => 1.0,
            Argument::Real => 1.5,
        };
        self.confine(self.format.nearest(x), 0.into())
    }

    fn admitted(&self, values: impl IntoIterator<Item = u64>) -> Vec<u64> {
        let mut values: Vec<u64> = values.into_iter().filter(|&bits| self.admits(bits)).collect();
        values.sort_unstable();
        values.dedup();
        values
    }

    /// Zeros, infinities, NaNs with telling payloads, the format's limits and the simplest numbers.
    pub fn specials(&self) -> Vec<u64> {
        let format = self.format;
        if self.argument == Argument::Degree {
            return self.admitted(EDGE_DEGREES.map(|degree| format.nearest(degree.into())));
        }
        let mut sizes = vec![0, 1, format.max_finite(), format.mask() & !format.sign_bit()];
        if format.is_float() {
            let least_normal = 1 << (format.precision() - 1);
            // Past the largest float come infinity and the signalling NaN with the least payload.
            let past = [1, 2].map(|steps| format.magnitude(format.max_finite() + steps));
            sizes.extend([least_normal - 1, least_normal, format.nan(), past[0], past[1]]);
        }
        let signed = sizes.into_iter().flat_map(|size| [size, size | format.sign_bit()]);
        let simple = [0.5, 1.0, 2.0, 3.0].into_iter().flat_map(|x| [x, -x]).map(|x| format.nearest(x));
        self.admitted(
            signed.chain(simple).chain([self.range.first, self.range.last].map(|rank| format.unrank(rank))),
        )
    }

    /// Both sides of each landmark and binade edge, and small whole numbers and halves.
    pub(super) fn edges(&self, dense: bool) -> Vec<u64> {
        let format = self.format;
        if self.argument == Argument::Degree || self.by_value {
            return self.specials();
        }
        let around = |bits: u64, steps: i64| (-steps..=steps).map(move |step| format.step(bits, step));
        let stride = if dense || format != Format::F64 { 1 } else { 8 };
        let powers = (-1074..1024).step_by(stride).map(|exponent| ldexp(1.0, exponent));
        let halves = (1..=256).map(|twice| f64::from(twice) / 2.0);
        let plain = powers.chain(halves).flat_map(|x| [x, -x]).map(|x| format.nearest(x));
        let landmarks = self.landmarks.iter().flat_map(|&bits| around(bits, LANDMARK_STEPS));
        self.admitted(plain.flat_map(|bits| around(bits, 1)).chain(landmarks))
    }

    /// The value that a draw stands for. `previous` is the case's preceding argument.
    pub fn value(&self, mut draw: Draw, previous: Option<f64>) -> u64 {
        let format = self.format;
        let raw = draw.word & format.mask();
        if self.argument == Argument::Degree {
            let degree = draw.steps(MAX_DEGREE.ilog2()).unsigned_abs() - draw.take(2);
            return if draw.strategy == 0 && self.admits(raw) { raw } else { format.nearest(degree as f64) };
        }
        let near = |x: f64, draw: &mut Draw, bits| {
            format.step(format.nearest(x), draw.steps(bits) - draw.take(2) as i64)
        };
        let strategy = draw.strategy % 32;
        let bits = match (strategy, previous) {
            (0..=3, _) => raw,
            (4, _) if format.is_signed_float() => self.rare(&mut draw),
            (5.., _) if self.argument == Argument::Parameter && draw.strategy >= 64 => {
                format.nearest(draw.log_uniform(-4, 4))
            }
            (5, _) => {
                let exponent = draw.between(-130, 130);
                near(draw.signed(ldexp(1.0, exponent)), &mut draw, 6)
            }
            (6..=7, _) => {
                let whole = f64::from(draw.between(-40, 40)) / [1.0, 1.0, 2.0, 4.0][draw.take(4) as usize];
                if strategy == 6 {
                    format.nearest(whole)
                } else {
                    near(whole, &mut draw, format.precision() - 4.min(format.precision()))
                }
            }
            (8..=10, Some(x)) => {
                let related = [x, -x, 1.0 / x, x * draw.log_uniform(-4, 4), draw.log_uniform(-2, 8) / x];
                near(related[draw.take(5) as usize], &mut draw, format.precision().min(52))
            }
            (8..=14, _) => {
                let landmark = self.landmarks[draw.take(self.landmarks.len() as u64) as usize];
                near(format.to_f64(landmark), &mut draw, format.precision().min(52))
            }
            (15..=18, _) => self.between_landmarks(&mut draw),
            (19..=20, _) => format.nearest(draw.log_uniform(-64, 64)),
            (21..=23, _) => format.nearest(draw.log_uniform(-24, 24)),
            (24..=25, _) => {
                format.nearest((2.0 * draw.unit() - 1.0) * [16.0, 128.0][usize::from(strategy % 2)])
            }
            _ => format.nearest(draw.log_uniform(-8, 8)),
        };
        self.confine(bits, draw)
    }

    /// A subnormal, a float near overflow, or a NaN whose payload has long runs of equal bits.
    fn rare(&self, draw: &mut Draw) -> u64 {
        let format = self.format;
        let offset = draw.steps(format.precision() - 1).unsigned_abs();
        let top = format.sign_bit() - 1;
        let size =
            [offset, offset, format.max_finite() - offset, top + 1 - offset, format.max_finite() + offset];
        size[draw.take(5) as usize].min(top) | (format.sign_bit() * draw.take(2))
    }

    /// Uniform in value between two neighbouring landmarks, so that every method gets its share.
    fn between_landmarks(&self, draw: &mut Draw) -> u64 {
        let first = draw.take(self.landmarks.len() as u64 - 1) as usize;
        self.uniform(self.landmarks[first], self.landmarks[first + 1], draw)
    }

    fn uniform(&self, low: u64, high: u64, draw: &mut Draw) -> u64 {
        let share = draw.unit();
        self.format.nearest(self.format.to_f64(low) * (1.0 - share) + self.format.to_f64(high) * share)
    }

    /// `bits` if it is in range, else a value that is: uniform in value or in rank, by turns.
    fn confine(&self, bits: u64, mut draw: Draw) -> u64 {
        if !self.few.is_empty() && !self.few.contains(&bits) {
            return self.few[draw.take(self.few.len() as u64) as usize];
        }
        let (format, range) = (self.format, self.range);
        if range.contains(format.rank(bits)) {
            return bits;
        }
        let uniform = self.uniform(format.unrank(range.first), format.unrank(range.last), &mut draw);
        if draw.take(2) == 0 && range.contains(format.rank(uniform)) {
            uniform
        } else {
            format.unrank(range.pick(draw.word))
        }
    }
}
