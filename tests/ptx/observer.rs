//! What an observer is shown.

use ulpscope::ptx::{
    Buffer, Fusing, Instruction, Launch, Module, Observer, Operand, Operation, Program, Step,
};

use crate::job::INPUT;

crate::tests!(steps_show_operands_results_and_addresses, an_observer_can_decline_instructions);

const DOUBLE_THE_ODD: &str = r#".version 8.0 .target sm_90 .address_size 64 .file 1 "double.cu"
.entry test(.param .u64 data) {
    .reg .b32 i, odd, x; .reg .b64 at; .reg .pred p;
    mov.u32 i, %tid.x; ld.param.u64 at, [data]; mad.wide.u32 at, i, 4, at;
    and.b32 odd, i, 1; setp.eq.u32 p, odd, 0;
    @p bra END;
    ld.global.f32 x, [at];
    .loc 1 12 3
    mul.rn.f32   x, x, 0f40000000;  // doubles
    st.global.f32 [at], x;
END: ret;
}"#;

fn observe(observer: &mut dyn Observer) {
    let program =
        Program::compile(&Module::parse(DOUBLE_THE_ODD).unwrap(), "test", Fusing::Assembler).unwrap();
    let mut data = [1f32, 2.0, 3.0, 5.0];
    let launch =
        Launch { grid: 1, block: 4, shared_bytes: 0, params: &[INPUT.to_le_bytes().into()], fuel: 100 };
    program
        .observe(
            &launch,
            &mut [Buffer { address: INPUT, bytes: bytemuck::cast_slice_mut(&mut data) }],
            observer,
        )
        .unwrap();
    assert_eq!(data, [1.0, 4.0, 3.0, 10.0]);
}

fn steps_show_operands_results_and_addresses() {
    let bits = |values: [f32; 2]| values.map(|value| u64::from(value.to_bits()));
    let mut checked = Vec::new();
    observe(&mut |step: &Step| {
        match step.instruction.line {
            6 => assert_eq!((step.threads, step.skipped), (&[0, 2][..], &[1, 3][..])),
            7 => assert_eq!(step.addresses, [INPUT + 4, INPUT + 12]),
            9 => {
                let source = step.instruction.source.as_ref().unwrap();
                assert_eq!((&*source.file, source.line), ("double.cu", 12));
                assert_eq!(&*step.instruction.text, "mul.rn.f32 x, x, 0f40000000");
                assert_eq!(step.instruction.sources[1], Operand::Constant(0x4000_0000));
                assert_eq!(step.sources, [bits([2.0, 5.0]), bits([2.0, 2.0])]);
                assert_eq!(step.results, [bits([4.0, 10.0])]);
            }
            _ => return,
        }
        checked.push(step.instruction.line);
    });
    assert_eq!(checked, [6, 7, 9]);
}

fn an_observer_can_decline_instructions() {
    struct Stores(Vec<u32>);
    impl Observer for Stores {
        fn wants(&self, instruction: &Instruction) -> bool {
            matches!(instruction.operation, Operation::Store(_))
        }

        fn executed(&mut self, step: &Step) {
            self.0.push(step.instruction.line);
        }
    }
    let mut stores = Stores(Vec::new());
    observe(&mut stores);
    assert_eq!(stores.0, [10]);
}
