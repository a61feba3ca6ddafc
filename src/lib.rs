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
//!
//! The modules are the parts that the command line is built from. They change more freely than the items
//! at the crate's root.

mod api;
pub mod cache;
pub mod check;
pub mod cli;
pub mod compare;
pub mod conclude;
pub mod contract;
pub mod device;
pub mod doctor;
pub mod error;
pub mod explain;
pub mod files;
pub mod format;
pub mod function;
pub mod fuzz;
pub mod generate;
pub mod init;
pub mod kernel;
pub mod known;
pub mod lens;
pub mod minimize;
pub mod outcome;
pub mod ptx;
pub mod report;
pub mod screen;
pub mod snapshot;
pub mod subject;
pub mod summary;
pub mod sweep;
pub mod trace;

pub use api::{Check, Element, Report};
pub use device::Choice;
pub use error::Kind;
pub use format::Format;
pub use fuzz::Fuzzer;
pub use half;
