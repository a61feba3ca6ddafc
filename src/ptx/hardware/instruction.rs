//! Every modelled instruction as data, for comparing the model with a GPU or its recordings.

use super::{double, lanes, narrow};

pub struct Instruction {
    /// As PTX spells it.
    pub name: &'static str,
    model: Model,
}

enum Model {
    Narrow(fn(u16) -> u16),
    Packed(fn(u16) -> u16),
    Single(fn(&[u32], &mut [u32])),
    Division(fn(&[u32], &[u32], &mut [u32])),
    Double(fn(u64) -> u64),
}

const fn instruction(name: &'static str, model: Model) -> Instruction {
    Instruction { name, model }
}

pub static INSTRUCTIONS: [Instruction; 30] = [
    instruction("ex2.approx.ftz.f32", Model::Single(lanes::ex2_approx_ftz_f32)),
    instruction("ex2.approx.f32", Model::Single(lanes::ex2_approx_f32)),
    instruction("lg2.approx.ftz.f32", Model::Single(lanes::lg2_approx_ftz_f32)),
    instruction("lg2.approx.f32", Model::Single(lanes::lg2_approx_f32)),
    instruction("rcp.approx.ftz.f32", Model::Single(lanes::rcp_approx_ftz_f32)),
    instruction("rcp.approx.f32", Model::Single(lanes::rcp_approx_f32)),
    instruction("rsqrt.approx.ftz.f32", Model::Single(lanes::rsqrt_approx_ftz_f32)),
    instruction("rsqrt.approx.f32", Model::Single(lanes::rsqrt_approx_f32)),
    instruction("sqrt.approx.ftz.f32", Model::Single(lanes::sqrt_approx_ftz_f32)),
    instruction("sqrt.approx.f32", Model::Single(lanes::sqrt_approx_f32)),
    instruction("sin.approx.ftz.f32", Model::Single(lanes::sin_approx_ftz_f32)),
    instruction("sin.approx.f32", Model::Single(lanes::sin_approx_f32)),
    instruction("cos.approx.ftz.f32", Model::Single(lanes::cos_approx_ftz_f32)),
    instruction("cos.approx.f32", Model::Single(lanes::cos_approx_f32)),
    instruction("tanh.approx.f32", Model::Single(lanes::tanh_approx_f32)),
    instruction("div.approx.ftz.f32", Model::Division(lanes::div_approx_ftz_f32)),
    instruction("div.approx.f32", Model::Division(lanes::div_approx_f32)),
    instruction("div.full.ftz.f32", Model::Division(lanes::div_full_ftz_f32)),
    instruction("div.full.f32", Model::Division(lanes::div_full_f32)),
    instruction("rcp.approx.ftz.f64", Model::Double(double::rcp_approx_ftz_f64)),
    instruction("rsqrt.approx.ftz.f64", Model::Double(double::rsqrt_approx_ftz_f64)),
    instruction("rsqrt.approx.f64", Model::Double(double::rsqrt_approx_f64)),
    instruction("ex2.approx.f16", Model::Narrow(narrow::ex2_approx_f16)),
    instruction("ex2.approx.f16x2", Model::Packed(narrow::ex2_approx_f16)),
    instruction("ex2.approx.ftz.bf16", Model::Narrow(narrow::ex2_approx_ftz_bf16)),
    instruction("ex2.approx.ftz.bf16x2", Model::Packed(narrow::ex2_approx_ftz_bf16)),
    instruction("tanh.approx.f16", Model::Narrow(narrow::tanh_approx_f16)),
    instruction("tanh.approx.f16x2", Model::Packed(narrow::tanh_approx_f16)),
    instruction("tanh.approx.bf16", Model::Narrow(narrow::tanh_approx_bf16)),
    instruction("tanh.approx.bf16x2", Model::Packed(narrow::tanh_approx_bf16)),
];

impl Instruction {
    pub fn named(name: &str) -> Option<&'static Self> {
        INSTRUCTIONS.iter().find(|instruction| instruction.name == name)
    }

    /// The bits in each operand and in the result.
    pub fn width(&self) -> u32 {
        match self.model {
            Model::Narrow(_) => 16,
            Model::Packed(_) | Model::Single(_) | Model::Division(_) => 32,
            Model::Double(_) => 64,
        }
    }

    pub fn is_division(&self) -> bool {
        matches!(self.model, Model::Division(_))
    }

    /// The model's result for each input. A division's input has the divisor in its upper word.
    pub fn evaluate(&self, inputs: &[u64]) -> Vec<u64> {
        let words = |shift: u32| -> Vec<u32> { inputs.iter().map(|input| (input >> shift) as u32).collect() };
        let over_lanes = |operation: &dyn Fn(&mut [u32])| {
            let mut results = vec![0; inputs.len()];
            operation(&mut results);
            results.into_iter().map(u64::from).collect()
        };
        match self.model {
            Model::Narrow(operation) => inputs.iter().map(|&x| operation(x as u16).into()).collect(),
            Model::Packed(operation) => {
                let half = |x: u64, shift: u32| u64::from(operation((x >> shift) as u16)) << shift;
                inputs.iter().map(|&x| half(x, 0) | half(x, 16)).collect()
            }
            Model::Single(operation) => over_lanes(&|results| operation(&words(0), results)),
            Model::Division(operation) => over_lanes(&|results| operation(&words(0), &words(32), results)),
            Model::Double(operation) => inputs.iter().map(|&x| operation(x)).collect(),
        }
    }
}
