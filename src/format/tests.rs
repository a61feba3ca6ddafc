use crate::format::{Format, Interval};
use arbtest::arbtest;
use rug::Float;

const SEED: u64 = 0x5eed_0000_0000_4000;
const FLOATS: [Format; 7] =
    [Format::E2m1, Format::E4m3, Format::E5m2, Format::F16, Format::Bf16, Format::F32, Format::F64];

/// Runs `property` on a few thousand values of each format, the same ones each time.
fn for_values(formats: &[Format], property: impl Fn(Format, u64)) {
    arbtest(|data| {
        while !data.is_empty() {
            let word: u64 = data.arbitrary()?;
            formats.iter().for_each(|&format| property(format, word & format.mask()));
        }
        Ok(())
    })
    .seed(SEED);
}

#[test]
fn text_reads_back_as_the_same_bits() {
    for_values(&Format::ALL, |format, bits| {
        assert_eq!(format.parse(&format.replay(bits)).unwrap(), bits, "{format} {bits:x}");
        assert!(format.same(format.parse(&format.hex(bits)).unwrap(), bits), "{format} {bits:x}");
    });
}

#[test]
fn ranks_are_in_numeric_order() {
    for_values(&Format::ALL, |format, bits| {
        assert_eq!(format.unrank(format.rank(bits)), bits);
        assert!(format.is_nan(bits) || format.to_float(bits) <= format.to_float(format.step(bits, 1)));
    });
}

#[test]
fn a_hair_either_side_of_a_tie_rounds_that_way_and_the_tie_to_even() {
    for_values(&FLOATS, |format, bits| {
        let (low, high) = (format.magnitude(bits), format.magnitude(bits) + 1);
        if high > format.max_finite() {
            return;
        }
        let tie = (Float::with_val(200, format.to_float(low)) + format.to_float(high)) / 2u32;
        let hair = Float::with_val(200, &tie >> 150);
        assert_eq!(format.round(&Float::with_val(200, &tie - &hair)), low);
        assert_eq!(format.round(&Float::with_val(200, &tie + &hair)), high);
        assert_eq!(format.round(&tie), if low % 2 == 0 { low } else { high });
    });
}

#[test]
fn sixteen_bit_formats_agree_with_the_half_crate() {
    for bits in 0..=u16::MAX {
        for (format, x) in [
            (Format::F16, half::f16::from_bits(bits).to_f64()),
            (Format::Bf16, half::bf16::from_bits(bits).to_f64()),
        ] {
            assert!(Format::F64.same(format.to_f64(bits.into()).to_bits(), x.to_bits()));
            assert!(format.same(format.nearest(x), bits.into()));
        }
    }
}

#[test]
fn a_decimal_is_rounded_once() {
    // Through f64 this is an exact tie, which would go down to 1.
    assert_eq!(
        Format::F32.parse("1.00000005960464477539062500000000000000000000000000000001").unwrap(),
        0x3f80_0001
    );
    assert_eq!(Format::F16.parse("65519.999").unwrap(), 0x7bff);
    assert_eq!(Format::F16.parse("65520").unwrap(), 0x7c00);
    assert!(Format::E4m3.is_nan(Format::E4m3.parse("465").unwrap()));
}

#[test]
fn a_range_holds_its_ends_and_both_zeros() {
    let range = |text| Interval::parse(Format::F32, text);
    assert_eq!(range("0..0").unwrap().count(), 2);
    assert_eq!(range("1..2").unwrap().count(), (1 << 23) + 1);
    assert_eq!(range("..").unwrap(), Interval::numbers(Format::F32));
    assert!(range("2..1").is_err() && range("nan..1").is_err() && range("1").is_err());
}

#[test]
fn the_narrowest_formats_have_the_values_that_ocp_gives_them() {
    let values = (0..16).map(|bits| Format::E2m1.decimal(bits)).collect::<Vec<_>>().join(" ");
    assert_eq!(values, "0 0.5 1 1.5 2 3 4 6 -0 -0.5 -1 -1.5 -2 -3 -4 -6");
    assert!((0..255).all(|bits| Format::E8m0.to_f64(bits) == 2f64.powi(bits as i32 - 127)));
    assert!(Format::E8m0.is_nan(255) && !Format::E8m0.is_zero(0));
    assert_eq!(Interval::numbers(Format::E2m1), Interval::all(Format::E2m1));
    assert_eq!(Interval::parse(Format::E8m0, "-inf..inf").unwrap(), Interval { first: 0, last: 254 });
    assert!(Format::E2m1.parse("nan").is_err() && Format::E8m0.parse("0").is_err());
    assert_eq!(Format::E4m3.decimal(0x39), "1.125");
}

#[test]
fn results_round_and_saturate_by_their_format() {
    let round = |format: Format, xs: &[f64]| {
        xs.iter()
            .map(|&x| format.decimal(format.round(&Float::with_val(53, x))))
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(round(Format::E2m1, &[0.25, 0.75, 2.5, 5.0, 7.0, -1e9, f64::INFINITY]), "0 1 2 4 6 -6 6");
    assert_eq!(round(Format::E8m0, &[1.49, 1.5, 3.0, 0.74, -1.0, 1e39]), "1 2 4 0.5 nan nan");
    assert_eq!([0.0, 1e-50, 1.4 * 2f64.powi(-127)].map(|x| Format::E8m0.nearest(x)), [0; 3]);
    assert_eq!(round(Format::I8, &[0.5, 1.5, -2.5, 127.5, -1e300, f64::INFINITY]), "0 2 -2 127 -128 127");
    assert_eq!(round(Format::U64, &[-1.0, 1e30]), "0 18446744073709551615");
    assert_eq!(round(Format::Bool, &[-0.0, 0.1, -3.0, f64::NAN]), "0 1 1 1");
}

#[test]
fn e2m1_is_packed_with_the_low_nibble_first() {
    let mut buffer = vec![0xff; Format::E2m1.bytes_for(3)];
    [1, 2, 3].into_iter().enumerate().for_each(|(index, bits)| Format::E2m1.store(&mut buffer, index, bits));
    assert_eq!(buffer, [0x21, 0xf3]);
    assert_eq!([0, 1, 2].map(|index| Format::E2m1.load(&buffer, index)), [1, 2, 3]);
}
