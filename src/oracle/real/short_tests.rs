//! The oracle's own 128-bit arithmetic must round exactly as MPFR does.

use arbitrary::Unstructured;
use rug::Float;
use rug::float::Round;

use super::short::{BITS, Short};

/// Long runs of equal bits reach the carries and the corrections of long division.
fn number(data: &mut Unstructured) -> arbitrary::Result<Float> {
    let [high, low] = [data.int_in_range(0..=127)?, data.int_in_range(0..=127)?];
    let run = (u128::MAX >> high) << low;
    let random: u128 = data.arbitrary()?;
    let significand = *data.choose(&[run, !run, random, random | run, random & !run])? | 1 << 127;
    let reach: i32 = *data.choose(&[1, 70, 150])?;
    let size: Float = Float::with_val(BITS, significand) << data.int_in_range(-reach..=reach)?;
    Ok(if data.arbitrary()? { -size } else { size })
}

#[test]
fn operations_match_mpfr() {
    let mut compared = 0;
    arbtest::arbtest(|data| {
        while !data.is_empty() {
            let (a, b) = (number(data)?, number(data)?);
            let (x, y) = (Short::from_float(&a).unwrap(), Short::from_float(&b).unwrap());
            assert_eq!(x.compare(&y), a.partial_cmp(&b));
            for round in [Round::Down, Round::Up, Round::Zero] {
                let results = [
                    (x.add(&y, round), Float::with_val_round(BITS, &a + &b, round)),
                    (x.multiply(&y, round), Float::with_val_round(BITS, &a * &b, round)),
                    (x.divide(&y, round), Float::with_val_round(BITS, &a / &b, round)),
                ];
                for (ours, (want, direction)) in results {
                    let Some((got, exact)) = ours else { continue };
                    assert_eq!(
                        (&*got.view(), exact),
                        (&want, direction.is_eq()),
                        "{a:x} and {b:x}, {round:?}"
                    );
                    compared += 1;
                }
            }
        }
        Ok(())
    })
    .seed(0x5eed_5eed_0040_0000);
    assert!(compared > 500_000, "only {compared} results were compared");
}
