//! Operators over rows and matrices: their formulas, inputs and search.
