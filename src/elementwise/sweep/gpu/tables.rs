//! A plan as `kernels/sweep/tables.cuh` reads it. Each struct here has a twin there, field for field.

use bytemuck::{Pod, Zeroable};

use super::contract::{FlatContract, FlatScope};
use crate::elementwise::screen::Program;
use crate::elementwise::sweep::plan::Plan;
use crate::elementwise::sweep::score;
use crate::format::{Format, MAX_ARITY};
use crate::judge::HISTOGRAM_EDGES;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct FormatTable {
    bytes: u32,
    mask: u32,
    sign_bit: u32,
    max_finite: u32,
    overflow: u32,
    has_infinity: u32,
    is_float: u32,
    precision: u32,
    min_exponent: i32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct JudgeTables {
    steps: u64,
    pieces: u64,
    words: u64,
    curve: u64,
    regions: u64,
    known: u64,
    runs: u64,
    caps: u64,
    program: Program,
    domain: FlatScope,
    curve_length: u32,
    known_count: u32,
    arity: u32,
    flush_inputs: u32,
    flush_outputs: u32,
    zero_sign: u32,
    inputs: [FormatTable; MAX_ARITY],
    format: FormatTable,
}

/// Where an argument goes in a lane's memory.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Column {
    pub offset: u64,
    /// The length of the rows that alternate with another argument's, or zero.
    pub row: u32,
    pub is_used: u32,
}

/// The addresses of what the GPU writes.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Outputs {
    pub tile_segments: u64,
    pub totals: u64,
    pub counts: u64,
    pub doubts: Queue,
}

/// The addresses of a length, and of that many results with their inputs' indices.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Queue {
    pub length: u64,
    pub results: u64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Tables {
    judge: JudgeTables,
    segments: u64,
    pub outputs: Outputs,
    pub columns: [Column; MAX_ARITY],
    pub output_offset: u64,
    shifts: [u32; MAX_ARITY],
    segment_count: u32,
    counts_per_cell: u32,
    pub doubt_capacity: u32,
    first_rank: u32,
    last_rank: u32,
    poison: u32,
    pub is_in_place: u32,
    edges: [u32; HISTOGRAM_EDGES.len()],
    cell_shift: u32,
}

impl From<Format> for FormatTable {
    fn from(format: Format) -> Self {
        FormatTable {
            bytes: format.bytes() as u32,
            mask: format.mask() as u32,
            sign_bit: format.sign_bit() as u32,
            max_finite: format.max_finite() as u32,
            overflow: format.max_finite().wrapping_add(1) as u32,
            has_infinity: format.infinity().is_some().into(),
            is_float: format.is_float().into(),
            precision: format.precision(),
            min_exponent: if format.is_float() { format.min_exponent() } else { 0 },
        }
    }
}

/// The plan's arrays in one piece, and where each starts.
pub fn pack(plan: &Plan, rules: &FlatContract) -> (Vec<u8>, [u64; 9]) {
    use bytemuck::cast_slice;
    let screen = &plan.screened.screen;
    let arrays: [&[u8]; 9] = [
        cast_slice(&screen.library.steps),
        cast_slice(&screen.library.pieces),
        cast_slice(&screen.library.words),
        cast_slice(&screen.curve),
        cast_slice(&rules.regions),
        cast_slice(&rules.known),
        cast_slice(&rules.runs),
        cast_slice(&rules.caps),
        cast_slice(&plan.segments),
    ];
    let mut bytes = Vec::new();
    let offsets = arrays.map(|array| {
        bytes.extend(array);
        (bytes.len() - array.len()) as u64
    });
    (bytes, offsets)
}

impl Tables {
    /// The tables for the [packed](pack) arrays at these addresses. The public fields are left to the caller.
    pub fn new(plan: &Plan, rules: &FlatContract, addresses: [u64; 9]) -> Self {
        let [steps, pieces, words, curve, regions, known, runs, caps, segments] = addresses;
        let (space, contract) = (&plan.space, &plan.screened.contract);
        let judge = JudgeTables {
            steps,
            pieces,
            words,
            curve,
            regions,
            known,
            runs,
            caps,
            program: plan.screened.screen.program,
            domain: rules.domain,
            curve_length: plan.screened.screen.curve.len() as u32,
            known_count: rules.known.len() as u32,
            arity: space.formats.len() as u32,
            flush_inputs: contract.flush_inputs.into(),
            flush_outputs: contract.flush_outputs.into(),
            zero_sign: contract.zero_sign.into(),
            inputs: std::array::from_fn(|index| {
                space.formats.get(index).map_or(Zeroable::zeroed(), |&format| format.into())
            }),
            format: plan.output.into(),
        };
        Tables {
            judge,
            segments,
            shifts: std::array::from_fn(|index| space.shifts.get(index).copied().unwrap_or(0)),
            segment_count: plan.segments.len() as u32,
            counts_per_cell: plan.tallies() as u32 + 1,
            first_rank: space.range.first as u32,
            last_rank: space.range.last as u32,
            poison: plan.poison(),
            cell_shift: space.cell_size().ilog2(),
            edges: score::histogram_edges(),
            ..Tables::zeroed()
        }
    }
}
