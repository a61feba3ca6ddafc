//! Tensors as plain data.
