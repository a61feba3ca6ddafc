//! Edge-heavy inputs are all decided, and other ways to the same value agree.

use crate::format::{Format, Value};
use crate::oracle::{Argument, Reference, Truth, catalog};
use itertools::Itertools;
use rug::Float;
use rug::float::Round;
use rug::ops::Pow;

use super::inputs::{FORMATS, cases};
use super::reference;

const PRECISION: u32 = 200;

fn decided(reference: &Reference, args: &[Value], out: Format) -> Truth {
    let shown = || args.iter().map(|arg| arg.format.hex(arg.bits)).join(", ");
    reference.truth(args, out).unwrap_or_else(|_| panic!("{reference} at {} in {out} is undecided", shown()))
}

/// Checks that `truth` is as near to `exact` as it promises.
fn assert_near(truth: &Truth, exact: &Float, out: Format, context: impl Fn() -> String) {
    let Some(exponent) = exact.get_exp().filter(|exponent| *exponent < 1 << 19) else {
        return assert_eq!(truth.want, out.round(exact), "{}", context());
    };
    let ours = (Float::with_val(PRECISION, truth.hi) + truth.lo) << truth.exponent;
    let error = (ours - exact).abs() >> out.ulp_exponent(exponent - 1);
    assert!(error < 2f64.powi(-30), "{} is off by {error:.3} ULP", context());
}

/// A first attempt uses tables and 128-bit floats; 200 bits use neither, and often another expansion.
fn assert_agrees_with_more_precision(text: &str, count: usize) {
    let reference = reference(text);
    for format in FORMATS {
        for args in cases(&reference, format, count) {
            // The sign of a NaN is nobody's promise, so `copysign` has two right values there.
            if text == "copysign" && args[1].to_f64().is_nan() {
                continue;
            }
            let truth = decided(&reference, &args, format);
            let exact =
                reference.approximate(&args.iter().map(|arg| arg.to_float()).collect_vec(), PRECISION);
            let context = || format!("{reference} at {args:x?}");
            assert_near(
                &truth,
                &exact.unwrap_or_else(|_| panic!("{} is undecided", context())),
                format,
                context,
            );
        }
    }
}

#[test]
fn the_catalog_agrees_with_more_precision() {
    catalog().iter().for_each(|function| assert_agrees_with_more_precision(function.name, 100));
}

#[test]
fn expressions_as_people_write_them_are_decided() {
    let expressions = [
        "50 * tanh(x / 50)",
        "silu(x) * y",
        "x * y + z",
        "x / (1 + exp(-x))",
        "x * exp(-x)",
        "exp(x) / (1 + exp(x))",
        "log(1 + exp(x))",
        "x * tanh(log(1 + exp(x)))",
        "0.5 * x * (1 + erf(x / sqrt(2)))",
        "0.5 * x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3)))",
        "x * sigmoid(1.702 * x)",
        "where(x > 0, x, 0.01 * x)",
        "(exp(x) - exp(-x)) / (exp(x) + exp(-x))",
        "log(exp(x) + exp(y))",
        "exp(x) / (exp(x) + exp(y))",
        "exp(-exp(-x))",
        "log(cosh(x))",
        "log(1 - exp(x))",
        "1 - tanh(x)^2",
        "sigmoid(x) * (1 - sigmoid(x))",
        "(1 - cos(x)) / x^2",
        "sin(pi * x) / (pi * x)",
        "cos(x * pi / 180)",
        "i0(x) * exp(-abs(x))",
        "x * rsqrt(x^2 + 1e-6)",
        "sqrt(x^2 + 1) - x",
        "1 / sqrt(x)",
        "x^(1/3)",
    ];
    for reference in expressions.map(reference) {
        for format in FORMATS {
            cases(&reference, format, 100).iter().for_each(|args| _ = decided(&reference, args, format));
        }
    }
}

#[test]
fn every_combination_of_special_values_is_decided() {
    for (function, format) in catalog().iter().cartesian_product(FORMATS) {
        let reference = reference(function.name);
        let simple =
            [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 1e15 + 1.0, f64::INFINITY, f64::NAN].map(|x| format.nearest(x));
        let sizes = simple.into_iter().chain([1, format.max_finite(), format.nearest(1.0) - 1]);
        let reals =
            sizes.flat_map(|bits| [bits, bits | format.sign_bit()]).map(|bits| Value { format, bits });
        let values = |argument: &Argument| match argument {
            Argument::Degree => {
                [0, 1, 2, 3, 1023, 1024].map(|bits| Value { format: Format::U32, bits }).to_vec()
            }
            _ => reals.clone().collect(),
        };
        for args in function.arguments.iter().map(values).multi_cartesian_product() {
            let truth = decided(&reference, &args, format);
            let sees_nan = ["pow", "hypot", "elu", "celu", "copysign"].contains(&function.name);
            let has_nan = args.iter().any(|arg| arg.to_f64().is_nan());
            assert!(
                sees_nan || !has_nan || format.is_nan(truth.want),
                "{reference} drops the NaN in {args:x?}"
            );
        }
    }
}

/// Rounds toward zero and then to odd, after which rounding to a format is correct.
macro_rules! in_mpfr {
    ($($name:literal => |$args:ident| $value:expr,)*) => {
        [$(($name, (|$args| {
            let (mut value, direction) = Float::with_val_round(PRECISION, $value, Round::Zero);
            if direction.is_ne() && value.is_normal() {
                value.set_prec(PRECISION + 1);
                if value > 0 { value.next_up() } else { value.next_down() }
            }
            value
        }) as fn(&[Float]) -> Float)),*]
    };
}

#[test]
fn functions_that_mpfr_has_match_it() {
    let natives = in_mpfr! {
        "exp" => |a| a[0].exp_ref(),
        "exp2" => |a| a[0].exp2_ref(),
        "exp10" => |a| a[0].exp10_ref(),
        "expm1" => |a| a[0].exp_m1_ref(),
        "log" => |a| a[0].ln_ref(),
        "log2" => |a| a[0].log2_ref(),
        "log10" => |a| a[0].log10_ref(),
        "log1p" => |a| a[0].ln_1p_ref(),
        "sin" => |a| a[0].sin_ref(),
        "cos" => |a| a[0].cos_ref(),
        "tan" => |a| a[0].tan_ref(),
        "sinh" => |a| a[0].sinh_ref(),
        "cosh" => |a| a[0].cosh_ref(),
        "tanh" => |a| a[0].tanh_ref(),
        "asinh" => |a| a[0].asinh_ref(),
        "acosh" => |a| a[0].acosh_ref(),
        "erf" => |a| a[0].erf_ref(),
        "erfc" => |a| a[0].erfc_ref(),
        "digamma" => |a| a[0].digamma_ref(),
        "bessel_j0" => |a| a[0].j0_ref(),
        "bessel_j1" => |a| a[0].j1_ref(),
        "bessel_y0" => |a| a[0].y0_ref(),
        "bessel_y1" => |a| a[0].y1_ref(),
        "div" => |a| &a[0] / &a[1],
        "pow" => |a| (&a[0]).pow(&a[1]),
        "atan2" => |a| a[0].atan2_ref(&a[1]),
        "hypot" => |a| a[0].hypot_ref(&a[1]),
    };
    for ((name, native), format) in natives.into_iter().cartesian_product(FORMATS) {
        let reference = reference(name);
        for args in cases(&reference, format, 200) {
            let exact = native(&args.iter().map(|arg| arg.to_float()).collect_vec());
            for out in [format, Format::E4m3, Format::Bf16] {
                let (truth, context) =
                    (decided(&reference, &args, out), || format!("{name} at {args:x?} in {out}"));
                assert!(
                    truth.want == out.round(&exact) || truth.any_zero_sign && exact.is_zero(),
                    "{}",
                    context()
                );
                if let Some(exponent) = exact.get_exp() {
                    assert_near(&truth, &exact, out, context);
                    let matters = (out.min_exponent()..1024).contains(&(exponent - 1));
                    assert!(!matters || truth.exponent == exponent - 1, "{} is in another binade", context());
                }
            }
        }
    }
}
