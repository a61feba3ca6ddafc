//! Inlines calls. A `.param` argument stays in the caller's local memory, where the callee finds it.

use super::{Builder, Frame, Scope, Symbol};
use crate::ptx::syntax::{Argument, Variable};
use crate::ptx::{Error, Operand, Operation, Type};

impl<'m> Builder<'m> {
    pub fn call(&mut self, name: &str, returns: &[Argument], arguments: &[Argument]) -> Result<(), Error> {
        let Some((name, function)) = self.module.functions.get_key_value(name) else {
            return self.call_external(name);
        };
        if (returns.len(), arguments.len()) != (function.returns.len(), function.params.len()) {
            return Err(self.error(format!("the call does not match the parameters of `{name}`")));
        }
        let depth = self.callers.iter().chain([&self.frame]).filter(|frame| frame.name == name).count();
        self.has_recursed |= depth > 0;
        if depth > self.recursion_depth {
            self.emit(Operation::Trap("recursion is deeper than the CPU device supports"), vec![], vec![]);
            return Ok(());
        }
        self.branch_around(|builder| {
            let mut scope = Scope::default();
            for (formal, actual) in function.params.iter().zip(arguments) {
                scope.symbols.insert(formal.name.clone(), builder.bind(formal, actual, true)?);
            }
            let mut returned = Vec::new();
            for (formal, actual) in function.returns.iter().zip(returns) {
                let symbol = builder.bind(formal, actual, false)?;
                if let Symbol::Register(register) = symbol {
                    returned.push((register, actual));
                }
                scope.symbols.insert(formal.name.clone(), symbol);
            }
            builder.inline(name, scope)?;
            for (register, actual) in returned {
                let ty = Type::bits(builder.code.widths[register.index()]);
                let result = builder.result(actual, ty)?;
                builder.emit(Operation::Move(ty), vec![Operand::Register(register)], vec![result]);
            }
            Ok(())
        })
    }

    /// What the callee's name for a parameter or a returned value stands for.
    fn bind(&mut self, formal: &Variable, actual: &Argument, is_input: bool) -> Result<Symbol, Error> {
        self.spend_on_text(&formal.name)?;
        if formal.space.is_some()
            && let Argument::Name(name) = actual
            && let memory @ Symbol::Memory(_) = self.symbol(name)?
        {
            return Ok(memory);
        }
        let Some(ty) = formal.ty.filter(|_| formal.vector == 1 && formal.dimensions.is_empty()) else {
            return Err(self.error(format!("this way of passing `{}` is not supported", formal.name)));
        };
        let register = self.temporary(ty.width());
        if is_input {
            let value = self.source(actual, ty)?;
            self.emit(Operation::Move(ty), vec![value], vec![register]);
        }
        Ok(Symbol::Register(register))
    }

    fn inline(&mut self, name: &'m str, parameters: Scope) -> Result<(), Error> {
        let end = self.new_label();
        let origin = self.origin.clone();
        let callee = Frame { name, scopes: vec![parameters], end: Some(end) };
        self.callers.push(std::mem::replace(&mut self.frame, callee));
        self.mark_call();
        self.body()?;
        if let Some(caller) = self.callers.pop() {
            self.frame = caller;
        }
        self.origin = origin;
        self.place_label(end);
        self.mark_call();
        Ok(())
    }

    /// The assembler keeps calls as calls, so a jump that goes nowhere marks where its blocks end.
    fn mark_call(&mut self) {
        let next = self.new_label();
        self.branch(next);
        self.place_label(next);
    }

    fn call_external(&mut self, name: &str) -> Result<(), Error> {
        match name {
            "__assertfail" => self.emit(Operation::Trap("an assertion failed"), vec![], vec![]),
            // What a kernel prints is not among its results.
            "vprintf" => {}
            _ => return Err(self.error(format!("`{name:.80}` is not a function with a body in this file"))),
        }
        Ok(())
    }

    pub fn ret(&mut self) {
        match self.frame.end {
            Some(end) => self.branch(end),
            None => self.emit(Operation::Exit, vec![], vec![]),
        }
    }
}
