mod agreement;
mod meaning;
mod support;
