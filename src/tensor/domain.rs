//! The values that each input may hold.

use anyhow::{Result, ensure};

use super::array::Array;
use super::formula::{Formula, Role, Tensor};
use super::launching::SizeFormula;
use crate::format::{Format, Interval, ldexp};
use crate::judge::contract::Scope;

/// Near 1e19 and beyond, sound kernels overflow in steps of their own, such as squares.
const DEFAULT_EXPONENT: i32 = 40;

#[derive(Clone, Debug)]
pub struct Domain {
    format: Format,
    intervals: Vec<Interval>,
    /// The least and the greatest finite value, a mask's aside.
    pub span: (f64, f64),
    /// The least finite value.
    pub lowest: f64,
    /// For a scalar, the one value that it has at given sizes.
    tie: Option<SizeFormula>,
}

impl Domain {
    /// The `ranges` that a contract gives, or if there are none what the tensor's role implies.
    pub fn new(formula: &Formula, tensor: &Tensor, format: Format, ranges: &[String]) -> Result<Self> {
        let tie = if let ([only], []) = (ranges, &tensor.dims[..]) {
            SizeFormula::parse(only, formula)
        } else {
            None
        };
        let most = ldexp(1.0, DEFAULT_EXPONENT);
        let ordinary = format!("{}..{most}", -most);
        let special = format.has_nan().then_some("nan").into_iter();
        let special =
            special.chain(format.infinity().into_iter().flat_map(|_| ["-inf", "inf"])).map(String::from);
        let usual: Vec<String> = match tensor.role {
            _ if tie.is_some() => vec!["..".into()],
            _ if !ranges.is_empty() => ranges.to_vec(),
            Role::Index(_) => vec!["0..".into()],
            Role::Within(low, high) => vec![format!("{low:e}..{high:e}")],
            _ if !format.is_float() => vec!["..".into()],
            _ if tensor.dims.is_empty() => vec![ordinary],
            Role::Logits => special.chain([ordinary, "..0".into()]).collect(),
            Role::Real | Role::Code => special.chain([ordinary]).collect(),
        };
        let [intervals, ..] = Scope::parse(&[format], [&usual, &[], &[]])?.intervals;
        let finite =
            Interval { first: format.rank(format.min_finite()), last: format.rank(format.max_finite()) };
        let hull = intervals.iter().filter_map(|run| run.intersect(finite)).reduce(Interval::hull);
        ensure!(hull.is_some(), "the domain of `{}` holds no finite value", tensor.name);
        let [lowest, high] = hull
            .map_or([0.0; 2], |hull| [hull.first, hull.last].map(|rank| format.to_f64(format.unrank(rank))));
        let low = if ranges.is_empty() { lowest.max(-most) } else { lowest };
        Ok(Domain { format, intervals, span: (low, high), lowest, tie })
    }

    #[inline]
    pub fn contains(&self, bits: u64) -> bool {
        let rank = self.format.rank(bits);
        self.intervals.iter().rev().any(|run| run.contains(rank))
    }

    /// The bits of a scalar that follows from the sizes.
    pub fn tied(&self, sizes: &[usize]) -> Option<u64> {
        self.tie.as_ref().map(|tie| self.format.nearest(tie.at(sizes)))
    }

    pub fn contains_all(&self, array: &Array, sizes: &[usize]) -> bool {
        self.tied(sizes).is_none_or(|bits| array.get(0) == bits)
            && (0..array.len()).all(|index| self.contains(array.get(index)))
    }

    pub fn is_one_value(&self) -> bool {
        self.lowest == self.span.1 || self.tie.is_some()
    }

    /// The bits nearest to `x` if they are inside. Else `x` is mirrored or folded in, so that values still differ.
    #[inline]
    pub fn fit(&self, x: f64) -> u64 {
        let inside = |x: f64| {
            let bits = self.format.nearest(x);
            (self.contains(bits) && self.format.is_finite(bits) == x.is_finite()).then_some(bits)
        };
        inside(x).unwrap_or_else(|| {
            let (low, high) = self.span;
            let folded = if x.is_finite() { low + x.abs() % (high - low) } else { 0f64.clamp(low, high) };
            let mirrored = Some(-x).filter(|x| x.is_finite()).and_then(inside);
            mirrored.or_else(|| inside(folded)).unwrap_or_else(|| self.format.nearest(high))
        })
    }

    /// The exponents of the least size that its format holds, and of its own greatest.
    pub fn exponents(&self) -> (i32, i32) {
        let least = if self.format.is_float() { self.format.ulp_exponent(i32::MIN) } else { 0 };
        let most = libm::ilogb(self.span.0.abs().max(self.span.1.abs()));
        (least, most.max(least + 2))
    }
}

/// Whether an input is a tensor whose values the formula leaves open.
pub fn is_open(input: &Tensor) -> bool {
    !input.dims.is_empty() && matches!(input.role, Role::Real | Role::Logits)
}
