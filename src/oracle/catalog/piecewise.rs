//! Building blocks of expressions that are not in the catalog. All of them keep NaN.
//!
//! At a kink their derivatives are PyTorch's.

use std::cmp::Ordering;

use super::function::{Evaluation, Function};
use crate::oracle::real::Real;

pub const FUNCTIONS: &[Function] = &[
    Function::unary("abs", "The absolute value", Real::abs)
        .marks(&[0.0])
        .without_arithmetic()
        .slopes(&["sign(x)"]),
    Function::unary("sign", "-1, 0 or 1", sign)
        .marks(&[0.0])
        .without_arithmetic()
        .slopes(&["where(x == x, 0, x)"]),
    Function::unary("relu", "max(x, 0)", |x| max(x, &x.like(0.0).either_zero()))
        .marks(&[0.0])
        .without_arithmetic()
        .slopes(&["relu(sign(x))"]),
    Function::binary("min", "The lesser of x and y", min)
        .without_arithmetic()
        .slopes(&["where(x == y, 0.5, relu(sign(y - x)))", "where(x == y, 0.5, relu(sign(x - y)))"]),
    Function::binary("max", "The greater of x and y", max)
        .without_arithmetic()
        .slopes(&["where(x == y, 0.5, relu(sign(x - y)))", "where(x == y, 0.5, relu(sign(y - x)))"]),
    Function::new("clamp", "min(max(x, y), z)", Evaluation::Ternary(|x, y, z| min(&max(x, y), z)))
        .without_arithmetic()
        .slopes(&[
            "where(x >= y, where(x <= z, 1, 0), where(x == x, 0, x))",
            "where(x < y, where(y < z, 1, 0), where(x == x, 0, x))",
            "where(max(x, y) > z, 1, where(x == x, 0, x))",
        ]),
];

fn sign(x: &Real) -> Real {
    x.partial_cmp(&0.0).map_or_else(|| x.undecided(), |order| x.like(f64::from(order as i8)).either_zero())
}

pub fn max(x: &Real, y: &Real) -> Real {
    match x.compare(y) {
        Some(Ordering::Less) => y.clone(),
        Some(Ordering::Equal) if x.sign_bit() != y.sign_bit() => x.abs().either_zero(),
        Some(_) => x.clone(),
        None => x.hull(y),
    }
}

pub fn min(x: &Real, y: &Real) -> Real {
    -max(&-x, &-y)
}
