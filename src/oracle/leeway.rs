//! Where more than one value is right: a derivative at a kink, and the sign that `copysign` takes from a NaN.

use itertools::Itertools;
use rug::Float;

use super::decide::{self, Demand};
use super::evaluate::enclose;
use super::expr::{Expr, Relation};
use super::real::{Bound, Effort};
use super::truth::Truth;

#[derive(Debug, Default)]
pub struct Leeway {
    /// The expression can jump only where one of these pairs is equal.
    pub kinks: Vec<[Expr; 2]>,
    /// The expression with its derivatives taken from the left, and from the right.
    sides: Option<[Expr; 2]>,
    /// The expression with each NaN whose sign is copied read as negative, and as positive. A GPU keeps no NaN's
    /// sign through arithmetic or a conversion.
    nan_signs: Option<[Expr; 2]>,
}

impl Leeway {
    pub fn new(expression: &Expr, sides: Option<[Expr; 2]>) -> Leeway {
        let kinks = if sides.is_some() { jumps(expression) } else { Vec::new() };
        let copies_sign = expression.nodes().any(|node| node.argument_of("copysign").is_some());
        Leeway {
            sides: sides.filter(|_| !kinks.is_empty()),
            kinks,
            nan_signs: copies_sign.then(|| [-1, 1].map(|sign| with_nan_sign(expression, sign))),
        }
    }

    /// Of all the values that are right at `args`, the one nearest to `got`. `usual` is the expression's own.
    pub fn nearest(&self, usual: Truth, args: &[Bound], got: u64, demand: Demand) -> Truth {
        if self.sides.is_none() && self.nan_signs.is_none() || demand.out.is_nan(got) {
            return usual;
        }
        let value = |expression| decide::round(expression, args, demand).ok();
        let number = |expression| value(expression).filter(|truth| !truth.hi.is_nan());
        let result = demand.out.to_float(got);
        let mut allowed = vec![usual];
        allowed.extend(self.nan_signs.iter().flatten().filter_map(number));
        if let Some([left, right]) = &self.sides
            && self.is_at_kink(args)
            && let Some((left, right)) = number(left).zip(number(right))
            && !demand.out.same(left.want, right.want)
        {
            let [a, b] = [left, right].map(|side| side.to_float());
            if demand.out.is_finite(got) && (a <= result && result <= b || b <= result && result <= a) {
                return Truth { any_zero_sign: true, ..Truth::exactly(&result, demand.out) };
            }
            allowed.extend([left, right]);
        }
        let remoteness = |truth: &Truth| {
            let gap = Float::with_val(64, truth.to_float() - &result).abs();
            (truth.want != got, gap.is_nan(), rug::float::OrdFloat::from(gap))
        };
        allowed.into_iter().min_by_key(remoteness).unwrap_or(usual)
    }

    /// A rough look, which says yes when in doubt: away from a kink the two sides are the same.
    fn is_at_kink(&self, args: &[Bound]) -> bool {
        self.kinks.iter().any(|pair| {
            let [a, b] =
                pair.each_ref().map(|side| enclose(side, args, Effort { precision: 64, careful: false }));
            !a.is_nan() && !b.is_nan() && a.compare(&b).is_none_or(|order| order.is_eq())
        })
    }
}

/// The comparisons in an expression that a finite argument can cross.
fn jumps(expression: &Expr) -> Vec<[Expr; 2]> {
    let compared = |node: &Expr| match node {
        Expr::Where(_, operands) => Some([operands[0].clone(), operands[1].clone()]),
        _ => node.argument_of("sign").map(|operand| [operand.clone(), Expr::Number(0.into())]),
    };
    let can_cross =
        |[a, b]: &[Expr; 2]| a != b && *b != Expr::Infinity && !(a.is_constant() && b.is_constant());
    expression.nodes().filter_map(compared).filter(can_cross).unique_by(|[a, b]| format!("{a} {b}")).collect()
}

fn with_nan_sign(expression: &Expr, sign: i32) -> Expr {
    match (expression, expression.with_children(|child| with_nan_sign(child, sign))) {
        (Expr::Call(_, plain), Expr::Call(function, mut args)) if function.name == "copysign" => {
            // The test uses the plain operand, or nested calls would triple the tree at each level.
            let operands = [plain[1].clone(), plain[1].clone(), args[1].clone(), Expr::Number(sign.into())];
            args[1] = Expr::Where(Relation::Equal, Box::new(operands));
            Expr::Call(function, args)
        }
        (_, other) => other,
    }
}
