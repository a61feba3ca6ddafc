//! A test kernel that either device can run: columns of operands in, columns of results out.

use std::fmt::Write;

use ulpscope::internals::format::Format;
use ulpscope::ptx::{Buffer, Fusing, Launch, Module, Program, Trap};

use super::operands::{self, Kind};

pub const INPUT: u64 = 16 << 40;
pub const OUTPUT: u64 = 17 << 40;

/// A column of results.
pub struct Column {
    pub label: String,
    pub kind: Kind,
    /// The columns of operands that it depends on, to show beside a mismatch.
    pub operands: Vec<usize>,
}

/// The kernel's body may use `%index`, the thread's index, and `%in` and `%out`, its first operand and result.
pub struct Job {
    pub name: String,
    pub threads: usize,
    pub block: usize,
    /// The `.version` and `.target`.
    pub header: &'static str,
    /// Declarations that go before the entry.
    pub module: String,
    pub body: String,
    pub columns: Vec<Column>,
    /// Whether NaN results must agree in their bits too.
    pub compares_nans: bool,
    operands: Vec<(Kind, usize)>,
    registers: Vec<Kind>,
}

impl Job {
    pub fn new(name: impl Into<String>, threads: usize) -> Job {
        Job {
            name: name.into(),
            threads,
            block: 128,
            header: ".version 8.3\n.target sm_90",
            module: String::new(),
            body: String::new(),
            columns: Vec::new(),
            compares_nans: true,
            operands: Vec::new(),
            registers: Vec::new(),
        }
    }

    pub fn line(&mut self, text: impl AsRef<str>) {
        let text = text.as_ref();
        writeln!(self.body, "{text}{}", if text.ends_with(";}") { "" } else { ";" }).unwrap();
    }

    pub fn register(&mut self, kind: Kind) -> String {
        self.registers.push(kind);
        format!("%v{}", self.registers.len() - 1)
    }

    /// The column that holds operand number `position` of this kind.
    pub fn operand_column(&mut self, kind: Kind, position: usize) -> usize {
        self.operands.iter().position(|&known| known == (kind, position)).unwrap_or_else(|| {
            self.operands.push((kind, position));
            self.operands.len() - 1
        })
    }

    /// Loads an operand into a new register. Being volatile, no two loads look alike to the assembler.
    pub fn load(&mut self, kind: Kind, position: usize) -> String {
        let offset = 8 * self.threads * self.operand_column(kind, position);
        let register = self.register(kind);
        match kind.width() {
            1 => {
                self.line(format!("ld.volatile.global.b32 %t, [%in+{offset}]; setp.ne.b32 {register}, %t, 0"))
            }
            width => self.line(format!("ld.volatile.global.b{width} {register}, [%in+{offset}]")),
        }
        register
    }

    pub fn store(&mut self, register: &str, column: Column) {
        let offset = 8 * self.threads * self.columns.len();
        match column.kind.width() {
            1 => self.line(format!("selp.b32 %t, 1, 0, {register}; st.global.b32 [%out+{offset}], %t")),
            width => self.line(format!("st.global.b{width} [%out+{offset}], {register}")),
        }
        self.columns.push(column);
    }

    pub fn ptx(&self) -> String {
        let declare = |(number, kind): (usize, &Kind)| match kind.width() {
            1 => format!(".reg .pred %v{number};\n"),
            width => format!(".reg .b{width} %v{number};\n"),
        };
        let registers: String = self.registers.iter().enumerate().map(declare).collect();
        format!(
            "{}\n.address_size 64\n{}\n\
             .visible .entry test(.param .u64 in, .param .u64 out, .param .u32 first) {{\n\
             .reg .b32 %index, %t, %u; .reg .b64 %in, %out, %w;\n{registers}\
             mov.u32 %index, %ctaid.x; mov.u32 %t, %ntid.x; mov.u32 %u, %tid.x; mad.lo.u32 %index, %index, %t, %u;\n\
             ld.param.u32 %t, [first]; add.u32 %index, %index, %t; mul.wide.u32 %w, %index, 8;\n\
             ld.param.u64 %in, [in]; add.u64 %in, %in, %w; ld.param.u64 %out, [out]; add.u64 %out, %out, %w;\n\
             {}ret;\n}}\n",
            self.header, self.module, self.body
        )
    }

    pub fn input(&self) -> Vec<u64> {
        let column = |&(kind, position)| {
            (0..self.threads).map(move |thread| operands::operand(kind, position, thread))
        };
        self.operands.iter().flat_map(column).collect()
    }

    pub fn compile(&self, fusing: Fusing) -> Program {
        let program = Module::parse(&self.ptx()).and_then(|module| Program::compile(&module, "test", fusing));
        program.unwrap_or_else(|error| panic!("{}: {error}", self.name))
    }

    /// Runs each `(first thread, grid, block)` as a launch of its own.
    pub fn run_launches(
        &self,
        program: &Program,
        launches: impl IntoIterator<Item = [usize; 3]>,
    ) -> Result<Vec<u64>, Trap> {
        let (mut input, mut output) = (self.input(), vec![0u64; self.threads * self.columns.len()]);
        for [first, grid, block] in launches {
            let params = [
                INPUT.to_le_bytes().into(),
                OUTPUT.to_le_bytes().into(),
                (first as u32).to_le_bytes().into(),
            ];
            let launch = Launch {
                grid: grid as u32,
                block: block as u32,
                shared_bytes: 0,
                params: &params,
                fuel: 1 << 20,
            };
            let buffers = [(INPUT, &mut input), (OUTPUT, &mut output)];
            program.launch(
                &launch,
                &mut buffers
                    .map(|(address, words)| Buffer { address, bytes: bytemuck::cast_slice_mut(words) }),
            )?;
        }
        Ok(output)
    }

    pub fn run(&self, program: &Program) -> Result<Vec<u64>, Trap> {
        self.run_launches(program, [[0, self.threads / self.block, self.block]])
    }

    /// Checks that threads give in a batch what each gives in a launch of its own, however pairs are fused.
    pub fn assert_threads_are_independent(&self) {
        for fusing in [Fusing::Assembler, Fusing::Always] {
            let program = self.compile(fusing);
            let alone = self.run_launches(&program, (0..self.threads).map(|thread| [thread, 1, 1])).unwrap();
            let mismatches = self.mismatches(&self.run(&program).unwrap(), &alone);
            assert!(mismatches.is_empty(), "{}\n{}", mismatches.join("\n"), self.ptx());
        }
    }

    /// Makes all NaNs alike where their bits are not compared.
    pub fn normalize(&self, mut output: Vec<u64>) -> Vec<u64> {
        let input = self.input();
        for (column, results) in self.columns.iter().zip(output.chunks_mut(self.threads)) {
            let Kind::Float(format) = column.kind else { continue };
            for (thread, bits) in results.iter_mut().enumerate() {
                // Which of several f64 NaNs comes out depends on the registers that the assembler picks.
                let is_nan = |&&operand: &&usize| Format::F64.is_nan(input[operand * self.threads + thread]);
                if format.is_nan(*bits)
                    && (!self.compares_nans || column.operands.iter().filter(is_nan).count() > 1)
                {
                    *bits = format.nan();
                }
            }
        }
        output
    }

    /// A line for each column in which two outputs differ.
    pub fn mismatches(&self, got: &[u64], want: &[u64]) -> Vec<String> {
        let input = self.input();
        let describe = |(number, column): (usize, &Column)| {
            let at = |thread: usize| number * self.threads + thread;
            let wrong: Vec<usize> =
                (0..self.threads).filter(|&thread| got[at(thread)] != want[at(thread)]).collect();
            let example = |&thread: &usize| {
                let operands = Vec::from_iter(
                    column.operands.iter().map(|operand| input[operand * self.threads + thread]),
                );
                format!(
                    "thread {thread} {operands:x?} gave {:x}, not {:x}",
                    got[at(thread)],
                    want[at(thread)]
                )
            };
            let examples = Vec::from_iter(wrong.iter().take(3).map(example)).join("; ");
            (!wrong.is_empty()).then(|| format!("{}: {} differ: {examples}", column.label, wrong.len()))
        };
        self.columns.iter().enumerate().filter_map(describe).collect()
    }
}
