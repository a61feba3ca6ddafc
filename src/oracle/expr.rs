//! The tree of an expression.

use std::fmt;

use rug::Rational;

use super::catalog::Function;

/// The names of the arguments, by index.
pub const VARIABLES: [&str; 3] = ["x", "y", "z"];

const MAX_SIZE: usize = 4096;
const MAX_HEIGHT: usize = 256;

/// An expression in `x`, `y` and `z`. Derivatives are already written out.
#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    Variable(usize),
    Number(Rational),
    Pi,
    Infinity,
    Negate(Box<Expr>),
    /// `/` and `^` are not among the operators: they are calls of `div` and `pow`.
    Binary(Operator, Box<Expr>, Box<Expr>),
    Call(&'static Function, Vec<Expr>),
    /// `where(left > right, then, otherwise)`, with the four operands in that order.
    Where(Relation, Box<[Expr; 4]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
}

/// As in IEEE 754, only `!=` holds for NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
}

impl Relation {
    /// Longer symbols come first, for the parser.
    pub(super) const SYMBOLS: [(&str, Relation); 6] = [
        ("<=", Relation::LessOrEqual),
        (">=", Relation::GreaterOrEqual),
        ("==", Relation::Equal),
        ("!=", Relation::NotEqual),
        ("<", Relation::Less),
        (">", Relation::Greater),
    ];

    /// Whether the comparison holds for operands in this order; `None` stands for a NaN among them.
    pub fn holds(self, order: Option<std::cmp::Ordering>) -> bool {
        let Some(order) = order else { return self == Relation::NotEqual };
        match self {
            Relation::Less => order.is_lt(),
            Relation::LessOrEqual => order.is_le(),
            Relation::Greater => order.is_gt(),
            Relation::GreaterOrEqual => order.is_ge(),
            Relation::Equal => order.is_eq(),
            Relation::NotEqual => order.is_ne(),
        }
    }
}

impl Expr {
    pub fn binary(operator: Operator, left: Expr, right: Expr) -> Expr {
        Expr::Binary(operator, Box::new(left), Box::new(right))
    }

    /// A call with `x`, and `y` and `z` if the function takes them.
    pub fn call(function: &'static Function) -> Expr {
        Expr::Call(function, (0..function.arguments.len()).map(Expr::Variable).collect())
    }

    /// A call of a function that the catalog is known to have.
    pub(super) fn call_named(name: &str, args: Vec<Expr>) -> Expr {
        Expr::Call(Function::named(name).expect("the catalog has the function"), args)
    }

    /// Turns `log(1 + exp(a))` into `softplus(a)` and `log(exp(a) + exp(b))` into `logaddexp(a, b)`. As they
    /// stand, no precision shows that they exceed a huge `a`.
    pub(super) fn with_log_sum_named(self) -> Expr {
        let logarithm = |term: &Expr| term.argument_of("exp").cloned();
        let is_one = |term: &Expr| matches!(term, Expr::Number(number) if *number == 1);
        let terms = match self.argument_of("log") {
            Some(Expr::Binary(Operator::Add, a, b)) if is_one(a) => logarithm(b).map(|b| vec![b]),
            Some(Expr::Binary(Operator::Add, a, b)) if is_one(b) => logarithm(a).map(|a| vec![a]),
            Some(Expr::Binary(Operator::Add, a, b)) => {
                [a, b].into_iter().map(|term| logarithm(term)).collect()
            }
            _ => self.argument_of("log1p").and_then(logarithm).map(|a| vec![a]),
        };
        terms.map_or(self, |terms| {
            Expr::call_named(if terms.len() == 1 { "softplus" } else { "logaddexp" }, terms)
        })
    }

    /// The first operand, if this is a call of the function `name`.
    pub(super) fn argument_of(&self, name: &str) -> Option<&Expr> {
        match self {
            Expr::Call(function, args) if function.name == name => args.first(),
            _ => None,
        }
    }

    /// The operands, from left to right.
    pub fn children(&self) -> impl Iterator<Item = &Expr> {
        let (first, rest): (Option<&Expr>, &[Expr]) = match self {
            Expr::Negate(operand) => (Some(operand), &[]),
            Expr::Binary(_, left, right) => (Some(left), std::slice::from_ref(right)),
            Expr::Call(_, args) => (None, args),
            Expr::Where(_, operands) => (None, &operands[..]),
            _ => (None, &[]),
        };
        first.into_iter().chain(rest)
    }

    /// Every node of the tree, each before its operands.
    pub fn nodes(&self) -> impl Iterator<Item = &Expr> {
        let mut waiting = vec![self];
        std::iter::from_fn(move || waiting.pop().inspect(|node| waiting.extend(node.children())))
    }

    /// Whether the argument with this index occurs.
    pub fn uses(&self, index: usize) -> bool {
        *self == Expr::Variable(index) || self.children().any(|child| child.uses(index))
    }

    /// Whether no argument occurs.
    pub fn is_constant(&self) -> bool {
        !matches!(self, Expr::Variable(_)) && self.children().all(Expr::is_constant)
    }

    /// How many nodes the tree has.
    pub fn size(&self) -> usize {
        1 + self.children().map(Expr::size).sum::<usize>()
    }

    /// How many nodes the longest path from the root has.
    pub fn height(&self) -> usize {
        1 + self.children().map(Expr::height).max().unwrap_or(0)
    }

    /// Refuses a tree that would take too much time or stack.
    pub(super) fn within_limits(self) -> Result<Expr, String> {
        check_size(self.size())?;
        if self.height() > MAX_HEIGHT {
            Err(format!("an expression may chain at most {MAX_HEIGHT} operations"))
        } else {
            Ok(self)
        }
    }

    /// As [`Expr::substitute`], but refuses a result that is too large before building it.
    pub(super) fn substitute_within_limits(&self, values: &[Expr]) -> Result<Expr, String> {
        fn size_with(tree: &Expr, sizes: &[usize]) -> usize {
            match tree {
                Expr::Variable(index) => sizes[*index],
                _ => 1 + tree.children().map(|child| size_with(child, sizes)).sum::<usize>(),
            }
        }
        check_size(size_with(self, &values.iter().map(Expr::size).collect::<Vec<_>>()))?;
        self.substitute(values).within_limits()
    }

    /// The tree with each variable replaced by `values[index]`.
    pub fn substitute(&self, values: &[Expr]) -> Expr {
        match self {
            Expr::Variable(index) => values[*index].clone(),
            _ => self.with_children(|child| child.substitute(values)),
        }
    }

    /// The same operation on what `replace` makes of each operand.
    pub(super) fn with_children(&self, replace: impl Fn(&Expr) -> Expr) -> Expr {
        match self {
            Expr::Negate(operand) => Expr::Negate(Box::new(replace(operand))),
            Expr::Binary(operator, left, right) => Expr::binary(*operator, replace(left), replace(right)),
            Expr::Call(function, args) => Expr::Call(function, args.iter().map(replace).collect()),
            Expr::Where(test, operands) => Expr::Where(*test, Box::new(operands.each_ref().map(replace))),
            leaf => leaf.clone(),
        }
    }
}

fn check_size(size: usize) -> Result<(), String> {
    if size > MAX_SIZE {
        return Err(format!(
            "with its derivatives written out, an expression may have at most {MAX_SIZE} terms"
        ));
    }
    Ok(())
}

/// Fully bracketed text that tells different trees apart.
impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Expr::Variable(index) => f.write_str(VARIABLES[*index]),
            Expr::Number(number) if number.is_integer() => write!(f, "{number}"),
            Expr::Number(number) => write!(f, "({number})"),
            Expr::Pi => f.write_str("pi"),
            Expr::Infinity => f.write_str("inf"),
            Expr::Negate(operand) => write!(f, "(-{operand})"),
            Expr::Binary(Operator::Add, left, right) => write!(f, "({left} + {right})"),
            Expr::Binary(Operator::Subtract, left, right) => write!(f, "({left} - {right})"),
            Expr::Binary(Operator::Multiply, left, right) => write!(f, "({left} * {right})"),
            Expr::Call(function, args) => write!(f, "{}({})", function.name, itertools::join(args, ", ")),
            Expr::Where(test, operands) => {
                let symbol = Relation::SYMBOLS.iter().find(|entry| entry.1 == *test).ok_or(fmt::Error)?.0;
                let [left, right, then, otherwise] = &**operands;
                write!(f, "where({left} {symbol} {right}, {then}, {otherwise})")
            }
        }
    }
}
