//! What our kernels take as parameters. `kernels/sweep/generated.cuh` is written from these structs.

use bytemuck::{NoUninit, Pod, Zeroable};

use super::contract::{FlatContract, FlatKnown, FlatRegion, FlatScope, Run};
use super::machine::Pointer;
use crate::elementwise::screen::{Piece, Program, Step};
use crate::elementwise::sweep::counts::{Count, Doubt, Totals};
use crate::elementwise::sweep::plan::{Plan, Segment};
use crate::elementwise::sweep::score;
use crate::format::{Format, MAX_ARITY};
use crate::judge::HISTOGRAM_EDGES;
use crate::judge::contract::CapNode;

/// Warps add to this many copies of the totals, so that few meet at one address.
pub const TOTALS_COPIES: usize = 256;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct FormatTable {
    pub bytes: u32,
    pub mask: u32,
    pub sign_bit: u32,
    pub max_finite: u32,
    /// The bits of +inf, or of NaN where there is no infinity.
    pub overflow: u32,
    pub has_infinity: u32,
    pub is_float: u32,
    pub precision: u32,
    pub min_exponent: i32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct LibraryTables {
    pub steps: Pointer<Step>,
    pub pieces: Pointer<Piece>,
    pub words: Pointer<u64>,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct JudgeTables {
    pub library: LibraryTables,
    pub curve: Pointer<Piece>,
    pub regions: Pointer<FlatRegion>,
    pub known: Pointer<FlatKnown>,
    pub runs: Pointer<Run>,
    pub caps: Pointer<CapNode>,
    pub program: Program,
    pub domain: FlatScope,
    pub curve_length: u32,
    pub known_count: u32,
    pub arity: u32,
    pub flush_inputs: u32,
    pub flush_outputs: u32,
    pub zero_sign: u32,
    pub inputs: [FormatTable; MAX_ARITY],
    pub format: FormatTable,
}

/// Where an argument goes in a stream's memory.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Column {
    pub offset: u64,
    /// The length of the rows that alternate with another argument's, or zero.
    pub row: u32,
    pub is_used: u32,
}

/// Results that wait for something, in any order.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Queue {
    pub length: Pointer<u32>,
    pub results: Pointer<Doubt>,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct SweepTables {
    pub judge: JudgeTables,
    pub segments: Pointer<Segment>,
    pub tile_segments: Pointer<u32>,
    pub totals: Pointer<Totals>,
    pub counts: Pointer<Count>,
    pub doubts: Queue,
    pub columns: [Column; MAX_ARITY],
    pub output_offset: u64,
    pub shifts: [u32; MAX_ARITY],
    pub segment_count: u32,
    pub counts_per_cell: u32,
    pub doubt_capacity: u32,
    pub first_rank: u32,
    pub last_rank: u32,
    pub poison: u32,
    pub is_in_place: u32,
    pub edges: [u32; HISTOGRAM_EDGES.len()],
    pub cell_shift: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct SearchTables {
    pub buffers: Pointer<u8>,
    pub columns: [Column; MAX_ARITY],
    pub output_offset: u64,
    pub widths: [u32; MAX_ARITY],
    /// A multiple of a block's elements.
    pub run_length: u32,
    pub format: FormatTable,
    pub padding: u32,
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
            min_exponent: format.min_exponent(),
        }
    }
}

/// A plan's arrays in one piece.
pub struct Arrays {
    pub bytes: Vec<u8>,
    starts: [u64; 9],
    domain: FlatScope,
}

impl Arrays {
    pub fn of(plan: &Plan) -> Self {
        fn append(bytes: &mut Vec<u8>, array: &[impl NoUninit]) -> u64 {
            let start = bytes.len() as u64;
            bytes.extend(bytemuck::cast_slice::<_, u8>(array));
            start
        }
        let (screen, contract, mut bytes) = (&plan.judge.screen, FlatContract::of(&plan.judge), Vec::new());
        let starts = [
            append(&mut bytes, &screen.library.steps),
            append(&mut bytes, &screen.library.pieces),
            append(&mut bytes, &screen.library.words),
            append(&mut bytes, &screen.curve),
            append(&mut bytes, &contract.regions),
            append(&mut bytes, &contract.known),
            append(&mut bytes, &contract.runs),
            append(&mut bytes, &contract.caps),
            append(&mut bytes, &plan.segments),
        ];
        Arrays { bytes, starts, domain: contract.domain }
    }

    /// The tables for the arrays at `address`. What the GPU writes, and the buffers, are left to the caller.
    pub fn tables(&self, plan: &Plan, address: u64) -> SweepTables {
        let [steps, pieces, words, curve, regions, known, runs, caps, segments] =
            self.starts.map(|start| address + start);
        let (space, screen, contract) = (&plan.space, &plan.judge.screen, &plan.judge.contract);
        let judge = JudgeTables {
            library: LibraryTables {
                steps: Pointer::at(steps),
                pieces: Pointer::at(pieces),
                words: Pointer::at(words),
            },
            curve: Pointer::at(curve),
            regions: Pointer::at(regions),
            known: Pointer::at(known),
            runs: Pointer::at(runs),
            caps: Pointer::at(caps),
            program: screen.program,
            domain: self.domain,
            curve_length: screen.curve.len() as u32,
            known_count: contract.known.len() as u32,
            arity: space.formats.len() as u32,
            flush_inputs: contract.flush_inputs.into(),
            flush_outputs: contract.flush_outputs.into(),
            zero_sign: contract.zero_sign.into(),
            inputs: std::array::from_fn(|index| {
                space.formats.get(index).map_or(Zeroable::zeroed(), |&format| format.into())
            }),
            format: plan.output.into(),
        };
        SweepTables {
            judge,
            segments: Pointer::at(segments),
            shifts: std::array::from_fn(|index| space.shifts.get(index).copied().unwrap_or(0)),
            segment_count: plan.segments.len() as u32,
            counts_per_cell: plan.tallies() as u32 + 1,
            first_rank: space.range.first as u32,
            last_rank: space.range.last as u32,
            poison: plan.poison(),
            cell_shift: space.cell_size().ilog2(),
            edges: score::histogram_edges(),
            ..SweepTables::zeroed()
        }
    }
}
