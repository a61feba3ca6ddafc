//! Where `wgmma` finds a matrix in shared memory.
//!
//! A matrix is made of patches of 8 lines with 16 bytes each, and a patch is just what one register holds.

/// Addresses in a descriptor count 16 bytes in 14 bits.
const ADDRESS_MASK: u32 = 0x3fff << 4;

#[derive(Clone, Copy)]
pub struct Descriptor {
    start: u32,
    leading_offset: u32,
    stride_offset: u32,
    /// At which line the swizzle's pattern starts.
    phase: u32,
    /// The bytes from one line of a patch to the next: 16 without a swizzle, else the swizzle's width.
    pitch: u32,
}

impl Descriptor {
    pub fn new(low: u32, high: u32) -> Descriptor {
        Descriptor {
            start: low << 4 & ADDRESS_MASK,
            leading_offset: low >> 12 & ADDRESS_MASK,
            stride_offset: high << 4 & ADDRESS_MASK,
            phase: high >> 17 & 7,
            pitch: [16, 128, 64, 32][high as usize >> 30],
        }
    }

    /// The addresses of the lines of a patch: number `across` along m or n, and `along` of the two along k.
    pub fn patch(self, across: u32, along: u32, transposed: bool) -> [u32; 8] {
        let side_by_side = self.pitch / 16;
        let offset = match (side_by_side, transposed) {
            (1, _) => across * self.stride_offset + along * self.leading_offset,
            (_, false) => across * self.stride_offset + along * 16,
            (_, true) => {
                across % side_by_side * 16
                    + across / side_by_side * self.leading_offset
                    + along * self.stride_offset
            }
        };
        std::array::from_fn(|line| {
            let address = (self.start + offset + line as u32 * self.pitch) & ADDRESS_MASK;
            address ^ ((address >> 7).wrapping_sub(self.phase) & (side_by_side - 1)) << 4
        })
    }
}
