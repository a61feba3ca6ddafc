//! The buckets that errors are counted in.

/// Bucket `i` of the histogram holds the errors above edge `i - 1` and up to edge `i`; the last, all above.
pub const HISTOGRAM_EDGES: [f64; 9] = [0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 256.0, 65536.0, 4294967296.0];

pub fn histogram_bucket(ulp: f64) -> usize {
    HISTOGRAM_EDGES.partition_point(|&edge| edge < ulp)
}
