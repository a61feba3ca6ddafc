//! Each matrix instruction by itself.

use itertools::iproduct;
use ulpscope::Format;

use super::parts::{self, SHARED_BYTES, descriptor, element, fill_shared, list, load, registers, store};
use crate::forms::expand;
use crate::job::Job;
use crate::operands::{Kind, MATRIX_THEMES};

const WORD: Kind = Kind::Bits(32);

/// Patterns as in the table of other forms.
const MMA: &str = "
    m16n8k[8|16].row.col.[f16.f16.f16.f16|f32.f16.f16.f32|f32.bf16.bf16.f32]
    m16n8k[4|8].row.col.f32.tf32.tf32.f32
    m16n8k[16|32].row.col.f32.[e4m3|e5m2].[e4m3|e5m2].f32
    m16n8k[16|32].row.col.f16.[e4m3|e5m2].[e4m3|e5m2].f16
    [m8n8k4|m16n8k4|m16n8k8|m16n8k16].row.col[|.rz|.rm|.rp].f64.f64.f64.f64
    [m8n8k16|m16n8k16|m16n8k32].row.col[|.satfinite].s32.[s8.s8|u8.s8|u8.u8].s32
    [m8n8k32|m16n8k32|m16n8k64].row.col[|.satfinite].s32.[s4.u4|s4.s4].s32
    [m8n8k128|m16n8k128|m16n8k256].row.col.s32.b1.b1.s32.[xor|and].popc
";

const WMMA: &str = "
    row.col.[m16n16k16|m32n8k16|m8n32k16].[f16|f32].[f16|f32]
    col.row.[m16n16k16|m32n8k16|m8n32k16].[f32.f32|f32.bf16.bf16.f32|s32.s8.s8.s32|s32.u8.u8.s32.satfinite]
    [row.col|col.row].m16n16k8.f32.tf32.tf32.f32
    row.col.m8n8k4[|.rm].f64.f64.f64.f64
    row.col.m8n8k32.s32.[s4.s4|u4.u4].s32[|.satfinite]
";

/// The shapes and types of `wmma`'s factors, with their accumulators.
const FRAGMENTS: &str = "
    [m16n16k16|m32n8k16|m8n32k16].[f16.f16|bf16.f32|s8.s32]
    m16n16k8.tf32.f32
    m8n8k4.f64.f64
    m8n8k32.s4.s32
    m8n8k128.b1.s32
";

const WGMMA: &str = "
    m64n16k16.[f16.f16.f16|f32.f16.f16|f32.bf16.bf16]
    m64n16k8.f32.tf32.tf32
    m64n16k32.[f16|f32].[e4m3|e5m2].[e4m3|e5m2]
    m64n16k32[|.satfinite].s32.[s8.s8|u8.s8]
    m64n16k256.s32.b1.b1.and.popc
";

pub fn jobs() -> Vec<Job> {
    let forms = |table: &'static str| table.split_whitespace().flat_map(expand);
    let mut jobs = vec![rows()];
    jobs.extend(forms(MMA).map(|form| product(&format!("mma.sync.aligned.{form}"))));
    jobs.extend(forms(WMMA).map(|form| product(&format!("wmma.mma.sync.aligned.{form}"))));
    jobs.push(product("wmma.mma.xor.popc.sync.aligned.row.col.m8n8k128.s32.b1.b1.s32"));
    jobs.extend(forms(FRAGMENTS).map(|form| fragments(&form)));
    jobs.extend(forms(WGMMA).map(|form| group_product(&form)));
    jobs.extend([0, 32, 64, 128].map(layouts));
    jobs
}

/// The extents m, n and k in an instruction's name, and its types.
fn shape_and_types(name: &str) -> ([usize; 3], Vec<(Format, usize)>) {
    let parts = || name.split('.').filter(|part| part.contains(|letter: char| letter.is_ascii_digit()));
    let extents = parts().next().unwrap()[1..].split(['n', 'k']).map(|extent| extent.parse().unwrap());
    (Vec::from_iter(extents).try_into().unwrap(), parts().skip(1).map(element).collect())
}

/// How many registers each of 32 threads has for so many elements.
fn count(elements: usize, width: usize) -> usize {
    elements * width / width.max(32) / 32
}

fn product(name: &str) -> Job {
    let mut job = parts::job(name, MATRIX_THEMES);
    let ([m, n, k], types) = shape_and_types(name);
    let f16 = element("f16");
    let ([d, a, b, c], repeats) = match types[..] {
        [d, c] => ([d, f16, f16, c], true),
        _ => (types.try_into().unwrap(), false),
    };
    let [a, b] = [(a, m, 0), (b, n, 8)].map(|((format, width), lines, first)| {
        load(&mut job, Kind::Factor(format), first, if repeats { 8 } else { count(lines * k, width) })
    });
    let c = load(&mut job, Kind::Sum(c.0), 16, count(m * n, c.1));
    // Which of several f64 NaNs comes out is not modelled.
    let kind = if d.0 == Format::F64 { Kind::Float(d.0) } else { WORD };
    job.compares_nans = false;
    let sums = registers(&mut job, kind, count(m * n, d.1));
    job.line(format!("{name} {}, {}, {}, {}", list(&sums), list(&a), list(&b), list(&c)));
    store(&mut job, name, kind, &sums);
    job
}

/// A register with the address of 16 bytes of shared memory, scattered by the thread's index.
fn scattered_row(job: &mut Job) -> String {
    let address = job.register(WORD);
    job.line(format!(
        "mul.lo.u32 %t, %thread, 37; and.b32 %t, %t, 127; mad.lo.u32 {address}, %t, 16, %tiles"
    ));
    address
}

/// Stores the first `bytes` of shared memory as results.
fn store_shared(job: &mut Job, label: &str, bytes: usize) {
    let words = registers(job, WORD, bytes / 512);
    job.line("bar.sync 0; mad.lo.u32 %u, %thread, 4, %tiles");
    for (number, word) in words.iter().enumerate() {
        job.line(format!("ld.shared.b32 {word}, [%u+{}]", 512 * number));
    }
    store(job, label, WORD, &words);
    job.line("bar.sync 0");
}

fn rows() -> Job {
    let mut job = parts::job("ldmatrix, stmatrix and movmatrix", 1);
    let kind = Kind::Factor(Format::U8);
    fill_shared(&mut job, kind, 4096);
    let (address, values) = (scattered_row(&mut job), load(&mut job, kind, 0, 4));
    job.line(format!(
        ".reg .b64 %generic; cvt.u64.u32 %generic, {address}; cvta.shared.u64 %generic, %generic"
    ));
    let places = [(".shared", address.as_str()), ("", "%generic")];
    for (matrices, order, (space, address)) in iproduct!([1, 2, 4], ["", ".trans"], places) {
        let form = format!("matrix.sync.aligned.m8n8.x{matrices}{order}{space}.b16");
        let loaded = registers(&mut job, WORD, matrices);
        job.line(format!("ld{form} {}, [{address}+2048]", list(&loaded)));
        store(&mut job, &format!("ld{form}"), WORD, &loaded);
        job.line(format!("st{form} [{address}], {}", list(&values[4 - matrices..])));
        store_shared(&mut job, &format!("st{form}"), 2048);
    }
    let moved = registers(&mut job, WORD, 1);
    job.line(format!("movmatrix.sync.aligned.m8n8.trans.b16 {}, {}", moved[0], values[0]));
    store(&mut job, "movmatrix", WORD, &moved);
    job
}

/// Loads and stores in each layout, from shared memory and through a generic address.
fn fragments(form: &str) -> Job {
    const WARP_BYTES: usize = 2048;
    let mut job = parts::job(format!("wmma fragments {form}"), 1);
    let [shape, factor, sum] = Vec::from_iter(form.split('.'))[..] else { panic!("{form} has three parts") };
    let ([m, n, k], types) = shape_and_types(form);
    fill_shared(&mut job, Kind::Factor(Format::U8), 8 * WARP_BYTES);
    job.line(format!(".reg .b32 %own; shr.u32 %t, %thread, 5; mad.lo.u32 %own, %t, {WARP_BYTES}, %tiles"));
    job.line(".reg .b64 %generic; cvt.u64.u32 %generic, %own; cvta.shared.u64 %generic, %generic");
    let matrices = [
        ("a", factor, types[0].1, [m, k]),
        ("b", factor, types[0].1, [k, n]),
        ("c", sum, types[1].1, [m, n]),
    ];
    for ((matrix, ty, width, extents), layout, is_padded) in
        iproduct!(matrices, ["row", "col"], [false, true])
    {
        let length = extents[usize::from(layout == "row")];
        if width < 8 && (matrix == "a") != (layout == "row") {
            continue;
        }
        // A stride is a multiple of 16 bytes.
        let stride =
            if is_padded { format!(", {}", (length * width / 128 + 1) * 128 / width) } else { String::new() };
        let kind = Kind::Bits(width.max(32) as u32);
        let count = if ty == "f16" && matrix != "c" { 8 } else { count(extents[0] * extents[1], width) };
        for (space, address) in [(".shared", "%own"), ("", "%generic")] {
            let form = format!("sync.aligned.{layout}.{shape}{space}.{ty}");
            let values = registers(&mut job, kind, count);
            job.line(format!("wmma.load.{matrix}.{form} {}, [{address}+8192]{stride}", list(&values)));
            store(&mut job, &format!("wmma.load.{matrix}.{form}{stride}"), kind, &values);
            if matrix == "c" && is_padded != space.is_empty() {
                let values = load(
                    &mut job,
                    Kind::Factor(if width == 64 { Format::U64 } else { Format::U8 }),
                    0,
                    count,
                );
                job.line(format!("wmma.store.d.{form} [{address}], {}{stride}", list(&values)));
                store_shared(&mut job, &format!("wmma.store.d.{form}{stride}"), WARP_BYTES);
            }
        }
    }
    job
}

fn group_product(form: &str) -> Job {
    let mut job = parts::job(format!("wgmma {form}"), MATRIX_THEMES);
    let ([_, n, _], types) = shape_and_types(form);
    let [(sum, sum_width), (a, width), (b, _)] = types[..] else { panic!("{form} has three types") };
    fill_shared(&mut job, Kind::Factor(b), 4096);
    let [in_shared, b] = [1024, 0].map(|start| descriptor(&mut job, start, [128, 256], 0, 0));
    let in_registers = list(&load(&mut job, Kind::Factor(a), 0, 4));
    job.line(".reg .pred %adds; setp.lt.u32 %adds, %index, 1024");
    for (first, adds, signs, transposes) in [
        (&in_registers, "1", ", 1, 1", ", 0"),
        (&in_shared, "%adds", ", 1, -1", ", 0, 0"),
        (&in_registers, "0", ", -1, -1", ", 1"),
    ] {
        let (signs, transposes) =
            (if a.is_float() { signs } else { "" }, if width == 16 { transposes } else { "" });
        let sums = load(&mut job, Kind::Sum(sum), 16, count(16 * n, sum_width));
        parts::wgmma(&mut job, form, &sums, &format!("{first}, {b}, {adds}{signs}{transposes}"));
        store(&mut job, &format!("wgmma {form} {adds}{signs}{transposes}"), WORD, &sums);
    }
    job
}

/// Both orders of both factors under one swizzle, with starts in the middle of its pattern.
fn layouts(swizzle: u64) -> Job {
    let mut job = parts::job(format!("wgmma with a swizzle of {swizzle}"), 1);
    fill_shared(&mut job, Kind::Factor(Format::F16), SHARED_BYTES);
    let cases = [
        (256, 0, [1024, 1024], 0),
        (24, 32, [2048, 1024], 0),
        (72, 96, [1536, 512], 0),
        (8, 384, [1024, 2048], 3),
        (8, 656, [1040, 400], 0),
    ];
    for ((n, start, offsets, phase), transposed) in iproduct!(cases, [0, 1]) {
        let a = descriptor(&mut job, start + 3072, offsets, swizzle, phase);
        let b = descriptor(&mut job, start, offsets, swizzle, phase);
        let sums = load(&mut job, Kind::Sum(Format::F16), 0, n / 4);
        let rest = format!("{a}, {b}, 1, 1, 1, {}, {transposed}", transposed ^ (n / 8 % 2));
        parts::wgmma(&mut job, &format!("m64n{n}k16.f16.f16.f16"), &sums, &rest);
        let label = format!("swizzle {swizzle}, n {n}, start {start}, transposed {transposed}");
        store(&mut job, &label, WORD, &sums);
    }
    job
}
