//! A matrix product on tensor cores, with a slack that may be too small.
//!
//! The slack of a sum is no matrix product, so it would cost a hundred times as much as the values. But a result
//! that passes with less slack passes, and a sound kernel's does: a lower bound serves until something fails.

use super::emit::{BLOCK, Class, Double, Flag, Register, WARP, address, define, emit, repeat, thread};
use super::layout::{Params, Position, Product, Slot};
use crate::format::Format;
use crate::tensor::formula::Dims;
use crate::tensor::truth::estimate::Estimate;
use crate::tensor::truth::number::Number;

/// A block makes this many rows and columns: two warps down and four across.
pub const TILE: usize = 128;

/// The terms of one instruction.
pub const DEPTH: usize = 8;

/// The sizes are summed in one of this many steps along the sum.
pub const SIZE_STRIDE: usize = 2;

/// The longest sum of which f32 tensor cores, in adding up sizes, surely overstate by under [`SIZE_SHARE`].
pub const MAX_TERMS: usize = 1 << 17;
const SIZE_SHARE: f64 = 0.98;

fn pieces(params: &Params, dims: Dims, each: usize) -> Register {
    define!(Word, "div.u32", "{}, {each}", define!(Word, "add.u32", "{}, {}", params.count(dims), each - 1))
}

fn split(index: Register, by: impl std::fmt::Display) -> [Register; 2] {
    ["div.u32", "rem.u32"].map(|opcode| define!(Word, opcode, "{index}, {by}"))
}

/// Lays out a factor so that each lane reads its four operands of a step with one load. A thread takes one
/// element, and they go by batch, tile, step, 16 rows, lane and operand. The padding is zero.
pub fn pack(params: &Params, product: &Product, side: usize) {
    let (index, own) = (thread(), product.own[side]);
    let [rest, operand] = split(index, 4);
    let [rest, lane] = split(rest, WARP);
    let [rest, rows] = split(rest, TILE / 16);
    let [rest, step] = split(rest, pieces(params, product.over, DEPTH));
    let [batch, tile] = split(rest, pieces(params, own, TILE));
    let ([group, member], [later, lower]) = (split(lane, 4), split(operand, 2));
    let sum = |first: Register, parts: &[(Register, usize)]| {
        parts.iter().fold(first, |sum, (part, weight)| define!(Word, "mad.lo.u32", "{part}, {weight}, {sum}"))
    };
    let (row, term) =
        (sum(group, &[(lower, 8), (rows, 16), (tile, TILE)]), sum(member, &[(later, 4), (step, DEPTH)]));
    let (mut position, mut is_inside) = (params.origin(), Flag::from(true));
    params.locate(&mut position, batch, product.batch.iter());
    for (place, dims) in [(row, own), (term, product.over)] {
        let fits = define!(Flag, "setp.lt.u32", "{place}, {}", params.count(dims));
        params.locate(&mut position, define!(Word, "selp.u32", "{place}, 0, {fits}"), dims.iter());
        is_inside = is_inside & Flag(fits);
    }
    let value = Double::choose(is_inside, params.input(product.inputs[side], &position), 0.0);
    let to = address(params.buffer(Slot::Packed(product.id, side)), index, 4);
    emit!("st.global.f32 [{to}], {}", define!(Float, "cvt.rn.f32.f64", "{}", value.0));
}

/// The largest size and the sum of the squares of each row of a factor. A warp takes one row.
pub fn norms(params: &Params, product: &Product, side: usize) {
    let ([row, lane], dims) = (split(thread(), WARP), product.batch | product.own[side]);
    emit!("@{} ret", define!(Flag, "setp.ge.u32", "{row}, {}", params.count(dims)));
    let (mut position, norms) = (params.origin(), [0.0; 2].map(Double::from));
    params.locate(&mut position, row, dims.iter());
    let merge = |a: [Double; 2], b: [Double; 2]| [a[0].greater(b[0]), a[1] + b[1]];
    repeat(lane, params.count(product.over), WARP, |term| {
        params.locate(&mut position, term, product.over.iter());
        let value = params.input(product.inputs[side], &position);
        Double::update(&norms, &merge(norms, [value.size(), value * value]));
    });
    let is_first = Flag(define!(Flag, "setp.eq.u32", "{lane}, 0"));
    Double::store(
        is_first,
        address(params.buffer(Slot::Norms(product.id, side)), row, 16),
        &Double::across_warp(norms, merge),
    );
}

/// The product in f64, or that of the sizes in tf32. Blocks go by batch, tile down and tile across.
pub fn multiply(params: &Params, product: &Product, is_of_sizes: bool) {
    const STEP_BYTES: usize = TILE * DEPTH * 4;
    const FRAGMENT_BYTES: usize = 16 * DEPTH * 4;
    let [block, own] = split(thread(), BLOCK);
    let ([warp, lane], steps) = (split(own, WARP), pieces(params, product.over, DEPTH));
    let ([down, across], [warp_across, warp_down]) =
        (product.own.map(|dims| pieces(params, dims, TILE)), split(warp, 2));
    let [a_tile, column_tile] = split(block, across);
    let b_tile = define!(Word, "mad.lo.u32", "{}, {across}, {column_tile}", split(a_tile, down)[0]);
    // A warp makes 4 by 2 fragments of 16 by 16.
    let sides = [(a_tile, warp_down, 4), (b_tile, warp_across, 2)];
    let from = [0, 1].map(|side| {
        let (tile, warp, fragments) = sides[side];
        let start = address(
            params.buffer(Slot::Packed(product.id, side)),
            define!(Word, "mul.lo.u32", "{tile}, {steps}"),
            STEP_BYTES,
        );
        address(address(start, warp, fragments * FRAGMENT_BYTES), lane, 16)
    });
    let list = |registers: &[Register]| format!("{{{}}}", itertools::join(registers, ", "));
    let next = sides
        .map(|(.., fragments)| Vec::from_iter((0..fragments).map(|_| [Class::Float; 4].map(Register::new))));
    let fetch = || {
        for (from, fragments) in from.iter().zip(&next) {
            for (index, fragment) in fragments.iter().enumerate() {
                emit!("ld.global.nc.v4.f32 {}, [{from}+{}]", list(fragment), index * FRAGMENT_BYTES);
            }
        }
    };
    let (class, zero, types, stride) = match is_of_sizes {
        true => (Class::Float, "0f00000000", "f32.tf32.tf32.f32", SIZE_STRIDE),
        false => (Class::Double, "0d0000000000000000", "f64.f64.f64.f64", 1),
    };
    let sums = [[[class; 4]; 4]; 4].map(|row| row.map(|fragment| fragment.map(Register::new)));
    sums.as_flattened().as_flattened().iter().for_each(|sum| sum.set(zero));
    fetch();
    repeat(0, steps, stride, |_| {
        let convert = |value: Register| match is_of_sizes {
            true => define!(Word, "and.b32", "{}, 0x7fffe000", define!(Word, "mov.b32", "{value}")),
            false => define!(Double, "cvt.f64.f32", "{value}"),
        };
        let [a, b] = next
            .each_ref()
            .map(|fragments| Vec::from_iter(fragments.iter().map(|fragment| fragment.map(convert))));
        // The last fetch reads the padding at the buffer's end.
        from.iter().for_each(|from| emit!("add.u64 {from}, {from}, {}", stride * STEP_BYTES));
        fetch();
        for (row, column) in itertools::iproduct!(0..4, 0..4) {
            let (sum, b) = (list(&sums[row][column]), [0, 2].map(|later| b[column / 2][later + column % 2]));
            emit!("mma.sync.aligned.m16n8k8.row.col.{types} {sum}, {}, {}, {sum}", list(&a[row]), list(&b));
        }
    });
    let (slot, ty, bytes) =
        if is_of_sizes { (Slot::Sizes(product.id), "f32", 4) } else { (Slot::Values(product.id), "f64", 8) };
    let [group, member] = split(lane, 4);
    let row = define!(Word, "mad.lo.u32", "{warp_down}, 64, {group}");
    let column =
        define!(Word, "mad.lo.u32", "{member}, 2, {}", define!(Word, "mul.lo.u32", "{warp_across}, 32"));
    let within = define!(Word, "mad.lo.u32", "{row}, {TILE}, {column}");
    let to = address(address(params.buffer(slot), block, TILE * TILE * bytes), within, bytes);
    for (row, column, half) in itertools::iproduct!(0..4, 0..4, 0..2) {
        let offset = ((16 * row + 8 * half) * TILE + 8 * column) * bytes;
        emit!("st.global.v2.{ty} [{to}+{offset}], {}", list(&sums[row][column][2 * half..][..2]));
    }
}

/// One element. It promises nothing wherever the quick way cannot vouch for it.
pub fn element(params: &Params, product: &Product, position: &Position) -> Estimate<Double> {
    let mut block = params.index(position, product.batch.iter());
    let mut within = define!(Word, "mov.u32", "0");
    for dims in product.own {
        let [tile, place] = split(params.index(position, dims.iter()), TILE);
        block = define!(Word, "mad.lo.u32", "{block}, {}, {tile}", pieces(params, dims, TILE));
        within = define!(Word, "mad.lo.u32", "{within}, {TILE}, {place}");
    }
    let index = define!(Word, "mad.lo.u32", "{block}, {}, {within}", TILE * TILE);
    let value = Double::load(address(params.buffer(Slot::Values(product.id)), index, 8), 0);
    let least = params.element(Slot::Sizes(product.id), Format::F32, index) * SIZE_SHARE;
    let [a, b] = [0, 1].map(|side| {
        let row = params.index(position, (product.batch | product.own[side]).iter());
        let from = address(params.buffer(Slot::Norms(product.id, side)), row, 16);
        [0, 1].map(|part| Double::load(from, part))
    });
    let (rules, count) = (&params.plan.rules, Double::of_word(params.count(product.over)));
    let (rule, units) = (&rules[product.id], product.factors.map(|factor| rules[factor].kernel.unit));
    // No term is larger than the product of the rows' largest, so this many at least lose all that a term can.
    let cap = least * rule.kernel.unit;
    let lost = (cap * (least / (a[0] * b[0])).greater(1.0)).lesser(least);
    let slack = least * (units[0] + units[1] + rule.kernel.unit) + lost + count * rule.kernel.floor;
    // By Cauchy and Schwarz.
    let most = (a[1] * b[1]).root() * 1.01;
    let doubt = rule.sum_doubt(most, count) + rule.screen.floor;
    let is_in_range = (most + least).below(rule.limit) & a[0].below(rule.limit) & b[0].below(rule.limit);
    Estimate { value, slack, doubt }.unpromised_if(!is_in_range)
}
