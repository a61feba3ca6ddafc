//! The PTX parser. A file is first only indexed; a body or an initializer is read when an entry needs it.

mod body;
mod lexer;
mod literal;
mod variable;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

pub(super) use body::{Argument, Statement, Written};
use lexer::{Lexer, Position, Token};
pub(super) use variable::{Initial, Variable};

use super::Error;

/// The largest PTX file that is read.
pub const MAX_FILE_BYTES: usize = 64 << 20;

/// A parsed PTX file.
#[derive(Clone, Debug, Default)]
pub struct Module {
    pub(super) text: String,
    entries: Vec<Entry>,
    pub(super) functions: HashMap<String, Function>,
    pub(super) variables: HashMap<String, Variable>,
    /// The names of source files, by their number in `.file`.
    pub(super) files: HashMap<u32, Arc<str>>,
    /// Whether `.target` says `debug`, which turns the assembler's optimizations off.
    pub(super) is_debug: bool,
}

/// A kernel that can be launched.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub name: String,
    pub line: u32,
    pub params: Vec<Param>,
    /// The only shape that a block may have, from `.reqntid`.
    pub required_block: Option<[u32; 3]>,
    /// From `.maxntid`. Only the product of the three limits a launch.
    pub max_block: Option<[u32; 3]>,
}

impl Entry {
    /// How many threads `required_block` holds.
    pub fn required_threads(&self) -> Option<u32> {
        self.required_block.map(threads)
    }

    /// How many threads `max_block` holds.
    pub fn max_threads(&self) -> Option<u32> {
        self.max_block.map(threads)
    }
}

fn threads(block: [u32; 3]) -> u32 {
    block.into_iter().fold(1, u32::saturating_mul)
}

#[derive(Clone, Debug, PartialEq)]
pub struct Param {
    pub name: String,
    /// Without its dot: `u64`, `f32`, or `b8` for a struct.
    pub type_name: String,
    pub size: usize,
    pub align: usize,
}

/// An entry or device function that has a body.
#[derive(Clone, Debug)]
pub(super) struct Function {
    pub returns: Vec<Variable>,
    pub params: Vec<Variable>,
    body: Position,
    /// Whether its blocks come in clusters of more than one.
    is_clustered: bool,
}

impl Module {
    pub fn parse(text: &str) -> Result<Module, Error> {
        if text.len() > MAX_FILE_BYTES {
            return Err(Error::new(1, format!("the PTX is larger than {} MiB", MAX_FILE_BYTES >> 20)));
        }
        let mut module = Module { text: text.to_owned(), ..Module::default() };
        let mut lexer = Lexer::new(text, Position::START);
        if lexer.token != Token::Dotted("version") {
            return Err(lexer.unexpected("`.version`, with which PTX starts"));
        }
        while lexer.token != Token::End {
            module.directive(&mut lexer)?;
        }
        Ok(module)
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The text of each instruction in `entry` and in the functions that it calls.
    pub fn instructions(&self, entry: &str) -> Vec<String> {
        let mut texts = Vec::new();
        let mut seen = HashSet::from([entry]);
        let mut pending = vec![Argument::Name(entry)];
        while let Some(Argument::Name(name)) = pending.pop() {
            let body = self.functions.get(name).and_then(|function| self.body(function).ok());
            let mut statements = body.unwrap_or_default();
            statements.reverse();
            while let Some(statement) = statements.pop() {
                match statement {
                    Statement::Scope(inner) => statements.extend(inner.into_iter().rev()),
                    Statement::Instruction(written) => {
                        texts.push(written.text.to_string());
                        pending.extend(written.arguments.into_iter().flatten().filter(|argument| {
                            matches!(argument, Argument::Name(name)
                                if self.functions.contains_key(*name) && seen.insert(name))
                        }));
                    }
                    _ => {}
                }
            }
        }
        texts
    }

    pub(super) fn body(&self, function: &Function) -> Result<Vec<Statement<'_>>, Error> {
        if function.is_clustered && ["%cluster", "%ncluster"].iter().any(|name| self.text.contains(name)) {
            let message = "unsupported directive `.reqnctapercluster`: clusters cannot run on the CPU";
            return Err(Error::new(function.body.line, message));
        }
        Lexer::new(&self.text, function.body).scope(0)
    }

    fn directive(&mut self, lexer: &mut Lexer) -> Result<(), Error> {
        let Token::Dotted(directive) = lexer.token else { return Err(lexer.unexpected("a directive")) };
        if variable::starts_declaration(directive) {
            self.variables.extend(lexer.declaration()?.into_iter().map(|found| (found.name.clone(), found)));
            return Ok(());
        }
        let line = lexer.position.line;
        lexer.advance();
        match directive {
            "visible" | "extern" | "weak" | "common" => {}
            "version" => _ = lexer.constant()?,
            "address_size" if lexer.count()? == 64 => {}
            "address_size" => return Err(Error::new(line, "only 64-bit addresses are supported")),
            "target" => loop {
                self.is_debug |= lexer.word()? == "debug";
                if !lexer.eat(',') {
                    break;
                }
            },
            "file" => {
                let number = lexer.count()?;
                while let Token::Text(name) = lexer.token {
                    self.files.insert(number, name.into());
                    lexer.advance();
                }
                while lexer.eat(',') {
                    lexer.integer()?;
                }
            }
            "section" => {
                lexer.skip_to('{')?;
                skip_braces(lexer)?;
            }
            "pragma" | "alias" => lexer.skip_statement()?,
            "entry" | "func" => self.function(lexer, directive == "entry")?,
            _ => return Err(Error::new(line, format!("unknown directive `.{directive:.60}`"))),
        }
        Ok(())
    }

    fn function(&mut self, lexer: &mut Lexer, is_entry: bool) -> Result<(), Error> {
        let parameters = |lexer: &mut Lexer| {
            if lexer.eat('(') { lexer.list(')', Lexer::parameter) } else { Ok(Vec::new()) }
        };
        let returns = parameters(lexer)?;
        let line = lexer.position.line;
        let name = lexer.word()?.to_owned();
        let params = parameters(lexer)?;
        let (mut required_block, mut max_block, mut is_clustered) = (None, None, false);
        while let Some(directive) = lexer.dotted() {
            let mut extents = [1; 3];
            for extent in &mut extents {
                if matches!(lexer.token, Token::Number(_)) || (directive != "pragma" && lexer.eat(',')) {
                    *extent = lexer.count()?;
                }
            }
            match directive {
                "reqntid" => required_block = Some(extents),
                "maxntid" => max_block = Some(extents),
                "reqnctapercluster" => is_clustered = threads(extents) > 1,
                "pragma" => lexer.skip_statement()?,
                _ => {}
            }
        }
        if lexer.token != Token::Symbol('{') {
            // Only a prototype.
            lexer.eat(';');
            return Ok(());
        }
        let body = skip_braces(lexer)?;
        if is_entry {
            let params = params.iter().map(Param::from).collect();
            self.entries.push(Entry { name: name.clone(), line, params, required_block, max_block });
        }
        match self.functions.insert(name.clone(), Function { returns, params, body, is_clustered }) {
            Some(_) => Err(Error::new(line, format!("`{name}` is defined twice"))),
            None => Ok(()),
        }
    }
}

impl From<&Variable> for Param {
    fn from(variable: &Variable) -> Param {
        Param {
            name: variable.name.clone(),
            type_name: variable.type_name.clone(),
            size: variable.size() as usize,
            align: variable.align() as usize,
        }
    }
}

/// Moves past a pair of braces, and returns where their contents start.
fn skip_braces(lexer: &mut Lexer) -> Result<Position, Error> {
    lexer.expect('{')?;
    let inside = lexer.position;
    lexer.skip_to('}')?;
    lexer.advance();
    Ok(inside)
}
