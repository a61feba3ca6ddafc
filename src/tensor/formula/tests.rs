use super::*;
use crate::format::Format;
use crate::tensor::array::Array;
use crate::tensor::catalog::OPERATORS;

fn refusal(text: &str) -> String {
    format!("{:#}", Formula::parse(text).unwrap_err())
}

#[test]
fn every_operator_parses_and_is_no_elementwise_function() {
    for operator in OPERATORS {
        let formula = Formula::parse(operator.name).unwrap();
        assert_eq!(formula.text, operator.name);
        assert!(Formula::is_named_by(operator.name) && Formula::is_named_by(operator.formula));
        assert!(crate::oracle::Function::named(operator.name).is_none(), "{}", operator.name);
    }
    assert!(!Formula::is_named_by("where(x>-1, x, 0)") && !Formula::is_named_by("gelu"));
}

#[test]
fn every_operator_but_the_quantizers_has_a_backward_pass_that_reads_back() {
    for operator in OPERATORS.iter().filter(|operator| !operator.name.ends_with("_backward")) {
        let forward = Formula::parse(operator.name).unwrap();
        let Ok(backward) = Formula::backward(operator.name) else {
            assert!(operator.name.starts_with("quantize"), "{}", operator.name);
            continue;
        };
        let names = |tensors: &[Tensor]| tensors.iter().map(|tensor| tensor.name.clone()).collect::<Vec<_>>();
        assert_eq!(names(&backward.inputs[1..]), names(&forward.inputs));
        assert_eq!(Formula::parse(&backward.text).unwrap().signature(), backward.signature());
    }
    let lifted = Formula::backward("silu(x) * y").unwrap();
    assert_eq!(
        Formula::parse(&lifted.text).unwrap().signature(),
        "grad[rows,cols], x[rows,cols], y[rows,cols] -> grad_x[rows,cols], grad_y[rows,cols]"
    );
}

#[test]
fn inputs_get_their_roles_from_their_use() {
    let roles =
        |text| Formula::parse(text).unwrap().inputs.iter().map(|input| input.role).collect::<Vec<_>>();
    assert_eq!(roles("cross_entropy"), [Role::Logits, Role::Index(1)]);
    assert_eq!(roles("softmax_backward"), [Role::Real, Role::Logits]);
    assert_eq!(roles("attention"), [Role::Real, Role::Real, Role::Real, Role::Within(0.0, 1.0)]);
    assert_eq!(roles("rope")[1], Role::Within(-1.0, 1.0));
    let masked = "x[r,c], mask[c], scale -> y[r]: s = x * scale + mask; sum[c](exp(s - max[c](s)))";
    assert_eq!(roles(masked)[..2], [Role::Logits; 2]);
}

#[test]
fn sizes_follow_from_shapes() {
    let blocks = Formula::parse("quantize_blocks").unwrap();
    let x = |cols| [Array::zeros(Format::F32, vec![3, cols])];
    assert_eq!(blocks.sizes_of(&x(64), &[]).unwrap(), [3, 64, 2, 32]);
    assert_eq!(blocks.sizes_of(&x(64), &[None, None, None, Some(16)]).unwrap(), [3, 64, 4, 16]);
    assert_eq!(blocks.sizes_of(&x(40), &[]).unwrap_err().to_string(), "`cols` is 40, not a multiple of 32");
    let matmul = Formula::parse("matmul").unwrap();
    let clash = matmul.sizes_of(&[vec![2, 3], vec![4, 5]].map(|shape| Array::zeros(Format::F16, shape)), &[]);
    assert_eq!(clash.unwrap_err().to_string(), "`b` has 4 for `k`, which is 3 elsewhere");
    assert!(matmul.check_sizes(&[1 << 14; 3]).is_err() && matmul.check_sizes(&[1 << 13; 3]).is_ok());
    let pairs = Formula::parse("x[i], y[j] -> total: sum[i,j](abs(x - y))").unwrap();
    assert!(pairs.check_sizes(&[1 << 17; 2]).unwrap_err().to_string().contains("held at once"));
    assert_eq!(matmul.independent().iter().collect::<Vec<_>>(), [0, 2]);
}

#[test]
fn a_mistake_is_named_with_its_place() {
    for (text, due) in [
        ("sofmax", "did you mean `softmax`"),
        ("sum[cols](x)", "begins with its inputs and outputs"),
        ("x[r,c] -> y[r]: x", "`y` lacks `c`, along which its value varies; reduce over it (at column 17"),
        ("x[r,c] -> y[r]: sum[d](x)", "unknown dimension `d`; the formula has [r,c] (at column 21"),
        ("x[r,c] -> y[r]: sum(x)", "`sum` needs its dimension"),
        ("x[r,c] -> y[r]: max(x)", "a reduction is written `max[dim](...)`"),
        ("x[r,c], w[r] -> y[r]: sum[c](w)", "does not vary along `c`"),
        ("x[r,c] -> y[r]: sum[c](x) / c", "write `size[c]`"),
        ("x[r,c] -> y[r]: sum[c](x[r,c])", "write `x` with no brackets"),
        ("x[r], weight[r] -> y[r]: x * wieght", "did you mean `weight`"),
        ("x[r] -> y[r], z[r]: y = x", "`z` is given no value"),
        ("x[r] -> y[r]: x; x", "every output has its value already"),
        ("x[r] -> x[r]: x", "already taken"),
        ("x[r,r] -> y: 1", "a name of their own"),
        ("x[r] in 1..0 -> y[r]: x", "two finite numbers in order"),
        ("x[r] -> y[r]: 2 * code(x)", "whole value of an output"),
        ("x[r] -> y[r]: size[r] = 2 * size[r]; x", "cannot be a factor"),
        ("x[a,b,c,d,e,f,g,h,i] -> y: 1", "at most 8 dimensions"),
        ("backward(x[r] -> y[r]: at[r](x, size[r] - 1 - index[r]))", "cannot be derived"),
    ] {
        assert!(refusal(text).contains(due), "{text}: {}", refusal(text));
    }
    assert!(refusal(&format!("x -> y: {}x", "(".repeat(200))).contains("nest at most"));
    assert!(refusal(&format!("x -> y: x{}", " + x".repeat(700))).contains("chain at most"));
    let terms: String = (0..400).map(|term| format!("t{term} = x + {term};")).collect();
    assert!(refusal(&format!("x -> y: {terms} x")).contains("different terms"));
}
