//! Every function that a reference can name, one entry each, in a file for its family.

mod activation;
mod airy;
mod bessel;
mod elementary;
mod gamma;
mod hankel;
mod inverse_normal;
mod normal;
mod piecewise;
mod polynomial;

use std::fmt;
use std::sync::LazyLock;

use super::real::Real;

/// The highest degree of a polynomial.
pub const MAX_DEGREE: u32 = 1024;

static CATALOG: LazyLock<Vec<Function>> = LazyLock::new(|| {
    let families = [
        inverse_normal::FUNCTIONS,
        normal::FUNCTIONS,
        bessel::FUNCTIONS,
        airy::FUNCTIONS,
        gamma::FUNCTIONS,
        polynomial::FUNCTIONS,
        elementary::FUNCTIONS,
        activation::FUNCTIONS,
    ];
    families.concat()
});

/// The special functions, the elementary ones and the activations.
pub fn catalog() -> &'static [Function] {
    &CATALOG
}

/// All that an expression can call: the catalog, and `abs`, `min` and their like.
pub fn callable() -> impl Iterator<Item = &'static Function> {
    catalog().iter().chain(piecewise::FUNCTIONS)
}

/// What an argument of a function stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    Real,
    /// An integer from 0 to [`MAX_DEGREE`].
    Degree,
    /// Any real number, but in practice one near 1.
    Parameter,
}

#[derive(Clone, Copy)]
enum Evaluation {
    Unary(fn(&Real) -> Real),
    Binary(fn(&Real, &Real) -> Real),
    Ternary(fn(&Real, &Real, &Real) -> Real),
}

#[derive(Clone, Copy)]
pub(super) enum Derivative {
    /// Expressions in `x`, `y` and `z`: one for each argument. An empty one is not known.
    Formulas(&'static [&'static str]),
    /// The derivative in the first argument is a function of its own.
    Function(&'static Function),
}

/// A mathematical function.
#[derive(Clone, Copy)]
pub struct Function {
    pub name: &'static str,
    pub arguments: &'static [Argument],
    /// One line, with the arguments called x, y and z.
    pub definition: &'static str,
    evaluation: Evaluation,
    landmarks: [&'static [f64]; 2],
    symmetric_landmarks: bool,
    sees_nan: bool,
    pub(super) derivative: Derivative,
}

impl Function {
    const fn new(name: &'static str, definition: &'static str, evaluation: Evaluation) -> Function {
        let arguments: &[Argument] = match evaluation {
            Evaluation::Unary(_) => &[Argument::Real],
            Evaluation::Binary(_) => &[Argument::Real; 2],
            Evaluation::Ternary(_) => &[Argument::Real; 3],
        };
        Function {
            name,
            arguments,
            definition,
            evaluation,
            landmarks: [&[], &[]],
            symmetric_landmarks: false,
            sees_nan: false,
            derivative: Derivative::Formulas(&[]),
        }
    }

    const fn unary(name: &'static str, definition: &'static str, evaluate: fn(&Real) -> Real) -> Function {
        Function::new(name, definition, Evaluation::Unary(evaluate))
    }

    const fn binary(
        name: &'static str,
        definition: &'static str,
        evaluate: fn(&Real, &Real) -> Real,
    ) -> Function {
        Function::new(name, definition, Evaluation::Binary(evaluate))
    }

    const fn taking(self, arguments: &'static [Argument]) -> Function {
        Function { arguments, ..self }
    }

    /// Sets where the first argument meets a zero, a pole, a kink, a domain's end or a change of method.
    const fn marks(self, landmarks: &'static [f64]) -> Function {
        Function { landmarks: [landmarks, self.landmarks[1]], ..self }
    }

    /// As [`Function::marks`], with each landmark on both sides of zero.
    const fn mirrored_marks(self, landmarks: &'static [f64]) -> Function {
        Function { symmetric_landmarks: true, ..self.marks(landmarks) }
    }

    const fn y_marks(self, landmarks: &'static [f64]) -> Function {
        Function { landmarks: [self.landmarks[0], landmarks], ..self }
    }

    /// Hands NaN arguments to the evaluation. Without this they give NaN.
    const fn seeing_nan(self) -> Function {
        Function { sees_nan: true, ..self }
    }

    const fn slopes(self, formulas: &'static [&'static str]) -> Function {
        Function { derivative: Derivative::Formulas(formulas), ..self }
    }

    const fn slope_function(self, function: &'static Function) -> Function {
        Function { derivative: Derivative::Function(function), ..self }
    }

    /// The function with this name, among all that an expression can call.
    pub fn named(name: &str) -> Option<&'static Function> {
        callable().find(|function| function.name == name)
    }

    /// The values of an argument around which implementations tend to go wrong.
    pub fn landmarks(&self, index: usize) -> Vec<f64> {
        let marks = self.landmarks.get(index).copied().unwrap_or_default();
        let mirrored = marks.iter().filter(|_| index == 0 && self.symmetric_landmarks).map(|mark| -mark);
        marks.iter().copied().chain(mirrored).collect()
    }

    pub(super) fn evaluate(&self, args: &[Real]) -> Real {
        let stops = |arg: &&Real| arg.is_unknown() || arg.is_nan() && !self.sees_nan;
        if let Some(arg) = args.iter().find(stops) {
            return arg.clone();
        }
        let value = match self.evaluation {
            Evaluation::Unary(evaluate) => evaluate(&args[0]),
            Evaluation::Binary(evaluate) => evaluate(&args[0], &args[1]),
            Evaluation::Ternary(evaluate) => evaluate(&args[0], &args[1], &args[2]),
        };
        // Extra bits taken inside one function must not pile up along an expression.
        let value = value.with_precision(args[0].precision());
        if args.iter().any(Real::is_signless_zero) { value.either_zero() } else { value }
    }
}

impl PartialEq for Function {
    fn eq(&self, other: &Function) -> bool {
        self.name == other.name
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
