use std::sync::Arc;

use crate::format::{Format, Random};
use crate::judge::Kind;
use crate::tensor::array::Array;
use crate::tensor::formula::{Formula, Role};
use crate::tensor::truth::{Assessment, Case, Oracle, Settings};

/// With the catalog, these use every operation.
pub const FORMULAS: [&str; 11] = [
    "x[r,c] -> y[r,c]: clamp(x, -1, 0.3) + relu(x) * sign(x - 1) + floor(x / 3) + ceil(x * 0.7) - round_away(x)",
    "x[r,c], w[c] -> y[c,r], z: y = tanh(x * w) + x^-2 + gelu'(x); z = mean[r,c](y) + min[c](w)",
    "a[m,k], b[n,k] -> d[m,n]: sqrt(sum[k]((a - b)^2)) + log(sum[k](abs(a * b)))",
    "a[h,m,k], b[h,k,n], s -> d[h,n,m]: sigmoid(sum[k](a * b * s)) + max(sum[k](a * b), 0)",
    "x[r,c] -> y[r,c]: cumsum[r](x) / sum[c](x) + fmod(index[c], 3) * binade(x) + i0e(x) + pi",
    "x[r,c], w[r] -> y[r]: max[c](x * w) + where(w > 0.1, exp(w), trunc(w))",
    "x[r,c] -> y[r,c]: at[c](tanh(x) + index[r], size[c] - 1 - index[c]) + at[c](index[c], rint(x)) - binade(x)",
    "cumsum_backward",
    "amax_backward",
    "linear_backward",
    "backward(x[r,c], y[r,c] -> z[r,c]: silu(x) * erf(y) + sqrt(abs(y)) / max(x, y))",
];

/// An oracle with one case.
pub struct Trial {
    pub oracle: Oracle,
    pub sizes: Vec<usize>,
    pub inputs: Vec<Array>,
}

impl Trial {
    pub fn new(text: &str, dtype: Format, inputs: Vec<Array>) -> Trial {
        Trial::with(text, Settings::of(dtype), inputs, &[])
    }

    /// `outputs` replaces the formats of the first outputs.
    pub fn with(text: &str, settings: Settings, inputs: Vec<Array>, outputs: &[Format]) -> Trial {
        let formula = Formula::parse(text).unwrap();
        let sizes = formula.sizes_of(&inputs, &[]).unwrap();
        let mut formats: Vec<_> =
            formula.outputs.iter().map(|output| output.format.unwrap_or(settings.narrow)).collect();
        formats[..outputs.len()].copy_from_slice(outputs);
        let input_formats: Vec<_> = inputs.iter().map(|input| input.format).collect();
        Trial {
            oracle: Oracle::new(Arc::new(formula), &input_formats, &formats, settings).unwrap(),
            sizes,
            inputs,
        }
    }

    pub fn case(&self) -> Case<'_> {
        Case { sizes: &self.sizes, inputs: &self.inputs }
    }

    pub fn want(&self) -> Vec<Array> {
        self.oracle.want(self.case()).into_iter().map(|want| want.array).collect()
    }

    pub fn outputs(&self, values: &[&[f64]]) -> Vec<Array> {
        let like =
            |(want, values): (Array, &&[f64])| Array::from_fn(want.format, want.shape, |index| values[index]);
        self.want().into_iter().zip(values).map(like).collect()
    }

    /// Judges these outputs, and checks that MPFR finds the same in each element.
    pub fn assess(&self, values: &[&[f64]]) -> Assessment {
        let outputs = self.outputs(values);
        for (output, standings) in self.oracle.standings(self.case(), &outputs).iter().enumerate() {
            for (index, (standing, _)) in standings.iter().enumerate().take(16) {
                let confirmed = self.oracle.confirm(self.case(), &outputs, output, index);
                assert!(
                    confirmed.standing == *standing
                        || confirmed.standing == crate::tensor::truth::Standing::Broken(Kind::Flush)
                );
            }
        }
        self.oracle.assess(self.case(), &outputs)
    }

    pub fn kinds(&self, values: &[&[f64]]) -> Vec<Kind> {
        self.assess(values).broken.into_keys().collect()
    }
}

pub fn array(format: Format, shape: &[usize], values: &[f64]) -> Array {
    Array::from_fn(format, shape.to_vec(), |index| values[index])
}

pub fn row(format: Format, values: &[f64]) -> Array {
    array(format, &[1, values.len()], values)
}

pub fn scalar(value: f64) -> Array {
    array(Format::F32, &[], &[value])
}

pub fn unit(random: &mut Random) -> f64 {
    (random.word() >> 11) as f64 / (1u64 << 53) as f64
}

/// Inputs of these sizes, each in a family of its own: plain, scaled, offset, wide, or strewn with special values.
pub fn draw(
    formula: &Formula,
    dtype: Format,
    sizes: &[usize],
    random: &mut Random,
    is_plain: bool,
) -> Vec<Array> {
    let draw = |input: &crate::tensor::formula::Tensor| {
        let format = input.format.unwrap_or(if input.dims.is_empty() { Format::F32 } else { dtype });
        let family = if is_plain { 0 } else { random.word() % 8 };
        let scale = 2f64.powf(unit(random) * 80.0 - 40.0);
        Array::from_fn(format, input.shape(sizes), |_| {
            let (plain, choice) = (unit(random) * 4.0 - 2.0, random.word() as usize);
            match (input.role, family) {
                (Role::Within(low, high), _) => low + (high - low) * unit(random),
                (Role::Index(dim), _) => (choice % sizes[dim]) as f64,
                (_, 1) => plain * scale,
                (_, 2) => plain + scale,
                (_, 3) => plain * 2f64.powf(unit(random) * 180.0 - 150.0),
                (_, 4) => plain.round(),
                (_, 5) if choice % 8 == 0 => {
                    [0.0, f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -1e38][choice / 8 % 5]
                }
                _ => plain,
            }
        })
    };
    formula.inputs.iter().map(draw).collect()
}

/// Sizes from 1 to `most`.
pub fn sizes(formula: &Formula, most: usize, random: &mut Random) -> Vec<usize> {
    let size = |preset: Option<usize>, bits: u64| preset.unwrap_or(1 + bits as usize % most);
    let mut sizes: Vec<_> = formula.dims.iter().map(|dim| size(dim.preset, random.word())).collect();
    formula.complete(&mut sizes);
    sizes
}
