use ulpscope::{Check, Format};

const CONTRACT: &str = r#"
    max_ulp = 2

    [[known]]
    kind = "nan"
    x = ["-inf", "inf"]
    reason = "inf / inf"
"#;

#[test]
fn kernel() {
    insta::assert_snapshot!(Check::ptx("softsign", Format::F32, softsign::PTX).with(CONTRACT).assert());
}

#[test]
fn fallback() {
    insta::assert_snapshot!(Check::unary("softsign", softsign::softsign).with(CONTRACT).assert());
}
