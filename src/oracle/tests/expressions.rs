//! The language of references: grammar, messages, limits and landmarks.

use crate::format::{Format, Value};
use crate::oracle::{Argument, Reference, callable};
use arbitrary::Unstructured;
use itertools::Itertools;

use super::{check_table, reference};

fn refusal(text: &str) -> String {
    Reference::parse(text).expect_err(text).to_string()
}

#[test]
fn grammar() {
    check_table(
        Format::F64,
        "1 + 2 * x - 6 / 3 / 2 | 5 -> 10
         -x^2                  | 3 -> -9
         2^-x                  | 3 -> 0.125
         2**x**2               | 3 -> 512
         x - -x + +x           | 1 -> 3
         0x1.8p+1 * 1.5f * x   | 1 -> 4.5
         .5 + 2. + 1E+2 + 0xf  | 0 -> 117.5
         0.1 + 0.2             | 0 -> 0.3
         min(x, inf) * pi      | 1 -> 3.141592653589793
         where(x <= 0.1, 1, 2) | 0.1 -> 2; 0.09999999999999999 -> 1
         x + 10 * z            | 1 2 3 -> 31",
    );
}

#[test]
fn arguments_have_roles() {
    let roles = |text| {
        let reference = reference(text);
        (0..reference.arity()).map(|index| reference.argument(index)).collect_vec()
    };
    assert_eq!(roles("gelu'"), [Argument::Real]);
    assert_eq!(roles("elu"), [Argument::Real, Argument::Parameter]);
    assert_eq!(roles("y * legendre_polynomial_p(x, y)"), [Argument::Real, Argument::Degree]);
    assert_eq!(roles("xlogy'"), [Argument::Real; 2]);
    assert_eq!(reference(" ndtri ").to_string(), "ndtri");

    let legendre = reference("legendre_polynomial_p");
    let accepts = |n| legendre.validate(&[0.5, n].map(|x| Value::nearest(Format::F32, x))).is_ok();
    assert!([0.0, 7.0, 1024.0].into_iter().all(accepts));
    assert!(![-1.0, 0.5, 1025.0, f64::INFINITY, f64::NAN].into_iter().any(accepts));
}

#[test]
fn mistakes_are_located_and_explained() {
    let cases = [
        ("ndtir", "did you mean `ndtri`?"),
        (
            "2 * sigmod(x)",
            "unknown function `sigmod`; did you mean `sigmoid`? (at column 5 of `2 * sigmod(x)`)",
        ),
        ("bessel_k0", "did you mean `modified_bessel_k0`?"),
        ("expf(x)", "did you mean `exp`?"),
        ("ln(x)", "did you mean `log`?"),
        ("GELU", "did you mean `gelu`?"),
        ("x + t", "unknown variable `t`"),
        ("", "found the end"),
        ("sin(x", "expected `)`, found the end (at column 6"),
        ("x y", "expected an operator, found `y` (at column 3"),
        ("2x", "a product needs its `*`"),
        ("x + é", "found `é` (at column 5"),
        ("pow(x)", "`pow` takes 2 arguments, not 1"),
        ("2 * sin", "expected `(`"),
        ("where(x, 1, 2)", "expected a comparison"),
        ("hermite_polynomial_h(x, 1025)", "an integer from 0 to 1024"),
        ("zeta'", "the derivative of `zeta` in its argument x is not known"),
        ("1e99999", "exponent may be at most"),
    ];
    for (text, message) in cases {
        assert!(refusal(text).contains(message), "{}", refusal(text));
    }
}

#[test]
fn limits_are_refused() {
    assert!(refusal(&"x+".repeat(100_000)).contains("at most 4096 characters"));
    assert!(refusal(&"(".repeat(4000)).contains("nest at most"));
    assert!(refusal(&"-".repeat(4000)).contains("nest at most"));
    assert!(refusal(&["x"; 2000].join("+")).contains("chain at most"));
    assert!(refusal(&format!("gelu{}", "'".repeat(1000))).contains("at most 4096 terms"));
    assert!(refusal(&format!("{}x{}", "mish'(".repeat(50), ")".repeat(50))).contains("at most 4096 terms"));
    check_table(Format::F32, &format!("{} | 1 -> 250", ["x"; 250].join("+")));
}

#[test]
fn landmarks_are_carried_back() {
    let has = |text, index, mark: f64| {
        reference(text).landmarks(index).iter().any(|found| (found - mark).abs() <= 1e-14 * mark.abs())
    };
    assert!(has("ndtri", 0, (-2f64).exp()));
    assert!(has("i0", 0, -8.0));
    assert!(has("airy_ai", 0, 2.09));
    assert!(has("zeta", 1, 9.0));
    assert!(has("i0(2 * x + 1)", 0, 3.5));
    assert!(has("x * ndtri(exp(y))", 1, -32.0));
    assert!(has("clamp(4 * x, -1, 3)", 0, 0.75));
    assert!(has("where(x^2 > 2, 1, x)", 0, -std::f64::consts::SQRT_2));
    assert!(has("1 / (3 * x - 1)", 0, 1.0 / 3.0));
}

fn random_expression(data: &mut Unstructured, depth: u32) -> arbitrary::Result<String> {
    let leaves = ["x", "x", "y", "0", "1", "2", "0.1", "pi", "inf", "1e300", "exp(x)", "exp(-x^2)"];
    let kind = if depth == 0 { 0 } else { data.int_in_range(0..=5)? };
    let function = *data.choose(&callable().collect_vec())?;
    let operator = *data.choose(&["+", "-", "*", "/", "^"])?;
    let leaf = *data.choose(&leaves)?;
    let mut operand = |role: &Argument| match role {
        Argument::Degree => Ok("7".to_owned()),
        _ => random_expression(data, depth - 1),
    };
    Ok(match kind {
        0 => leaf.to_owned(),
        1 | 2 => format!("({} {operator} {})", operand(&Argument::Real)?, operand(&Argument::Real)?),
        _ => {
            let args: Vec<String> = function.arguments.iter().map(operand).try_collect()?;
            format!("{}({})", function.name, args.join(", "))
        }
    })
}

/// The two formats take different precisions and often different methods, so an unsound step shows.
#[test]
fn random_expressions_round_consistently() {
    let mut compared = 0;
    arbtest::arbtest(|data| {
        while !data.is_empty() {
            let reference = reference(&random_expression(data, 3)?);
            let sizes = [0.0, 1e-300, 1e-9, 0.3, 0.5, 1.0, 2.5, 7.1, 33.0, 1e5, 1e30, f64::INFINITY];
            let mut value =
                || Ok(Value::nearest(Format::F64, data.choose(&sizes)? * data.choose(&[1.0, -1.0])?));
            let args = [value()?, value()?];
            let Ok(narrow) = reference.truth(&args, Format::Bf16) else { continue };
            let Ok(wide) = reference.truth(&args, Format::F64) else { continue };
            let (got, want) = (narrow.want, Format::Bf16.nearest(f64::from_bits(wide.want)));
            assert!(
                Format::Bf16.steps_between(got, want) <= 1,
                "{reference} at {:?}",
                args.map(Value::to_f64)
            );
            compared += 1;
        }
        Ok(())
    })
    .seed(0x5eed_5eed_0000_2000);
    assert!(compared > 200, "only {compared} values were compared");
}
