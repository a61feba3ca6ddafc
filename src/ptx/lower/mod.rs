//! Turns an entry into one flat list of instructions: names are resolved, calls inlined and memory laid out.

mod call;
mod layout;
mod operand;
mod place;

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

pub use layout::{GLOBALS_ADDRESS, Layout};

use super::syntax::{Argument, Statement, Variable, Written};
use super::{Entry, Error, Guard, Instruction, Module, Operand, Operation, Register, SourceLine, Space};

/// The most statements and registers that an entry may have once its calls are inlined.
const MAX_STATEMENTS: usize = 1 << 19;
/// The depths to which recursion is unrolled: the first that fits is taken. A deeper call faults.
const RECURSION_DEPTHS: [usize; 4] = [32, 12, 6, 2];

/// A program before registers are allocated.
pub struct Code {
    pub instructions: Vec<Instruction>,
    /// Each register's width in bits.
    pub widths: Vec<u32>,
    pub layout: Layout,
}

impl Code {
    pub fn new_register(&mut self, width: u32) -> Register {
        self.widths.push(width);
        Register(self.widths.len() as u32 - 1)
    }
}

/// A place in the code that may not be known yet.
#[derive(Clone, Copy)]
pub struct Label(usize);

#[derive(Clone)]
enum Symbol {
    Register(Register),
    Vector(Vec<Register>),
    Memory(Place),
    Label(Label),
    Targets(Vec<Label>),
}

/// Where a variable lives.
#[derive(Clone, Copy)]
struct Place {
    space: Space,
    address: u64,
    element_size: u64,
}

#[derive(Default)]
struct Scope {
    symbols: HashMap<String, Symbol>,
    /// Declarations such as `%r<9>`, whose registers are made when first named.
    numbered: HashMap<String, Variable>,
}

/// A function that is being inlined.
struct Frame<'m> {
    name: &'m str,
    scopes: Vec<Scope>,
    /// Where `ret` goes; `None` in the entry.
    end: Option<Label>,
}

/// What the instructions being emitted inherit from the statement they come from.
#[derive(Clone, Default)]
struct Origin {
    line: u32,
    source: Option<SourceLine>,
    text: Arc<str>,
    guard: Option<Guard>,
}

/// Gives an instruction its meaning, by emitting operations.
pub type Decode = for<'m> fn(&mut Builder<'m>, &Written<'m>) -> Result<(), Error>;

pub struct Builder<'m> {
    module: &'m Module,
    decode: Decode,
    code: Code,
    bodies: HashMap<&'m str, Rc<Vec<Statement<'m>>>>,
    frame: Frame<'m>,
    callers: Vec<Frame<'m>>,
    static_places: HashMap<(String, u32), Place>,
    labels: Vec<usize>,
    origin: Origin,
    /// Conversions into wider registers, which follow the instruction being decoded.
    widenings: Vec<(Operation, Register, Register)>,
    /// The carry flag of `add.cc` and its kin.
    pub carry: Register,
    /// Whether a `tensormap.replace` has come so far. A map from the host has the GPU's own layout.
    pub builds_tensor_maps: bool,
    local_top: u64,
    statements: usize,
    nesting: usize,
    recursion_depth: usize,
    has_recursed: bool,
}

pub fn lower(module: &Module, entry: &Entry, decode: Decode) -> Result<Code, Error> {
    let code = lower_with(module, entry, decode, 0)?;
    // Dynamic shared memory follows the static variables, whose size is known only now.
    match code.layout.dynamic_align.map(|align| code.layout.shared_bytes.next_multiple_of(align)) {
        Some(dynamic_start @ 1..) => lower_with(module, entry, decode, dynamic_start),
        _ => Ok(code),
    }
}

fn lower_with(module: &Module, entry: &Entry, decode: Decode, dynamic_start: u64) -> Result<Code, Error> {
    let mut depths = RECURSION_DEPTHS.into_iter().peekable();
    loop {
        let mut builder = Builder::new(module, &entry.name, decode, depths.next().unwrap_or(0));
        builder.origin.line = entry.line;
        builder.code.layout.dynamic_start = dynamic_start;
        match builder.entry() {
            Ok(()) => return Ok(builder.finish()),
            Err(_) if builder.has_recursed && depths.peek().is_some() => {}
            Err(error) => return Err(error),
        }
    }
}

impl<'m> Builder<'m> {
    fn new(module: &'m Module, name: &'m str, decode: Decode, recursion_depth: usize) -> Self {
        let widths = vec![32; Register::PRESET];
        let mut code = Code { instructions: Vec::new(), widths, layout: Layout::default() };
        Builder {
            module,
            decode,
            carry: code.new_register(32),
            code,
            bodies: HashMap::new(),
            frame: Frame { name, scopes: vec![Scope::default()], end: None },
            callers: Vec::new(),
            static_places: HashMap::new(),
            labels: Vec::new(),
            origin: Origin::default(),
            widenings: Vec::new(),
            builds_tensor_maps: false,
            local_top: 0,
            statements: 0,
            nesting: 0,
            recursion_depth,
            has_recursed: false,
        }
    }

    fn entry(&mut self) -> Result<(), Error> {
        for param in &self.module.functions[self.frame.name].params {
            let place = self.place_kernel_param(param)?;
            self.define(&param.name, Symbol::Memory(place));
        }
        self.body()?;
        self.origin.guard = None;
        self.origin.text = "ret".into();
        self.emit(Operation::Exit, vec![], vec![]);
        Ok(())
    }

    fn finish(mut self) -> Code {
        for instruction in &mut self.code.instructions {
            if let Operation::Branch(target) = &mut instruction.operation {
                *target = self.labels[*target];
            }
        }
        self.code
    }

    /// Emits the body of the current frame's function.
    fn body(&mut self) -> Result<(), Error> {
        let name = self.frame.name;
        if !self.bodies.contains_key(name) {
            self.bodies.insert(name, Rc::new(self.module.body(&self.module.functions[name])?));
        }
        self.scope(&Rc::clone(&self.bodies[name]))
    }

    fn scope(&mut self, statements: &[Statement<'m>]) -> Result<(), Error> {
        self.spend(statements.len() + 1)?;
        self.nested(|builder| {
            let local_top = builder.local_top;
            builder.frame.scopes.push(Scope::default());
            builder.declare_labels(statements)?;
            statements.iter().try_for_each(|statement| builder.statement(statement))?;
            builder.frame.scopes.pop();
            builder.local_top = local_top;
            Ok(())
        })
    }

    /// Runs `inner` one level deeper, keeping this thread's own stack from overflowing.
    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        if self.nesting >= 160 {
            return Err(self.error("calls, scopes or initializers are nested too deeply"));
        }
        self.nesting += 1;
        let result = inner(self);
        self.nesting -= 1;
        result
    }

    fn spend(&mut self, statements: usize) -> Result<(), Error> {
        self.statements += statements;
        if self.statements.max(self.code.instructions.len()).max(self.code.widths.len()) > MAX_STATEMENTS {
            return Err(
                self.error(format!("with its calls inlined, the entry has over {MAX_STATEMENTS} statements"))
            );
        }
        Ok(())
    }

    /// A very long name costs time whenever its function is inlined.
    fn spend_on_text(&mut self, text: &str) -> Result<(), Error> {
        self.spend(text.len() / 256)
    }

    fn declare_labels(&mut self, statements: &[Statement]) -> Result<(), Error> {
        for statement in statements {
            if let Statement::Label(name) = statement {
                self.spend_on_text(name)?;
                let label = self.new_label();
                if !self.define(name, Symbol::Label(label)) {
                    return Err(self.error(format!("the label `{name}` is defined twice")));
                }
            }
        }
        for statement in statements {
            if let Statement::Targets(name, targets) = statement {
                self.spend(targets.len())?;
                targets.iter().chain([name]).try_for_each(|name| self.spend_on_text(name))?;
                let labels = targets.iter().map(|name| self.label(&Argument::Name(name)));
                let labels = labels.collect::<Result<_, _>>()?;
                self.define(name, Symbol::Targets(labels));
            }
        }
        Ok(())
    }

    fn statement(&mut self, statement: &Statement<'m>) -> Result<(), Error> {
        match statement {
            Statement::Label(name) => {
                let label = self.label(&Argument::Name(name))?;
                self.place_label(label);
            }
            Statement::Targets(..) => {}
            Statement::Declaration(variables) => {
                variables.iter().try_for_each(|variable| self.declare(variable))?;
            }
            Statement::Location { file, line } => {
                let file = self.module.files.get(file).filter(|_| *line > 0);
                self.origin.source = file.map(|file| SourceLine { file: file.clone(), line: *line });
            }
            Statement::Scope(inner) => self.scope(inner)?,
            Statement::Instruction(written) => self.instruction(written)?,
        }
        Ok(())
    }

    fn instruction(&mut self, written: &Written<'m>) -> Result<(), Error> {
        self.origin.line = written.line;
        self.origin.text = written.text.clone();
        self.origin.guard = written.guard.as_ref().map(|guard| self.guard(guard)).transpose()?;
        self.spend_on_text(&written.text)?;
        (self.decode)(self, written)?;
        for (conversion, narrow, wide) in std::mem::take(&mut self.widenings) {
            self.emit(conversion, vec![Operand::Register(narrow)], vec![wide]);
        }
        Ok(())
    }

    fn declare(&mut self, variable: &Variable) -> Result<(), Error> {
        self.origin.line = variable.line;
        self.spend(1)?;
        self.spend_on_text(&variable.name)?;
        if variable.numbered.is_none() {
            let symbol = self.create(variable)?;
            self.define(&variable.name, symbol);
        } else if let Some(scope) = self.frame.scopes.last_mut() {
            scope.numbered.insert(variable.name.clone(), variable.clone());
        }
        Ok(())
    }

    fn create(&mut self, variable: &Variable) -> Result<Symbol, Error> {
        if variable.type_name == "b128" && variable.space.is_none() {
            return Ok(Symbol::Vector(vec![self.temporary(64), self.temporary(64)]));
        }
        let Some(ty) = variable.ty else {
            return Err(self.error(format!("the type `.{}` is not supported", variable.type_name)));
        };
        Ok(match (variable.space, variable.vector) {
            (None, 1) => Symbol::Register(self.temporary(ty.width())),
            (None, count) => Symbol::Vector((0..count).map(|_| self.temporary(ty.width())).collect()),
            (Some(Space::Local | Space::Param), _) => Symbol::Memory(self.place_local(variable)?),
            (Some(_), _) => Symbol::Memory(self.place_static(variable)?),
        })
    }

    /// Names a symbol in the innermost scope, and returns whether the name was new there.
    fn define(&mut self, name: &str, symbol: Symbol) -> bool {
        self.frame
            .scopes
            .last_mut()
            .is_some_and(|scope| scope.symbols.insert(name.to_owned(), symbol).is_none())
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::new(self.origin.line, message)
    }

    pub fn temporary(&mut self, width: u32) -> Register {
        self.code.new_register(width)
    }

    pub fn new_label(&mut self) -> Label {
        self.labels.push(0);
        Label(self.labels.len() - 1)
    }

    pub fn place_label(&mut self, label: Label) {
        self.labels[label.0] = self.code.instructions.len();
    }

    /// Emits an instruction under the current statement's guard.
    pub fn emit(&mut self, operation: Operation, sources: Vec<Operand>, results: Vec<Register>) {
        self.emit_guarded(self.origin.guard, operation, sources, results);
    }

    /// Emits a step on the way to the statement's result, and returns the step's value.
    pub fn compute(&mut self, operation: Operation, sources: Vec<Operand>, width: u32) -> Operand {
        let result = self.temporary(width);
        self.emit_guarded(None, operation, sources, vec![result]);
        Operand::Register(result)
    }

    pub fn emit_guarded(
        &mut self,
        guard: Option<Guard>,
        operation: Operation,
        sources: Vec<Operand>,
        results: Vec<Register>,
    ) {
        let Origin { line, source, text, .. } = self.origin.clone();
        let index = self.code.instructions.len();
        self.code.instructions.push(Instruction {
            index,
            line,
            source,
            text,
            operation,
            guard,
            sources,
            results,
        });
    }

    pub fn branch(&mut self, label: Label) {
        self.emit(Operation::Branch(label.0), vec![], vec![]);
    }

    pub fn branch_if(&mut self, guard: Guard, label: Label) {
        self.emit_guarded(Some(guard), Operation::Branch(label.0), vec![], vec![]);
    }

    /// Emits code of any shape, and a branch around it for the threads whose guard fails.
    pub fn branch_around(&mut self, inner: impl FnOnce(&mut Self) -> Result<(), Error>) -> Result<(), Error> {
        let after = self.new_label();
        if let Some(guard) = self.origin.guard.take() {
            self.branch_if(Guard { negated: !guard.negated, ..guard }, after);
        }
        inner(self)?;
        self.place_label(after);
        Ok(())
    }
}
