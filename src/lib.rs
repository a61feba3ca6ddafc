//! Tells how wrong a GPU math kernel is, and whether that changed, by judging it against MPFR.
//!
//! [`Check`] brings this to a crate's own `cargo test`. With no GPU, PTX runs on a built-in executor that
//! gives the GPU's bits.
//!
//! # PTX
//!
//! [`Check::assert`] panics with a minimized counterexample if the kernel breaks its contract. The [`Report`]
//! that it returns displays as a snapshot, so `insta::assert_snapshot!(report)` catches any other change.
//!
//! ```
//! use ulpscope::{Check, Format};
//!
//! const PTX: &str = include_str!("../kernels/elementary/sqrt.ptx");
//!
//! let report = Check::ptx("sqrt", Format::F32, PTX).entry("sqrt_f32").max_ulp(0.5).assert();
//! assert!(report.to_string().contains("max_ulp = 0.5"));
//! ```
//!
//! [`Check::file`] takes a `.ptx`, `.cubin` or `.cu` file, and [`Check::manifest`] a manifest.
//!
//! # A closure over slices
//!
//! The function is a name from the catalog or an expression, which is correctly rounded as a whole.
//!
//! ```
//! use ulpscope::{Check, Kind};
//!
//! let naive = |x: &[f32], out: &mut [f32]| {
//!     for (out, x) in out.iter_mut().zip(x) {
//!         *out = x.exp() - 1.0;
//!     }
//! };
//! let report = Check::unary("exp(x) - 1", naive).domain("0..1").quick().run()?;
//! assert!(report.outcomes[0].findings.iter().any(|finding| finding.kind == Kind::Ulp));
//! # anyhow::Ok(())
//! ```
//!
//! # A fuzz target
//!
//! Keep the [`Fuzzer`] in a `static`, and give it the bytes that the fuzzing engine makes.
//!
//! ```
//! use ulpscope::Check;
//!
//! let negate = |x: &[f64], out: &mut [f64]| out.iter_mut().zip(x).for_each(|(out, x)| *out = -x);
//! let fuzzer = Check::unary("-x", negate).max_ulp(0.0).fuzzer()?;
//! fuzzer.run(b"any bytes decode to inputs", &[])?;
//! # anyhow::Ok(())
//! ```

mod api;
#[doc(hidden)]
pub mod cli;
mod device;
mod elementwise;
#[cfg(test)]
mod fixtures;
mod format;
#[cfg(feature = "internals")]
#[doc(hidden)]
pub mod internals;
mod judge;
mod kernel;
mod oracle;
pub mod ptx;
mod report;
mod results;
mod store;
mod suite;
mod tensor;

pub use api::{Check, Element, Report, Tensors};
pub use device::Choice;
pub use format::Format;
pub use half;
pub use judge::Kind;
pub use results::{Example, Finding, Impact, OperatorFigures, Outcome, TensorCase};
pub use suite::fuzz::Fuzzer;
