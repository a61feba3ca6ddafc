//! Every form of every pure instruction that the executor supports.

use itertools::{Itertools, iproduct};

use super::job::{Column, Job};
use super::operands::Kind;

/// Instructions that write `$0` and read `$1` and up.
#[derive(Clone)]
pub struct Form {
    pub text: String,
    pub result: Kind,
    pub sources: Vec<Kind>,
}

impl Form {
    pub fn with(&self, result: &str, sources: &[String]) -> String {
        let text = self.text.replace("$0", result);
        sources
            .iter()
            .zip(1..)
            .fold(text, |text, (source, number)| text.replace(&format!("${number}"), source))
    }
}

/// Each row is `pattern: operand types: the types that T stands for`. `[a|b]` is a choice, `R` stands for
/// the four rounding modes, and a pattern without `$0` takes its operands in order.
const TABLE: &str = "
    [add|sub|mul][|R][|.ftz][|.sat].f32: f32 f32 f32
    [add|sub|mul][|R].f64: f64 f64 f64
    [add|sub|mul][|.rn][|.ftz][|.sat].T: T T T: f16 f16x2
    [add|sub|mul][|.rn].T: T T T: bf16 bf16x2
    [fma|mad][R][|.ftz][|.sat].f32: f32 f32 f32 f32
    fma[R].f64: f64 f64 f64 f64
    fma.rn[|.ftz][|.sat|.relu].T: T T T T: f16 f16x2
    fma.rn[|.relu].T: T T T T: bf16 bf16x2
    div[R|.approx|.full][|.ftz].f32: f32 f32 f32
    div[R].f64: f64 f64 f64
    [rcp|sqrt][R|.approx][|.ftz].f32: f32 f32
    [[rcp|sqrt][R]|rcp.approx.ftz|rsqrt.approx[|.ftz]].f64: f64 f64
    [[rsqrt|ex2|lg2|sin|cos].approx[|.ftz]|tanh.approx].f32: f32 f32
    [ex2|tanh].approx.T: T T: f16 f16x2
    [ex2.approx.ftz|tanh.approx].T: T T: bf16 bf16x2
    [neg|abs][|.ftz].T: T T: f32 f16 f16x2
    [neg|abs].T: T T: f64 bf16 bf16x2 s16 s32 s64
    copysign.T: T T T: f32 f64
    [min|max][|.ftz][|.NaN][|.xorsign.abs].T: T T T: f32 f16 f16x2
    [min|max][|.NaN][|.xorsign.abs].T: T T T: bf16 bf16x2
    [min|max].T: T T T: f64 u16 s16 u32 s32 u64 s64 u16x2 s16x2
    [min|max].relu.T: T T T: s32 s16x2
    testp.[finite|infinite|number|notanumber|normal|subnormal].T: pred T: f32 f64
    setp.[[eq|ne|lt|le|gt|ge][|u]|num|nan][|.ftz].T: pred T T: f32 f16
    setp.[[eq|ne|lt|le|gt|ge][|u]|num|nan].T: pred T T: f64 bf16
    setp.[eq|ne|lt|le|gt|ge].T: pred T T: u16 s16 u32 s32 u64 s64
    setp.[lo|ls|hi|hs].T: pred T T: u32 u64
    {.reg .pred p; setp.lt.[and|or|xor].T [$0¦p|p¦$0], $1, $2, [|!]$3;}: pred T T pred: f32 s32 f16x2 bf16x2
    set.[lt|neu][|.ftz].[u32|s32|f32].f32: b32 f32 f32
    set.ge.and.[u32|f32].T: b32 T T pred: f64 s32 u64
    set.[eq|gtu].[u32|T].T: b32 T T: f16x2 bf16x2
    set.[eq|gtu].[u16|T].T: b16 T T: f16 bf16
    selp.T: T T T pred: b16 b32 b64 f32 f64
    slct[|.ftz].T.f32: T T T f32: b32 f64
    slct.T.s32: T T T s32: b16 f32
    cvt[|.[rni|rzi|rmi|rpi]][|.ftz][|.sat].f32.f32: f32 f32
    cvt[|.[rni|rzi|rmi|rpi]][|.sat].T.T: T T: f64 f16
    cvt.[rni|rzi|rmi|rpi].bf16.bf16: bf16 bf16
    cvt[R][|.ftz][|.sat].f32.f64: f32 f64
    cvt[|.ftz][|.sat].f64.f32: f64 f32
    cvt[R][|.ftz][|.sat].f16.f32: f16 f32
    cvt[R][|.ftz].bf16.f32: bf16 f32
    cvt[|.ftz][|.sat].f32.f16: f32 f16
    cvt[|.ftz].f32.bf16: f32 bf16
    cvt[R].T.f64: T f64: f16 bf16
    cvt.f64.T: f64 T: f16 bf16
    cvt[R].f16.bf16: f16 bf16
    cvt[R].bf16.f16: bf16 f16
    cvt.[rn|rz][|.relu][|.satfinite].T.f32: T f32: f16 bf16
    cvt.[rn|rz][|.relu][|.satfinite].T.f32: T f32 f32: f16x2 bf16x2
    cvt.[rna[|.satfinite]|[rn|rz][|.relu]].tf32.f32: b32 f32
    cvt.rn.satfinite[|.relu].T.f32: T f32 f32: e4m3x2 e5m2x2
    cvt.rn.satfinite[|.relu].T.f16x2: T f16x2: e4m3x2 e5m2x2
    cvt.rn[|.relu].f16x2.T: f16x2 T: e4m3x2 e5m2x2
    cvt.[rni|rzi|rmi|rpi][|.ftz].T.f32: T f32: u8 s8 u16 s16 u32 s32 u64 s64
    cvt.[rni|rzi|rmi|rpi].T.f64: T f64: u8 s8 u16 s16 u32 s32 u64 s64
    cvt.[rni|rzi|rmi|rpi].T.f16: T f16: u8 s8 u16 s16 u32 s32 u64 s64
    cvt.[rni|rzi|rmi|rpi].T.bf16: T bf16: u16 s16 u32 s32 u64 s64
    cvt[R][|.sat].f32.T: f32 T: u8 s8 u16 s16 u32 s32 u64 s64
    cvt[R].f64.T: f64 T: u8 s8 u16 s16 u32 s32 u64 s64
    cvt[R].f16.T: f16 T: u8 s8 u16 s16 u32 s32 u64 s64
    cvt[R].bf16.T: bf16 T: u16 s16 u32 s32 u64 s64
    cvt.[u8|s8|u16|s16|u32|s32].T: b32 T: u8 s8 u16 s16 u32 s32 u64 s64
    cvt.[u64|s64|s32|s8].T: b64 T: u8 s8 u16 s16 u32 s32 u64 s64
    cvt.sat.[u8|s8|u16|s16].T: b16 T: u32 s32 u64 s64
    cvt.sat.[u32|s32].T: b32 T: u64 s64
    [add|sub|mul.lo|mul.hi|div|rem].T: T T T: u16 s16 u32 s32 u64 s64
    add.T: T T T: u16x2 s16x2
    [add.sat|sub.sat].s32: s32 s32 s32
    [mad.lo|mad.hi|sad].T: T T T T: u16 s16 u32 s32 u64 s64
    [mad.hi.sat|mad24.hi.sat].s32: s32 s32 s32 s32
    mul24.[lo|hi].T: T T T: u32 s32
    [mad24.[lo|hi].T|dp4a.T.[u32|s32]|dp2a.[lo|hi].T.[u32|s32]]: T T T T: u32 s32
    mul.wide.[u16|s16]: b32 b16 b16
    mul.wide.[u32|s32]: b64 b32 b32
    mad.wide.[u16|s16]: b32 b16 b16 b32
    mad.wide.[u32|s32]: b64 b32 b32 b64
    {.reg .T x; [add|sub].cc.T x, $1, $2; [addc|subc].cc.T x, $2, $3; [addc|subc].T $0, x, $1;}: T T T T: u32 s64
    {.reg .T x; mad.[lo|hi].cc.T x, $1, $2, $3; madc.[lo|hi].cc.T x, $3, $2, x; addc.T $0, x, 0;}: T T T T: u32 s32 u64
    [and|or|xor].T: T T T: pred b16 b32 b64
    [not|mov].T: T T: pred b16 b32 b64
    cnot.T: T T: b16 b32 b64
    lop3.b32 $0, $1, $2, $3, [0x96|0xe8|0x1b|0xca|0x01]: b32 b32 b32 b32
    [shl|shr].T: T T amount: b16 b32 b64
    shr.T: T T amount: s16 s32 s64
    shf.[l|r].[clamp|wrap].b32: b32 b32 b32 amount
    [popc|clz].T: b32 T: b32 b64
    brev.T: T T: b32 b64
    bfind[|.shiftamt].T: b32 T: u32 s32 u64 s64
    bfe.T: T T amount amount: u32 s32 u64 s64
    bfi.T: T T T amount amount: b32 b64
    bmsk.[clamp|wrap].b32: b32 amount amount
    szext.[clamp|wrap].[u32|s32]: b32 b32 amount
    prmt.b32[|.f4e|.b4e|.rc8|.ecl|.ecr|.rc16]: b32 b32 b32 b32
    {.reg .b32 x, y; and.b32 x, $2, 31; shr.s32 y, $3, 27; fns.b32 $0, $1, x, y;}: b32 b32 b32 b32
    {.reg .b32 x, y, z; mov.b32 x, $1; mov.b32 y, $2; mov.b32 z, $3; vabsdiff4.u32.u32.u32[|.add] $0, x, y, z;}: b32 b32 b32 b32
    cvt.pack.sat.[u16|s16].s32: b32 b32 b32
    cvt.pack.sat.[u8|s8|u4|s4|u2|s2].s32.b32: b32 b32 b32 b32
    mov.b32 $0, {$1, $2}: b32 b16 b16
    mov.b64 $0, {$1, $2}: b64 b32 b32
    mov.b64 $0, {$1, $2, $3, $4}: b64 b16 b16 b16 b16
    mov.b32 [{$0, _}|{_, $0}], $1: b16 b32
    mov.b64 [{$0, _}|{_, $0}], $1: b32 b64
    mov.b64 [{_, $0, _, _}|{_, _, _, $0}], $1: b16 b64
    {.reg .f32 x; mul[|.ftz].f32 x, $1, $2; mul[|.ftz].f32 $0, x, [0.125|0.5|2.0|8.0|16.0];}: f32 f32 f32
    {.reg .f32 x; [div.approx|div.full|mul][|.ftz].f32 x, $1, $2; [add|sub][|.ftz].f32 $0, $3, x;}: f32 f32 f32 f32
    {.reg .f32 x; rcp.approx[|.ftz].f32 x, $1; [add|div.approx][|.ftz].f32 $0, $2, x;}: f32 f32 f32
    {.reg .b16 x; mul.T x, $1, $2; [add|sub].T $0, $3, x;}: T T T T: f16 bf16
    {.reg .f32 x; [neg|abs][|.ftz].f32 x, $1; selp.[f32|b32] $0, x, $2, $3;}: f32 f32 f32 pred
    div.[approx|full][|.ftz].f32 $0, $1, [3.0|1.0|-1.0|0.0|0f00000301|0f7f000001|0f7f800000]: f32 f32
    [mul|add][|.rn][|.ftz].f32 $0, $1, [1.0|-1.0|0.0|-0.0]: f32 f32
    [rcp|sqrt|rsqrt|ex2|lg2|sin|cos].approx[|.ftz].f32 $0, [1.1|10.0|0.693|-3.7|77.7|0.0|1e-40|-140.5|1e38]: f32
";

/// All the texts that a pattern's choices give.
pub fn expand(pattern: &str) -> Vec<String> {
    let Some(close) = pattern.find(']') else { return vec![pattern.replace('¦', "|")] };
    let open = pattern[..close].rfind('[').unwrap();
    let choices = pattern[open + 1..close].split('|');
    choices
        .flat_map(|choice| expand(&format!("{}{choice}{}", &pattern[..open], &pattern[close + 1..])))
        .unique()
        .collect()
}

/// The forms, grouped under the row of the table that they come from.
pub fn families() -> Vec<(&'static str, Vec<Form>)> {
    let family = |row: &'static str| {
        let fields: Vec<&str> = row.split(": ").collect();
        let texts = expand(&fields[0].replace('R', ".rn|.rz|.rm|.rp"));
        let form = |(ty, text): (&str, &String)| {
            let kinds: Vec<Kind> = fields[1].replace('T', ty).split(' ').map(Kind::of).collect();
            let mut text = text.replace('T', ty);
            if !text.contains("$0") {
                text = format!("{text} {}", (0..kinds.len()).map(|number| format!("${number}")).join(", "));
            }
            Form { text, result: kinds[0], sources: kinds[1..].to_vec() }
        };
        (row, iproduct!(fields.get(2).unwrap_or(&"").split(' '), &texts).map(form).collect())
    };
    TABLE.trim().lines().map(str::trim).map(family).collect()
}

/// A job with a column for each form.
pub fn job(name: &str, forms: &[Form], threads: usize) -> Job {
    let mut job = Job::new(name, threads);
    for form in forms {
        let positions = || form.sources.iter().copied().enumerate();
        let sources: Vec<String> = positions().map(|(position, kind)| job.load(kind, position)).collect();
        let operands = positions().map(|(position, kind)| job.operand_column(kind, position)).collect();
        let result = job.register(form.result);
        job.line(form.with(&result, &sources));
        job.store(&result, Column { label: form.text.clone(), kind: form.result, operands });
    }
    job
}

pub fn jobs() -> Vec<Job> {
    families().iter().map(|(name, forms)| job(name, forms, 4096)).collect()
}
