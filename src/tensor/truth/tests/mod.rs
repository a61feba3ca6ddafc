mod agreement;
mod meaning;
mod reference;
pub mod support;
