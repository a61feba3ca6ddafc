//! The statements of a function's body. Opcodes are only split here; `decode` gives them meaning.

use std::sync::Arc;

use super::lexer::{Lexer, MAX_NESTING, Token};
use super::literal::Literal;
use super::variable::{Variable, starts_declaration};
use crate::ptx::Error;

pub enum Statement<'a> {
    Label(&'a str),
    /// A table of labels for `brx.idx`.
    Targets(&'a str, Vec<&'a str>),
    Declaration(Vec<Variable>),
    /// A `.loc`: where the instructions that follow came from.
    Location {
        file: u32,
        line: u32,
    },
    Scope(Vec<Statement<'a>>),
    Instruction(Written<'a>),
}

/// An instruction as it was written.
pub struct Written<'a> {
    pub line: u32,
    pub text: Arc<str>,
    pub guard: Option<Argument<'a>>,
    pub opcode: &'a str,
    pub modifiers: Vec<&'a str>,
    /// An error here is reported only if the instruction is compiled.
    pub arguments: Result<Vec<Argument<'a>>, Error>,
}

#[derive(Clone, Debug)]
pub enum Argument<'a> {
    /// A register, variable, label or function.
    Name(&'a str),
    /// `%tid.x`
    Component(&'a str, &'a str),
    /// `!%p`
    Not(&'a str),
    /// `table+8`
    Offset(&'a str, i64),
    /// `table[2]`
    Element(&'a str, i64),
    Literal(Literal),
    /// `[%rd1+4]`
    Address(Option<&'a str>, i64),
    /// `[%rd1, {%r1, %r2}]`: a tensor map, and the coordinates of a tile.
    Tile(&'a str, Vec<Argument<'a>>),
    /// `{%r1, %r2}`, `%p|%q`, or a call's `(a, b)`
    List(Vec<Argument<'a>>),
}

impl<'a> Lexer<'a> {
    /// Reads statements up to and including the `}` that closes the scope.
    pub fn scope(&mut self, depth: usize) -> Result<Vec<Statement<'a>>, Error> {
        if depth > MAX_NESTING {
            return Err(self.error("scopes are nested too deeply"));
        }
        let mut statements = Vec::new();
        while !self.eat('}') {
            self.count_item()?;
            statements.extend(self.statement(depth)?);
        }
        Ok(statements)
    }

    fn statement(&mut self, depth: usize) -> Result<Option<Statement<'a>>, Error> {
        let mut ahead = self.clone();
        ahead.advance();
        match self.token {
            Token::Symbol(';') => *self = ahead,
            Token::Symbol('{') => {
                *self = ahead;
                return Ok(Some(Statement::Scope(self.scope(depth + 1)?)));
            }
            Token::Dotted("loc") => {
                *self = ahead;
                return self.location().map(Some);
            }
            Token::Dotted("pragma" | "callprototype" | "calltargets") => self.skip_statement()?,
            Token::Dotted(directive) if starts_declaration(directive) => {
                return Ok(Some(Statement::Declaration(self.declaration()?)));
            }
            Token::Word(name) if ahead.eat(':') => {
                *self = ahead;
                return Ok(Some(match self.accept(Token::Dotted("branchtargets")) {
                    true => Statement::Targets(name, self.list(';', Lexer::word)?),
                    false => Statement::Label(name),
                }));
            }
            _ => return Ok(Some(Statement::Instruction(self.instruction()?))),
        }
        Ok(None)
    }

    fn location(&mut self) -> Result<Statement<'a>, Error> {
        let (file, line, _column) = (self.count()?, self.count()?, self.count()?);
        while self.eat(',') {
            if self.word()? == "inlined_at" {
                let _file_line_column = (self.count()?, self.count()?, self.count()?);
            } else {
                self.advance();
                self.offset()?;
            }
        }
        Ok(Statement::Location { file, line })
    }

    fn instruction(&mut self) -> Result<Written<'a>, Error> {
        let start = self.position;
        let guard = if self.eat('@') { Some(self.simple_argument()?) } else { None };
        let Token::Word(opcode) = self.token else { return Err(self.unexpected("an instruction")) };
        self.advance();
        let modifiers = std::iter::from_fn(|| self.dotted()).collect();
        let arguments = self.clone().list(';', |lexer| lexer.argument(opcode == "call"));
        self.skip_to(';')?;
        let text = self.text_since(start).into();
        self.advance();
        Ok(Written { line: start.line, text, guard, opcode, modifiers, arguments })
    }

    fn argument(&mut self, in_call: bool) -> Result<Argument<'a>, Error> {
        if self.eat('{') {
            return Ok(Argument::List(self.list('}', Lexer::simple_argument)?));
        }
        if in_call && self.eat('(') {
            return Ok(Argument::List(self.list(')', Lexer::simple_argument)?));
        }
        if self.eat('[') {
            let mut address = match self.token {
                Token::Word(_) => Argument::Address(Some(self.word()?), self.offset()?),
                _ => Argument::Address(None, self.integer()?),
            };
            if let Argument::Address(Some(name), 0) = address
                && self.eat(',')
            {
                self.expect('{')?;
                address = Argument::Tile(name, self.list('}', Lexer::simple_argument)?);
            }
            self.expect(']')?;
            return Ok(address);
        }
        let first = self.simple_argument()?;
        Ok(if self.eat('|') { Argument::List(vec![first, self.simple_argument()?]) } else { first })
    }

    fn simple_argument(&mut self) -> Result<Argument<'a>, Error> {
        if self.eat('!') {
            return Ok(Argument::Not(self.word()?));
        }
        let Token::Word(name) = self.token else { return Ok(Argument::Literal(self.constant()?)) };
        self.advance();
        if let Some(component) = self.dotted() {
            return Ok(Argument::Component(name, component));
        }
        if self.eat('[') {
            let index = self.integer()?;
            self.expect(']')?;
            return Ok(Argument::Element(name, index));
        }
        Ok(match self.offset()? {
            0 => Argument::Name(name),
            offset => Argument::Offset(name, offset),
        })
    }
}
