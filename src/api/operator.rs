//! Rust code as a kernel of an operator over tensors.

use std::sync::Arc;

use super::closure::{Element, catching};
use crate::device::{Buffer, Device, Launch, Param, RunError};
use crate::tensor::formula::Formula;

/// The inputs and outputs of one call, by the names that the formula gives them.
///
/// Each method panics on a name that the formula lacks, or on a type that is not the tensor's.
pub struct Tensors<'a> {
    formula: &'a Formula,
    launch: &'a mut Launch,
}

impl Tensors<'_> {
    /// The size of a dimension that some tensor has.
    pub fn size(&self, dim: &str) -> usize {
        let tensors = self.formula.inputs.iter().chain(&self.formula.outputs);
        let mut sizes = tensors.filter_map(|tensor| {
            let axis = tensor.dims.iter().position(|&own| self.formula.dims[own].name == dim)?;
            Some(self.launch.buffers.iter().find(|buffer| buffer.name == tensor.name)?.shape[axis])
        });
        sizes.next().unwrap_or_else(|| panic!("no tensor has the dimension `{dim}`"))
    }

    /// An input, in row-major order.
    pub fn get<T: Element>(&self, name: &str) -> Vec<T> {
        let buffer = &self.launch.buffers[self.place::<T>(name)];
        (0..buffer.elements()).map(|index| T::from_raw(buffer.get(index))).collect()
    }

    /// An input with no dimensions, such as `eps`.
    pub fn scalar(&self, name: &str) -> f64 {
        let place = self.formula.inputs.iter().position(|input| input.name == name);
        match place.and_then(|place| self.launch.params.get(place)) {
            Some(Param::Scalar(value)) => value.to_f64(),
            _ => panic!("there is no scalar `{name}`"),
        }
    }

    /// Gives an output, in row-major order.
    pub fn set<T: Element>(&mut self, name: &str, values: &[T]) {
        let place = self.place::<T>(name);
        let buffer = &mut self.launch.buffers[place];
        assert_eq!(values.len(), buffer.elements(), "`{name}` has the shape {:?}", buffer.shape);
        buffer.set_all(|index| values[index].to_raw());
    }

    fn place<T: Element>(&self, name: &str) -> usize {
        let is_it = |buffer: &Buffer| buffer.name == name && buffer.format == T::FORMAT;
        self.launch
            .buffers
            .iter()
            .position(is_it)
            .unwrap_or_else(|| panic!("there is no tensor `{name}` of {}", T::FORMAT))
    }
}

pub type Compute = dyn Fn(&mut Tensors) + Send + Sync;

pub struct OperatorDevice {
    pub formula: Arc<Formula>,
    pub compute: Box<Compute>,
}

impl Device for OperatorDevice {
    fn launch(&self, launch: &mut Launch) -> Result<(), RunError> {
        catching(|| (self.compute)(&mut Tensors { formula: &self.formula, launch }))
    }

    fn name(&self) -> &'static str {
        "host"
    }

    fn hardware(&self) -> String {
        std::env::consts::ARCH.into()
    }
}
