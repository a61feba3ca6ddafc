//! A fitted polynomial as a C++ function over kernels/include/horner.cuh.

use crate::Real;
use crate::minimax::Coefficient;
use crate::recipe::Recipe;

const LINE_WIDTH: usize = 100;
const HEAD: &str = "__device__ inline";
const CALL: &str = "    return horner(";

pub fn function(recipe: &Recipe, real: Real, coefficients: &[Coefficient]) -> String {
    let scalar = match real {
        Real::Float => "float",
        Real::Double => "double",
    };
    let two_term = format!("TwoTerm<{scalar}>");
    let result = if recipe.split == 0 { scalar } else { &two_term };
    let mut text = format!("{HEAD} {result} {}({scalar} x) {{\n", recipe.name);

    let mut line = format!("{CALL}x");
    if recipe.center != 0.0 {
        line += &format!(" - {}", literal(real, recipe.center.into()));
    }
    for coefficient in coefficients {
        let hi = literal(real, coefficient.hi);
        let item =
            coefficient.lo.map_or(hi.clone(), |lo| format!("{two_term}{{{hi}, {}}}", literal(real, lo)));
        if line.len() + ", ".len() + item.len() + ");".len() > LINE_WIDTH {
            text += &format!("{line},\n");
            line = " ".repeat(CALL.len()) + &item;
        } else {
            line += &format!(", {item}");
        }
    }
    text + &line + ");\n}"
}

/// Whether a line has the shape of one that `function` writes.
pub fn is_generated(line: &str) -> bool {
    line == "}" || [HEAD, CALL, &" ".repeat(CALL.len())].iter().any(|start| line.starts_with(start))
}

/// The shortest decimal that reads back as the same number.
fn literal(real: Real, value: f64) -> String {
    match real {
        Real::Float => format!("{:?}f", value as f32),
        Real::Double => format!("{value:?}"),
    }
}
