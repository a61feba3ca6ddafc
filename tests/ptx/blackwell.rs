//! Scalar instructions that an H100 lacks, so that no recording covers them.

use ulpscope::Format;
use ulpscope::ptx::Fusing;

use crate::forms::{self, Form, expand};
use crate::operands::Kind;

crate::tests!(new_forms_equal_sequences_of_recorded_ones, fp4_and_e8m0_convert_as_documented);

const F32: Kind = Kind::Float(Format::F32);

fn results(text: &str, result: Kind, sources: &[Kind], threads: usize) -> Vec<u64> {
    let text = format!("{{.reg .b32 x, y, z; .reg .b64 a, b, c; .reg .b8 byte; {text};}}");
    let job = forms::job(&text, &[Form { text: text.clone(), result, sources: sources.into() }], threads);
    job.run(&job.compile(Fusing::Assembler)).unwrap()
}

fn new_forms_equal_sequences_of_recorded_ones() {
    let same = |new: &str, old: &str, result, sources: &[Kind]| {
        assert!(results(new, result, sources, 1024) == results(old, result, sources, 1024), "{new}");
    };
    let pairs = "mov.b64 a, {$1, $2}; mov.b64 b, {$2, $3}; mov.b64 c, {$3, $1}";
    let on_pairs = |new: &str, old: &str| {
        same(&format!("{pairs}; {new}"), &format!("{old}; mov.b64 $0, {{x, y}}"), Kind::Bits(64), &[F32; 3]);
    };
    for mode in expand(".[rn|rz|rm|rp][|.ftz]") {
        for name in ["add", "sub", "mul"] {
            let old = format!("{name}{mode}.f32 x, $1, $2; {name}{mode}.f32 y, $2, $3");
            on_pairs(&format!("{name}{mode}.f32x2 $0, a, b"), &old);
        }
        let fma = format!("fma{mode}.f32 x, $1, $2, $3; fma{mode}.f32 y, $2, $3, $1");
        on_pairs(&format!("fma{mode}.f32x2 $0, a, b, c"), &fma);
        // The assembler's output shows that it fuses these, whatever rounding they name.
        let repacked = "mov.b64 {x, y}, a; mov.b64 a, {x, y}";
        on_pairs(&format!("mul{mode}.f32x2 a, a, b; {repacked}; add{mode}.f32x2 $0, a, c"), &fma);
    }
    on_pairs(
        "mov.b64 b, 0x3f00000040400000; mul.f32x2 a, a, b; mov.b64 {x, y}, a; add.f32 x, x, $3; mov.b64 $0, {x, y}",
        "mul.rn.f32 x, $1, 3.0; mul.rn.f32 y, $2, 0.5; add.f32 x, x, $3",
    );
    for name in expand("[min|max][|.ftz][|.NaN]") {
        let of_three = format!("{name}.f32 x, x, y; {name}.f32 $0, x, z");
        for (option, step) in [("", "mov"), (".abs", "abs")] {
            let old = format!("{step}.f32 x, $1; {step}.f32 y, $2; {step}.f32 z, $3; {of_three}");
            same(&format!("{name}{option}.f32 $0, $1, $2, $3"), &old, F32, &[F32; 3]);
        }
    }
    for format in [Format::F16, Format::Bf16] {
        let (ty, sources) = (format.name(), [Kind::Float(format), Kind::Float(format), F32]);
        let widened = format!("cvt.f32.{ty} x, $1; cvt.f32.{ty} y, $2");
        same(&format!("sub.f32.{ty} $0, $1, $3"), &format!("{widened}; sub.f32 $0, x, $3"), F32, &sources);
        let fma = format!("{widened}; fma.rz.f32 $0, x, y, $3");
        same(&format!("fma.rz.f32.{ty} $0, $1, $2, $3"), &fma, F32, &sources);
    }
}

fn fp4_and_e8m0_convert_as_documented() {
    // Each operand is stored and loaded again, so that the conversion is not folded.
    let convert = |text: &str, [upper, lower]: [u32; 2]| {
        let operands =
            format!("st.v2.b32 [%out], {{{upper}, {lower}}}; ld.v2.b32 {{x, y}}, [%out]; st.b64 [%out], 0");
        results(&format!("{operands}; {text}"), Kind::Bits(32), &[], 128)[0]
    };
    let to_fp4 = "cvt.rn.satfinite.e2m1x2.f32 byte, x, y; cvt.u32.u8 $0, byte";
    let ties = [(0.25, 0), (0.75, 2), (1.25, 2), (1.75, 4), (2.5, 4), (3.5, 6), (5.0, 6)];
    let others = [(0.26, 1), (5.01, 7), (7.0, 7), (f32::NEG_INFINITY, 0xf), (-0.1, 8), (-f32::NAN, 7)];
    for (x, bits) in ties.into_iter().chain(others) {
        assert_eq!(convert(to_fp4, [x, -1.5].map(f32::to_bits)), bits << 4 | 0xb, "{x}");
    }
    let sizes = [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0];
    for (bits, size) in (0..).zip(sizes) {
        let halves = convert("cvt.u8.u32 byte, x; cvt.rn.f16x2.e2m1x2 $0, byte", [bits * 0x11 + 0x80, 0]);
        assert_eq!(halves, Format::F16.nearest(-size) << 16 | Format::F16.nearest(size));
    }
    // With each value, its bits under `.rz`, `.rp` and `.rp.satfinite`.
    let scales = [
        (0.0, [0, 0, 0]),
        (f32::MIN_POSITIVE / 2.0, [0, 0, 0]),
        (f32::MIN_POSITIVE * 0.75, [0, 1, 1]),
        (1.0, [127, 127, 127]),
        (-3.0, [128, 129, 129]),
        (f32::MAX, [254, 255, 254]),
        (f32::INFINITY, [255, 255, 254]),
        (f32::NAN, [255, 255, 255]),
    ];
    for (x, codes) in scales {
        for (mode, bits) in ["rz", "rp", "rp.satfinite"].into_iter().zip(codes) {
            let got = convert(&format!("cvt.{mode}.ue8m0x2.f32 $0, x, y"), [x, 2.0].map(f32::to_bits));
            assert_eq!(got, bits << 8 | 128, "{mode} of {x}");
        }
    }
    assert_eq!(convert("cvt.rn.bf16x2.ue8m0x2 $0, x", [0x00ff, 0]), 0x0040_7fff);
    assert_eq!(convert("cvt.rn.bf16x2.ue8m0x2 $0, x", [0x7ffe, 0]), 0x3f80_7f00);
}
