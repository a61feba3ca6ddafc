//! Reading a module, and the errors for one that cannot be read.

use ulpscope::ptx::{Fusing, Module, Program};

crate::tests!(
    entries_show_their_parameters_and_block_size,
    instructions_include_those_of_callees,
    only_the_entry_that_needs_an_unknown_instruction_fails,
    errors_name_their_line_and_cause,
    a_block_cannot_ask_for_its_place_in_a_cluster,
);

const MODULE: &str = r#"/* a comment with { and ; */
.version 8.0
.target sm_90a
.address_size 64
.func helper() { .reg .f32 %f<2>; sin.approx.f32 %f1, %f0; ret; }
.visible .entry plain(.param .u64 .ptr .global .align 1 p, .param .align 16 .b8 info[48]) .reqntid 16, 4, 2 {
    call.uni
        helper,
        ();
    ret;
}
.entry exotic() .maxntid 256, 1, 1 .minnctapersm 2 {
    .reg .b32 %r<5>;
    tex.1d.v4.s32.s32 {%r0, %r1, %r2, %r3}, [image, {%r4}];
}
.section .debug_str { $L__info: .b8 95, 90 }
"#;

fn entries_show_their_parameters_and_block_size() {
    let module = Module::parse(MODULE).unwrap();
    let [plain, exotic] = module.entries() else { panic!("there are two entries") };
    let params = Vec::from_iter(
        plain.params.iter().map(|param| (&*param.name, &*param.type_name, param.size, param.align)),
    );
    assert_eq!(params, [("p", "u64", 8, 8), ("info", "b8", 48, 16)]);
    assert_eq!((plain.required_block, plain.max_block), (Some([16, 4, 2]), None));
    assert_eq!((exotic.required_block, exotic.max_block), (None, Some([256, 1, 1])));
}

fn instructions_include_those_of_callees() {
    let instructions = Module::parse(MODULE).unwrap().instructions("plain");
    assert_eq!(instructions, ["call.uni helper, ()", "ret", "sin.approx.f32 %f1, %f0", "ret"]);
}

fn only_the_entry_that_needs_an_unknown_instruction_fails() {
    let module = Module::parse(MODULE).unwrap();
    assert!(Program::compile(&module, "plain", Fusing::Assembler).is_ok());
    let error = Program::compile(&module, "exotic", Fusing::Assembler).err().unwrap();
    assert!(error.to_string().starts_with("line 14: unsupported instruction `tex.1d"), "{error}");
}

fn errors_name_their_line_and_cause() {
    let cases = [
        ("frobnicate.f32 %f1, %f0;", "its name is unknown"),
        ("sin.approx.bogus.f32 %f1, %f0;", "`.bogus` is not understood"),
        ("sin.f32 %f1, %f0;", "its rounding is missing"),
        ("sin.approx.f32 %f1;", "wrong number of operands"),
        ("sin.approx.f32 %f2, %f0;", "`%f2` is not declared"),
        ("add.f64 %f1, %f0, %f0;", "expected a 64-bit register"),
        ("mov.f32 %f1, 0f123;", "expected a number, found `0f123`"),
        ("mov.b32 %f1, %clock;", "`%clock` is not declared, or not supported"),
        ("bra NOWHERE;", "`NOWHERE` is not declared"),
        ("call missing;", "`missing` is not a function with a body"),
    ];
    for (instruction, cause) in cases {
        let module = Module::parse(&MODULE.replace("sin.approx.f32 %f1, %f0;", instruction)).unwrap();
        let error = Program::compile(&module, "plain", Fusing::Assembler).err().expect(instruction);
        assert!(error.line == 5 && error.message.contains(cause), "{instruction}: {error}");
    }
    assert!(Module::parse("int main() {}").unwrap_err().message.contains("expected `.version`"));
    assert_eq!(
        Module::parse(&MODULE[..MODULE.find("ret;\n").unwrap()]).unwrap_err().to_string(),
        "line 10: expected `}`, but the file ends"
    );
}

fn a_block_cannot_ask_for_its_place_in_a_cluster() {
    let compile = |blocks: u32, source: &str| {
        let text = MODULE.replace(".reqntid 16, 4, 2", &format!(".reqnctapercluster {blocks}, 1, 1"));
        let module =
            Module::parse(&text.replace("sin.approx.f32 %f1, %f0", &format!("mov.b32 %f1, {source}")));
        Program::compile(&module.unwrap(), "plain", Fusing::Assembler).err()
    };
    assert_eq!((compile(1, "%cluster_ctarank"), compile(2, "%ctaid.x")), (None, None));
    assert!(compile(2, "%cluster_ctarank").unwrap().message.contains(".reqnctapercluster"));
}
