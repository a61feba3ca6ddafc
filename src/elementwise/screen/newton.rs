//! Polynomial interpolation that takes one point at a time.

use std::sync::LazyLock;

use super::piece::MAX_TERMS;

/// Leja points of [0, 1]: each lies where the interpolant through the earlier ones is least constrained.
/// So how well a new point was predicted estimates the whole error.
pub static NODES: LazyLock<Vec<f64>> = LazyLock::new(|| {
    let mut nodes = vec![0.0, 1.0];
    while nodes.len() < 2 * MAX_TERMS {
        let freedom = |x: &f64| nodes.iter().map(|node| (x - node).abs()).product::<f64>();
        // A prime grid keeps the points from all being round numbers, where functions are often special.
        let candidates = (1..1021).map(|step| f64::from(step) / 1021.0);
        nodes.extend(candidates.max_by(|a, b| freedom(a).total_cmp(&freedom(b))));
    }
    nodes
});

#[derive(Default)]
pub struct Interpolant {
    nodes: Vec<f64>,
    /// Newton's divided differences.
    differences: Vec<f64>,
}

impl Interpolant {
    /// Adds a point, and returns by how much the earlier ones missed it.
    pub fn add(&mut self, node: f64, value: f64) -> f64 {
        let earlier = self.differences.iter().zip(&self.nodes);
        let difference = earlier.fold(value, |rest, (known, at)| (rest - known) / (node - at));
        let miss = difference * self.nodes.iter().map(|at| node - at).product::<f64>();
        self.nodes.push(node);
        self.differences.push(difference);
        miss.abs()
    }

    /// The coefficients of the polynomial through the first `terms` points, the constant first.
    pub fn coefficients<const N: usize>(&self, terms: usize) -> [f64; N] {
        let mut coefficients = [0f64; N];
        for (&difference, &node) in self.differences[..terms].iter().zip(&self.nodes).rev() {
            let mut carried = difference;
            for coefficient in &mut coefficients {
                (*coefficient, carried) = (coefficient.mul_add(-node, carried), *coefficient);
            }
        }
        coefficients
    }
}
