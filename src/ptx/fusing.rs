//! The choice that is left open where the assembler's own cannot be told.

/// What to do where it cannot be told whether the assembler fuses a `mul` with an `add`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fusing {
    /// The likelier choice, which is to leave them apart.
    #[default]
    Assembler,
    /// Fuses them.
    Always,
}
