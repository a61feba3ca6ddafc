//! The landmarks of an expression: those of the functions in it, carried back to one of its arguments.

use super::evaluate::enclose;
use super::expr::{Expr, Operator};
use super::real::{Bound, Effort};
use crate::format::{Format, MAX_ARITY};

/// How many nodes may be evaluated in all: a fraction of a second.
const BUDGET: usize = 200_000;

/// The landmarks of `expression` in the variable with this index, in order.
pub fn of(expression: &Expr, variable: usize) -> Vec<f64> {
    let mut search = Search { variable, found: Vec::new(), budget: BUDGET };
    search.visit(expression);
    // Adding zero turns -0 into +0.
    let mut marks: Vec<f64> =
        search.found.iter().filter(|mark| mark.is_finite()).map(|mark| mark + 0.0).collect();
    marks.sort_by(f64::total_cmp);
    marks.dedup();
    marks
}

struct Search {
    variable: usize,
    found: Vec<f64>,
    budget: usize,
}

impl Search {
    fn visit(&mut self, expression: &Expr) {
        if !expression.uses(self.variable) {
            let constant = expression.is_constant().then(|| self.value(expression, 0.0)).flatten();
            self.found.extend(constant.into_iter().flat_map(|constant| [constant, -constant]));
            return;
        }
        match expression {
            Expr::Call(function, args) => {
                for (position, arg) in args.iter().enumerate() {
                    self.solve(arg, &function.landmarks(position));
                }
                if matches!(function.name, "min" | "max" | "clamp") {
                    args[1..].iter().for_each(|limit| self.meet(&args[0], limit));
                }
            }
            Expr::Where(_, operands) => self.meet(&operands[0], &operands[1]),
            Expr::Binary(Operator::Add | Operator::Subtract, ..) => self.solve(expression, &[0.0]),
            _ => {}
        }
        expression.children().for_each(|child| self.visit(child));
    }

    fn meet(&mut self, left: &Expr, right: &Expr) {
        self.solve(&Expr::binary(Operator::Subtract, left.clone(), right.clone()), &[0.0]);
    }

    /// Finds where `expression` crosses each target, between the points of a coarse grid.
    fn solve(&mut self, expression: &Expr, targets: &[f64]) {
        if *expression == Expr::Variable(self.variable) {
            return self.found.extend(targets);
        }
        if targets.is_empty() || !expression.uses(self.variable) {
            return;
        }
        let sizes =
            [-1000, -100, -30].into_iter().chain(-10..=10).chain([30, 100, 1000]).map(|e| 2f64.powi(e));
        let points: Vec<f64> = sizes.clone().rev().map(|size| -size).chain([0.0]).chain(sizes).collect();
        let grid: Vec<_> = points.iter().filter_map(|&x| Some((x, self.value(expression, x)?))).collect();
        for &target in targets {
            let crossings = grid.windows(2).filter(|pair| (pair[0].1 < target) != (pair[1].1 < target));
            // An oscillating function crosses anywhere, and a few crossings stand for the rest.
            for pair in crossings.take(4) {
                let (below, above) =
                    if pair[0].1 < target { (pair[0].0, pair[1].0) } else { (pair[1].0, pair[0].0) };
                let root = self.bisect(expression, target, below, above);
                self.found.extend(root);
            }
        }
    }

    /// The float nearest to `below` at which `expression` has reached `target`, as it has at `above`.
    fn bisect(&mut self, expression: &Expr, target: f64, below: f64, above: f64) -> Option<f64> {
        let at = |rank| f64::from_bits(Format::F64.unrank(rank));
        let [mut below, mut above] = [below, above].map(|x| Format::F64.rank(x.to_bits()));
        while below.abs_diff(above) > 1 {
            let middle = below.midpoint(above);
            *(if self.value(expression, at(middle))? < target { &mut below } else { &mut above }) = middle;
        }
        Some(at(above))
    }

    /// A rough value with the variable at `x` and the others at 1.
    fn value(&mut self, expression: &Expr, x: f64) -> Option<f64> {
        self.budget = self.budget.checked_sub(expression.size())?;
        let args: [Bound; MAX_ARITY] =
            std::array::from_fn(|index| if index == self.variable { x } else { 1.0 }.into());
        let value = enclose(expression, &args, Effort { precision: 64, careful: false });
        (!value.is_unknown() && !value.is_nan()).then(|| value.ends().0.view().to_f64())
    }
}
