//! Declarations of registers, parameters and memory, and their initializers.

use super::lexer::{Lexer, MAX_NESTING, Position, Token};
use super::literal::Literal;
use crate::ptx::{Error, Space, Type};

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub line: u32,
    /// `None` for a register.
    pub space: Option<Space>,
    pub type_name: String,
    /// `None` for a type that the executor does not know, such as a texture.
    pub ty: Option<Type>,
    /// How many elements a `.v2` or `.v4` has; else 1.
    pub vector: u32,
    /// An array's extents. One that is left open is 0.
    pub dimensions: Vec<u32>,
    /// The `N` of `%r<N>`.
    pub numbered: Option<u32>,
    align: Option<u32>,
    pub initializer: Option<Position>,
}

/// One element of an initializer.
pub enum Initial<'a> {
    Literal(Literal),
    Address { name: &'a str, offset: i64, generic: bool },
}

impl Variable {
    pub fn element_size(&self) -> u64 {
        self.ty.map_or(8, |ty| ty.bytes() as u64)
    }

    pub fn size(&self) -> u64 {
        let element = self.element_size() * u64::from(self.vector);
        self.dimensions.iter().fold(element, |size, &extent| size.saturating_mul(extent.into()))
    }

    pub fn align(&self) -> u64 {
        self.align.map_or(self.element_size() * u64::from(self.vector), u64::from).max(1)
    }

    /// The initializer's elements. As for the assembler, inner braces mean nothing: short rows are not padded.
    pub fn initial_values<'a>(&self, text: &'a str) -> Result<Vec<Initial<'a>>, Error> {
        let mut values = Vec::new();
        if let Some(position) = self.initializer {
            Lexer::new(text, position).initializer(0, &mut values)?;
        }
        Ok(values)
    }
}

pub fn starts_declaration(directive: &str) -> bool {
    directive == "reg" || Space::parse(directive).is_some()
}

impl<'a> Lexer<'a> {
    /// A whole declaration, which may name several variables.
    pub fn declaration(&mut self) -> Result<Vec<Variable>, Error> {
        let shared = self.variable_kind()?;
        self.list(';', |lexer| lexer.declarator(shared.clone()))
    }

    pub fn parameter(&mut self) -> Result<Variable, Error> {
        let kind = self.variable_kind()?;
        self.declarator(kind)
    }

    fn variable_kind(&mut self) -> Result<Variable, Error> {
        let line = self.position.line;
        let space = match self.token {
            Token::Dotted(directive) if starts_declaration(directive) => Space::parse(directive),
            _ => return Err(self.unexpected("a declaration")),
        };
        self.advance();
        let (mut type_name, mut vector, mut align, mut is_pointer) = ("", 1, None, false);
        while let Some(word) = self.dotted() {
            match word {
                // After `.ptr`, the space and alignment are those of what is pointed at.
                "ptr" => is_pointer = true,
                "align" if is_pointer => _ = self.count()?,
                _ if is_pointer => {}
                "align" => align = Some(self.count()?),
                "v2" => vector = 2,
                "v4" => vector = 4,
                "attribute" => {
                    self.skip_to(')')?;
                    while self.eat(')') {}
                }
                _ => type_name = word,
            }
        }
        Ok(Variable {
            name: String::new(),
            line,
            space,
            type_name: format!("{type_name:.32}"),
            ty: Type::parse(type_name),
            vector,
            dimensions: Vec::new(),
            numbered: None,
            align,
            initializer: None,
        })
    }

    fn declarator(&mut self, mut variable: Variable) -> Result<Variable, Error> {
        variable.name = self.word()?.to_owned();
        if self.eat('<') {
            variable.numbered = Some(self.count()?);
            self.expect('>')?;
        }
        while variable.dimensions.len() < MAX_NESTING && self.eat('[') {
            let extent = if self.token == Token::Symbol(']') { 0 } else { self.integer()? };
            variable.dimensions.push(extent.try_into().map_err(|_| self.error("the array is too large"))?);
            self.expect(']')?;
        }
        if self.eat('=') {
            variable.initializer = Some(self.position);
            if self.eat('{') {
                self.skip_to('}')?;
            }
            while !matches!(self.token, Token::Symbol(',' | ';') | Token::End) {
                self.advance();
            }
        }
        Ok(variable)
    }

    fn initializer(&mut self, depth: usize, values: &mut Vec<Initial<'a>>) -> Result<(), Error> {
        if depth < MAX_NESTING && self.eat('{') {
            self.list('}', |lexer| lexer.initializer(depth + 1, values))?;
        } else if let Token::Word(_) = self.token {
            let generic = self.accept(Token::Word("generic")) && self.eat('(');
            let name = self.word()?;
            if generic {
                self.expect(')')?;
            }
            values.push(Initial::Address { name, offset: self.offset()?, generic });
        } else {
            values.push(Initial::Literal(self.constant()?));
            if self.token == Token::Symbol('(') {
                return Err(self.error("masked addresses in initializers are not supported"));
            }
        }
        Ok(())
    }

    /// The `+ 4` that may follow a name.
    pub fn offset(&mut self) -> Result<i64, Error> {
        if matches!(self.token, Token::Symbol('+' | '-')) { self.integer() } else { Ok(0) }
    }
}
