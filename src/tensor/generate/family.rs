//! The families of values that break reductions, each as a way to fill one line of a tensor.

use std::fmt;

use arbitrary::{Arbitrary, Unstructured};

use crate::format::{Random, ldexp};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Family {
    Normal,
    Positive,
    Constant,
    /// Every exponent within a few dozen.
    Wide,
    /// Normal values times anything from the subnormals to the domain's end.
    Scaled,
    Offset,
    /// One value that outweighs the rest.
    Spike,
    /// Zeros but for a few values of one size, so that losing any of them shows however long the line is.
    Sparse,
    Masked,
    /// Pairs that cancel exactly.
    Cancelling,
    NearlyEqual,
    /// Rising or falling, so that a running maximum changes always or never.
    Sorted,
    /// Two sizes far apart.
    MixedExponents,
    Integers,
    /// A NaN or an infinity among normal values.
    Special,
}

/// What a line is drawn for.
pub struct Line<'a> {
    /// The exponents of the least and the greatest size that the tensor may hold.
    pub exponents: (i32, i32),
    /// The significand bits of its format.
    pub precision: u32,
    /// The most negative finite value that it may hold.
    pub lowest: f64,
    /// Lengths at whose multiples the kernel may change what it does.
    pub tiles: &'a [usize],
    /// From 0 to 1: how extreme the line is, in the family's own way.
    pub level: f64,
}

impl Family {
    pub const ALL: [Family; 15] = {
        use Family::*;
        [
            Normal,
            Positive,
            Constant,
            Wide,
            Scaled,
            Offset,
            Spike,
            Sparse,
            Masked,
            Cancelling,
            NearlyEqual,
            Sorted,
            MixedExponents,
            Integers,
            Special,
        ]
    };

    pub fn name(self) -> &'static str {
        match self {
            Family::Normal => "normal",
            Family::Positive => "positive",
            Family::Constant => "constant",
            Family::Wide => "wide",
            Family::Scaled => "scaled",
            Family::Offset => "offset",
            Family::Spike => "spike",
            Family::Sparse => "sparse",
            Family::Masked => "masked",
            Family::Cancelling => "cancelling",
            Family::NearlyEqual => "nearly equal",
            Family::Sorted => "sorted",
            Family::MixedExponents => "mixed exponents",
            Family::Integers => "integers",
            Family::Special => "nan or inf",
        }
    }

    pub fn fill(self, values: &mut [f64], line: &Line, random: &mut Random) {
        let len = values.len();
        let sign = sign(random);
        match self {
            Family::Normal => fill_with(values, random, normal),
            Family::Positive => fill_with(values, random, unit),
            Family::Constant => values.fill(match random.below(4) {
                0 => [0.0, 1.0, -1.0, 0.1][random.below(4)],
                _ => sign * line.scale(random),
            }),
            Family::Wide => {
                let reach = 2 + (line.level * 22.0) as usize;
                let exponent = |random: &mut Random| random.below(2 * reach) as i32 - reach as i32;
                fill_with(values, random, |random| {
                    ldexp(normal(random), exponent(random).min(line.exponents.1 - 2))
                });
            }
            Family::Scaled => {
                let scale = line.scale(random);
                fill_with(values, random, |random| normal(random) * scale);
            }
            Family::Offset => {
                let offset = line.large(random);
                // Noise that the format would round away would leave a constant.
                let noise = ldexp(offset, 3 - line.precision as i32).max([1.0, 1.0, 0.01][random.below(3)]);
                fill_with(values, random, |random| sign * offset + normal(random) * noise);
            }
            Family::Spike => {
                let background = [0.0, 1.0, 1.0, 0.01][random.below(4)];
                fill_with(values, random, |random| normal(random) * background + 0.0);
                let height =
                    if random.below(2) == 0 { 8.0 + 100.0 * unit(random) } else { line.large(random) };
                values[edge(len, line.tiles, random)] = if random.below(4) == 0 { -height } else { height };
            }
            Family::Sparse => {
                values.fill(0.0);
                // High enough to outweigh 2^17 zeros under a softmax, and near enough that each counts.
                let height = |random: &mut Random| 14.0 + unit(random);
                for _ in 0..(line.level * line.level * 24.0) as usize {
                    values[edge(len, line.tiles, random)] = height(random);
                }
                values[len - 1] = height(random);
            }
            Family::Masked => mask(values, line, random),
            Family::Cancelling => {
                let scale = line.large(random);
                fill_with(values, random, normal);
                let is_mirrored = random.below(2) == 0;
                for pair in 0..(len - 1).max(2).min(len) / 2 {
                    let (a, b) = if is_mirrored { (pair, len - 1 - pair) } else { (2 * pair, 2 * pair + 1) };
                    values[a] *= scale / 4.0;
                    values[b] = -values[a];
                }
            }
            Family::NearlyEqual => {
                let (centre, step) = (sign * line.scale(random), ldexp(1.0, 1 - line.precision as i32));
                fill_with(values, random, |random| centre * (1.0 + random.below(4) as f64 * step));
            }
            Family::Sorted => {
                let span = sign * ldexp(1.0 + unit(random), (line.level * 10.0) as i32);
                let start = if random.below(2) == 0 { 0.0 } else { -span };
                for (place, value) in values.iter_mut().enumerate() {
                    *value = start + span * (place as f64 + unit(random)) / len as f64;
                }
            }
            Family::MixedExponents => {
                let (scale, rarity) = (line.scale(random), 2 << random.below(6));
                let pick = |random: &mut Random| if random.below(rarity) == 0 { scale } else { 1.0 };
                fill_with(values, random, |random| normal(random) * pick(random));
            }
            Family::Integers => {
                let (count, is_signed) = (2 << (line.level * 4.0) as usize, sign < 0.0);
                let least = if is_signed { -((count / 2) as f64) } else { 0.0 };
                fill_with(values, random, |random| least + random.below(count + 1) as f64);
            }
            Family::Special => {
                fill_with(values, random, normal);
                // Lines without one show a NaN that leaks from its own line.
                for _ in 0..[0, 1, 1, 1, 2][random.below(5)] {
                    let special = [f64::NAN, f64::NAN, f64::INFINITY, f64::NEG_INFINITY][random.below(4)];
                    values[edge(len, line.tiles, random)] = special;
                }
            }
        }
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Arbitrary<'_> for Family {
    fn arbitrary(bytes: &mut Unstructured) -> arbitrary::Result<Self> {
        bytes.choose(&Family::ALL).copied()
    }
}

impl Line<'_> {
    /// Any size that the tensor may hold. Half lie where the formats' own limits, and usual values of eps, do.
    fn scale(&self, random: &mut Random) -> f64 {
        let (least, most) = (self.exponents.0, self.exponents.1 - 2);
        let (low, high) = if random.below(2) == 0 { (least, most) } else { (least.max(-24), most.min(12)) };
        ldexp(1.0 + unit(random), low + (self.level * f64::from(high - low + 1)) as i32)
    }

    /// A size from 2 to the greatest.
    fn large(&self, random: &mut Random) -> f64 {
        ldexp(1.0 + unit(random), 1 + (self.level * f64::from(self.exponents.1 - 1)) as i32)
    }
}

/// Hides the start, the end, or scattered places of a line, as attention masks and padding do.
fn mask(values: &mut [f64], line: &Line, random: &mut Random) {
    // Logits that are all far below zero tell a mask from a maximum that starts at a sentinel.
    let offset = if random.below(8) == 0 { -line.large(random) } else { 0.0 };
    fill_with(values, random, |random| offset + normal(random));
    let hidden = match random.below(6) {
        0 => line.lowest,
        1 => [-1e4, -1e9, -1e30f64][random.below(3)].max(line.lowest),
        _ => f64::NEG_INFINITY,
    };
    let kept = edge(values.len(), line.tiles, random);
    let pattern = random.below(5);
    for (place, value) in values.iter_mut().enumerate() {
        let is_hidden = match pattern {
            0 | 1 => place < kept,
            2 => place > kept,
            3 => place != kept,
            _ => place != kept && random.below(2) == 0,
        };
        if is_hidden {
            *value = hidden;
        }
    }
}

/// A place in a line of `len`: mostly at one of its ends, or beside the edge of a tile.
pub fn edge(len: usize, tiles: &[usize], random: &mut Random) -> usize {
    let tile = match random.below(2) {
        0 if !tiles.is_empty() => tiles[random.below(tiles.len())],
        _ => 1 << random.below(len.ilog2() as usize + 1),
    };
    let before = random.below(2);
    let place = match random.below(8) {
        0 => 0,
        1 => len - 1,
        2 => tile - before,
        3 => ((len - 1) / tile * tile).saturating_sub(before),
        4 => (random.below(len) / tile * tile).saturating_sub(before),
        _ => random.below(len),
    };
    place.min(len - 1)
}

fn fill_with(values: &mut [f64], random: &mut Random, draw: impl Fn(&mut Random) -> f64) {
    values.fill_with(|| draw(random));
}

pub fn sign(random: &mut Random) -> f64 {
    if random.word() & 1 == 0 { 1.0 } else { -1.0 }
}

/// Uniform from 0 to 1.
pub fn unit(random: &mut Random) -> f64 {
    (random.word() >> 11) as f64 / (1u64 << 53) as f64
}

/// Nearly normal: a sum of four uniform numbers needs no library function, so every machine draws the same.
pub fn normal(random: &mut Random) -> f64 {
    const SQRT_3: f64 = 1.732_050_807_568_877_2;
    let word = random.word();
    let sum: u64 = (0..4).map(|part| word >> (16 * part) & 0xffff).sum();
    (sum as f64 - 131_070.5) * (SQRT_3 / 65_536.0)
}
