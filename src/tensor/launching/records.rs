//! Outputs that share one buffer, a piece of each in turn, as a scale and its block of codes do.

use anyhow::{Result, ensure};

use crate::format::Format;
use crate::tensor::array::Array;

/// There is a record for each element of the smallest output, with no padding.
pub struct Records {
    /// The format and the shape of each output.
    fields: Vec<(Format, Vec<usize>)>,
    count: usize,
}

impl Records {
    pub fn new(fields: Vec<(Format, Vec<usize>)>) -> Self {
        let count = fields.iter().map(|(_, shape)| shape.iter().product()).min().unwrap_or(1);
        Records { fields, count }
    }

    /// Refuses sizes at which a record would not hold whole bytes of each output.
    pub fn check(&self) -> Result<()> {
        for (format, shape) in &self.fields {
            let len: usize = shape.iter().product();
            let is_even = len.is_multiple_of(self.count)
                && format.len_in(format.bytes_for(len / self.count)) == len / self.count;
            ensure!(is_even, "{len} values of {format} do not fill {} records", self.count);
        }
        Ok(())
    }

    /// The records, and the bytes of each.
    pub fn shape(&self) -> [usize; 2] {
        [self.count, self.widths().sum()]
    }

    pub fn split(&self, bytes: &[u8]) -> Vec<Array> {
        let mut start = 0;
        let field = |((format, shape), width): (&(Format, Vec<usize>), usize)| {
            let bytes = bytes
                .chunks(self.shape()[1])
                .flat_map(|record| &record[start..start + width])
                .copied()
                .collect();
            start += width;
            Array { format: *format, shape: shape.clone(), bytes }
        };
        self.fields.iter().zip(self.widths()).map(field).collect()
    }

    fn widths(&self) -> impl Iterator<Item = usize> {
        self.fields
            .iter()
            .map(|(format, shape)| format.bytes_for(shape.iter().product::<usize>() / self.count))
    }
}
