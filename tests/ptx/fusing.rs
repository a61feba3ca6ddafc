//! Which bare products are fused. Each expectation is what ptxas 13.0 makes of the same PTX for sm_90.

use ulpscope::ptx::{FloatKind, Fusing, Module, Operation, Program};

use crate::job::Job;
use crate::programs;

crate::tests!(
    the_rule_is_the_assemblers,
    the_first_or_least_used_product_wins,
    a_debug_target_fuses_nothing,
    doubtful_pairs_are_reported_and_can_go_either_way,
    fusing_keeps_factors_that_are_overwritten,
    a_choice_of_minus_one_or_zero_does_not_flush,
);

/// A job whose body may also use the word `m` and the predicate `p`.
fn job(body: &str) -> Job {
    let function = ".func nothing() { ret; }";
    programs::job("fusing", function, &format!(".reg .b32 m; .reg .pred p; setp.lt.s32 p, c, 0; {body}"))
}

/// The line of each product that was fused.
fn fused(program: &Program) -> Vec<u32> {
    let line = |operation| match operation {
        Operation::Float(op) => match op.kind {
            FloatKind::Fused { mul_line, .. } | FloatKind::ScaledMul { mul_line, .. } => Some(mul_line),
            _ => None,
        },
        _ => None,
    };
    program.instructions().iter().filter_map(|instruction| line(instruction.operation)).collect()
}

fn the_rule_is_the_assemblers() {
    let cases = [
        (1, "mul.f32 m, a, b; add.f32 x, m, c"),
        (2, "mul.f32 m, a, b; add.f32 x, m, c; sub.f32 y, a, m"),
        (1, "mul.f32 m, a, b; neg.f32 m, m; mov.b32 x, m; add.sat.f32 x, x, c"),
        (1, "mul.f32 m, a, b; @p add.f32 x, m, c"),
        (1, "mul.f32 m, a, b; add.f32 x, m, c; sqrt.approx.f32 m, m"),
        (1, "mul.f32 m, a, 3.0; @p bra L; add.f32 x, m, c; L: mov.b32 y, a"),
        (1, "div.full.f32 m, a, b; add.f32 x, m, c"),
        (1, "mul.f32 m, a, b; mul.rn.f32 x, m, 0.5"),
        (0, "mul.f32 m, a, b; mul.f32 x, m, 16.0"),
        (0, "mul.f32 m, a, 2.0; sub.f32 x, m, a"),
        (0, "mul.rn.f32 m, a, b; add.f32 x, m, c"),
        (0, "mul.f32 m, a, b; add.rn.f32 x, m, c"),
        (0, "mul.ftz.f32 m, a, b; add.f32 x, m, c"),
        (0, "mul.sat.f32 m, a, b; add.f32 x, m, c"),
        (0, "mul.f32 y, a, b; add.f32 x, y, c"),
        (0, "mul.f32 m, a, b; add.f32 x, m, m"),
        (0, "mul.f32 m, a, b; abs.f32 m, m; add.f32 x, m, c"),
        (0, "mov.b32 m, c; @p mul.f32 m, a, b; add.f32 x, m, c"),
        (0, "mul.f32 m, 1.1, 3.3; add.f32 x, m, c"),
        (0, "mul.f32 m, a, b; @p bra L; add.f32 x, m, c; L: mov.b32 y, a"),
        (0, "mul.f32 m, a, b; div.rn.f32 c, c, a; add.f32 x, m, c"),
        (0, "mul.f32 m, a, b; @p st.global.b32 [%out+4], a; add.f32 x, m, c"),
        (0, "mul.f32 m, a, b; call nothing; add.f32 x, m, c"),
    ];
    for (count, body) in cases {
        assert_eq!(fused(&job(body).compile(Fusing::Assembler)).len(), count, "{body}");
    }
}

fn the_first_or_least_used_product_wins() {
    let winners = |sums: &str| {
        let job = job(&format!("mul.f32 m, a, b;\nmul.f32 c, c, c; {sums}"));
        let first_line = job.ptx().lines().position(|line| line.contains("mul.f32 m")).unwrap() as u32 + 1;
        Vec::from_iter(fused(&job.compile(Fusing::Assembler)).iter().map(|line| line - first_line))
    };
    assert_eq!(winners("add.f32 x, m, c"), [0]);
    assert_eq!(winners("add.f32 x, c, m"), [1]);
    assert_eq!(winners("add.f32 y, m, a; add.f32 x, m, c"), [1]);
}

fn a_debug_target_fuses_nothing() {
    let ptx = job("mul.f32 m, a, b; add.f32 x, m, c").ptx().replace("sm_90", "sm_90, debug");
    assert!(
        fused(&Program::compile(&Module::parse(&ptx).unwrap(), "test", Fusing::Always).unwrap()).is_empty()
    );
}

fn results(body: &str, fusing: Fusing) -> Vec<u64> {
    let job = job(body);
    job.run(&job.compile(fusing)).unwrap()
}

fn doubtful_pairs_are_reported_and_can_go_either_way() {
    let looped = |body: &str| {
        format!("mov.b32 x, c; mov.b32 y, 0; {body}; add.u32 y, y, 1; setp.lt.u32 p, y, 3; @p bra L")
    };
    let doubtful = looped("mul.f32 m, a, b; L: add.f32 x, m, x; mul.f32 m, x, b");
    let apart = looped("mul.rn.f32 m, a, b; L: add.rn.f32 x, m, x; mul.rn.f32 m, x, b");
    let together = looped("L: fma.rn.f32 x, a, b, x; mov.b32 a, x");
    assert_eq!(job(&doubtful).compile(Fusing::Assembler).uncertain_fusing().len(), 1);
    assert!(job(&apart).compile(Fusing::Assembler).uncertain_fusing().is_empty());
    assert_eq!(results(&doubtful, Fusing::Assembler), results(&apart, Fusing::Always));
    assert_eq!(results(&doubtful, Fusing::Always), results(&together, Fusing::Assembler));
    assert_ne!(results(&apart, Fusing::Assembler), results(&together, Fusing::Assembler));
}

fn fusing_keeps_factors_that_are_overwritten() {
    assert_eq!(
        results("mul.f32 m, a, b; xor.b32 a, a, c; add.f32 x, m, c; mov.b32 y, a", Fusing::Assembler),
        results("fma.rn.f32 x, a, b, c; xor.b32 y, a, c", Fusing::Assembler),
    );
}

fn a_choice_of_minus_one_or_zero_does_not_flush() {
    let flushes = |rest: &str| {
        let with = |ftz: &str| results(&format!("setp.lt{ftz}.f32 p, a, 0.0; {rest}"), Fusing::Assembler);
        with(".ftz") != with("")
    };
    assert!(!flushes("selp.f32 x, -1.0, 0.0, p"));
    assert!(!flushes("not.pred p, p; selp.f32 x, 0.0, -1.0, p"));
    assert!(flushes("selp.f32 x, 1.0, 0.0, p"));
    assert!(flushes("selp.b32 x, 0xbf800000, 0, p"));
    assert!(flushes("selp.f32 x, -1.0, 0.0, p; selp.f32 y, a, b, p"));
}
