//! Edge-heavy operands, the same on every run.

use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::{RngCore, SeedableRng};
use ulpscope::internals::format::Format;

/// What a register holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Predicate,
    Bits(u32),
    /// A shift amount, bit position or length.
    Amount,
    Float(Format),
    Pair(Format),
    /// A register's worth of a matrix product's factor.
    Factor(Format),
    /// The same for its accumulator.
    Sum(Format),
}

/// How many kinds of matrices there are. Each 128 threads have one.
pub const MATRIX_THEMES: usize = 10;

impl Kind {
    /// The kind for a PTX type. Bytes live in 16-bit registers.
    pub fn of(name: &str) -> Kind {
        match (name, name.strip_suffix("x2").map(str::parse)) {
            ("pred", _) => Kind::Predicate,
            ("amount", _) => Kind::Amount,
            (_, Some(Ok(format @ (Format::F16 | Format::Bf16 | Format::E4m3 | Format::E5m2)))) => {
                Kind::Pair(format)
            }
            (_, Some(_)) | ("tf32", _) => Kind::Bits(32),
            _ if name.contains('f') => Kind::Float(name.parse().unwrap()),
            _ => Kind::Bits(name[1..].parse::<u32>().unwrap().max(16)),
        }
    }

    pub fn width(self) -> u32 {
        match self {
            Kind::Predicate => 1,
            Kind::Bits(width) => width,
            Kind::Amount => 32,
            Kind::Float(format) => format.width(),
            Kind::Pair(format) => 2 * format.width(),
            Kind::Factor(format) | Kind::Sum(format) => format.width().max(32),
        }
    }
}

pub fn operand(kind: Kind, position: usize, thread: usize) -> u64 {
    let random = &mut SplitMix64::seed_from_u64((thread << 8 | position) as u64);
    // A thread's operands share a theme, so that edges meet edges.
    let theme = thread % 8;
    let bits = match kind {
        Kind::Predicate => random.next_u64(),
        Kind::Amount if theme > 0 => random.next_u64() % 70,
        Kind::Amount => integer(32, random),
        Kind::Bits(width) => integer(width, random),
        Kind::Float(format) => float(format, theme, random),
        Kind::Pair(format) => float(format, theme, random) << format.width() | float(format, theme, random),
        Kind::Factor(format) | Kind::Sum(format) => {
            (0..kind.width() / format.width()).fold(0, |word, part| {
                let bits =
                    matrix_element(format, kind == Kind::Sum(format), thread / 128 % MATRIX_THEMES, random);
                word | (bits & format.mask()) << (part * format.width())
            })
        }
    };
    bits & u64::MAX >> (64 - kind.width())
}

fn pick<T: Copy>(random: &mut SplitMix64, choices: &[T]) -> T {
    choices[random.next_u64() as usize % choices.len()]
}

fn integer(width: u32, random: &mut SplitMix64) -> u64 {
    let power = |random: &mut SplitMix64| 1u64 << (random.next_u64() % u64::from(width));
    let choices = [
        0,
        1 << (width - 1),
        power(random),
        power(random) | power(random),
        random.next_u64() / power(random),
        random.next_u64(),
    ];
    let near = pick(random, &choices).wrapping_add_signed(pick(random, &[-1, 0, 0, 1]));
    pick(random, &[near, near, near.wrapping_neg()])
}

fn float(format: Format, theme: usize, random: &mut SplitMix64) -> u64 {
    let least_normal = 1 << (format.precision() - 1);
    let (one, largest) = (format.nearest(1.0), format.max_finite());
    let bits = random.next_u64() & format.mask();
    let nudge = pick(random, &[-2, -1, -1, 0, 0, 1, 2]);
    let size = match if theme == 7 { random.next_u64() as usize % 7 } else { theme } {
        0 => pick(
            random,
            &[
                0,
                0,
                1,
                one,
                least_normal,
                largest,
                largest + 1,
                format.nan(),
                bits | (largest + 1),
                largest + 2,
            ],
        ),
        1 => pick(
            random,
            &[one, one, least_normal, least_normal, largest, 2, one - least_normal, 2 * least_normal],
        )
        .wrapping_add_signed(nudge),
        2 => bits,
        3 => {
            // Ties and near ties for every narrower format, at the ends of its range.
            let binade = pick(
                random,
                &[
                    -150, -149, -134, -127, -126, -25, -24, -17, -15, -14, -10, -7, 0, 7, 8, 15, 16, 31, 32,
                    63, 64, 127,
                ],
            );
            let kept = pick(random, &[0, 3, 4, 8, 11, 24]);
            let any = random.next_u64();
            let fraction = pick(random, &[any, u64::MAX]) % (1 << kept);
            format
                .nearest((1.0 + fraction as f64 / f64::from(1 << kept)) * 2f64.powi(binade))
                .wrapping_add_signed(nudge)
        }
        4 => format.nearest((random.next_u64() % pick(random, &[8, 600, 140_000])) as f64 / 2.0),
        5 => pick(
            random,
            &[
                bits % (4 * least_normal),
                one - least_normal + bits % (2 * least_normal),
                largest - bits % least_normal,
            ],
        ),
        _ => one - 2 * least_normal + bits % (4 * least_normal),
    };
    format.magnitude(size & format.mask()) | random.next_u64() & format.sign_bit()
}

/// One NaN spoils a whole row, so edges must be rare here.
fn matrix_element(format: Format, is_sum: bool, theme: usize, random: &mut SplitMix64) -> u64 {
    let (bits, choice) = (random.next_u64(), random.next_u64());
    if !format.is_float() {
        return match theme {
            0..4 => bits,
            4..7 => format.max_finite().wrapping_add(bits % 60_000).wrapping_sub(30_000),
            _ => integer(format.width(), random),
        };
    }
    let (least_normal, least) = (1 << (format.precision() - 1), format.min_exponent());
    let fraction = bits % least_normal;
    let within = |centre: i32, spread: u64| {
        let exponent = centre + (choice % (2 * spread + 1)) as i32 - spread as i32;
        ((exponent - least + 1).max(0) as u64 * least_normal + fraction).min(format.max_finite())
    };
    let size = match theme {
        1 => within(0, 14),
        2 if choice >> 32 & 7 != 0 => 0,
        2 | 3 => format.magnitude(bits & format.mask()) % (format.max_finite() + 1),
        4 => (bits % (2 * least_normal)) >> (choice % u64::from(format.precision())),
        5 if choice >> 32 & 63 == 0 => {
            let largest = format.max_finite();
            pick(random, &[0, largest, largest + 1, largest + 1, largest + 2, format.nan()])
        }
        // As large as terms of one exponent get, and all of one sign.
        6 => return format.nearest(2.0) - 1 - bits % 2,
        7 => format.nearest((bits % 3) as f64),
        // Sums at the two ends of the range.
        8 if is_sum => pick(random, &[0, fraction, fraction >> 5]),
        8 => within(least / 2 - 5, 5),
        9 => within(if is_sum { -least } else { -least / 2 - 1 }, 1),
        _ => within(0, 2),
    };
    format.magnitude(size) | random.next_u64() & format.sign_bit()
}
