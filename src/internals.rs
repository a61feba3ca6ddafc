//! The private modules, for this repository's benchmarks, tools and fuzz targets. Nothing here is stable.

macro_rules! open {
    ($($module:ident),*) => {$(
        pub mod $module {
            #[allow(unused_imports)]
            pub use crate::$module::*;
        }
    )*};
}

open!(device, elementwise, format, judge, kernel, oracle, report, results, store, suite, tensor);
