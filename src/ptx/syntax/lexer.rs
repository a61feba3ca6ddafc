//! Splits PTX text into tokens, one token ahead of the parser.

use crate::ptx::Error;

const MAX_ITEMS: usize = 1 << 22;
/// How deep scopes, expressions and initializers may go, so that the parser's own stack is safe.
pub const MAX_NESTING: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    /// A name or the first part of an opcode: `add`, `%r1`, `$L__BB0_2`.
    Word(&'a str),
    /// A directive or modifier, without its dot.
    Dotted(&'a str),
    Number(&'a str),
    /// A quoted string, without its quotes.
    Text(&'a str),
    Symbol(char),
    End,
}

/// A place in the text from which lexing can resume.
#[derive(Clone, Copy, Debug)]
pub struct Position {
    offset: usize,
    pub line: u32,
}

impl Position {
    pub const START: Position = Position { offset: 0, line: 1 };
}

#[derive(Clone)]
pub struct Lexer<'a> {
    text: &'a str,
    pub token: Token<'a>,
    /// Where `token` starts.
    pub position: Position,
    after: Position,
    /// How many statements and list elements have been read.
    items: usize,
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str, at: Position) -> Self {
        let mut lexer = Lexer { text, token: Token::End, position: at, after: at, items: 0 };
        lexer.advance();
        lexer
    }

    /// Returns the current token and moves past it.
    pub fn advance(&mut self) -> Token<'a> {
        self.skip_blanks();
        self.position = self.after;
        let (token, length) = scan(&self.text[self.after.offset..]);
        self.after.offset += length;
        std::mem::replace(&mut self.token, token)
    }

    fn skip_blanks(&mut self) {
        loop {
            let rest = &self.text[self.after.offset..];
            let length = match rest.as_bytes() {
                [b'/', b'/', ..] | [b'#', ..] => rest.find('\n').unwrap_or(rest.len()),
                [b'/', b'*', ..] => rest[2..].find("*/").map_or(rest.len(), |end| end + 4),
                // NVRTC ends its output with a NUL.
                [byte, ..] if byte.is_ascii_whitespace() || *byte == 0 => 1,
                _ => return,
            };
            self.after.line += rest.bytes().take(length).filter(|&byte| byte == b'\n').count() as u32;
            self.after.offset += length;
        }
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::new(self.position.line, message)
    }

    pub fn unexpected(&self, wanted: &str) -> Error {
        let found = &self.text[self.position.offset..self.after.offset];
        match self.token {
            Token::End => self.error(format!("expected {wanted}, but the file ends")),
            _ => self.error(format!("expected {wanted}, found `{:.60}`", found.escape_debug().to_string())),
        }
    }

    /// Moves past `token` if it is next.
    pub fn accept(&mut self, token: Token) -> bool {
        let found = self.token == token;
        if found {
            self.advance();
        }
        found
    }

    pub fn eat(&mut self, symbol: char) -> bool {
        self.accept(Token::Symbol(symbol))
    }

    pub fn expect(&mut self, symbol: char) -> Result<(), Error> {
        if self.eat(symbol) { Ok(()) } else { Err(self.unexpected(&format!("`{symbol}`"))) }
    }

    pub fn word(&mut self) -> Result<&'a str, Error> {
        let Token::Word(word) = self.token else { return Err(self.unexpected("a name")) };
        self.advance();
        Ok(word)
    }

    pub fn dotted(&mut self) -> Option<&'a str> {
        let Token::Dotted(word) = self.token else { return None };
        self.advance();
        Some(word)
    }

    /// Bounds the memory that a file of very short items takes.
    pub fn count_item(&mut self) -> Result<(), Error> {
        self.items += 1;
        if self.items > MAX_ITEMS {
            Err(self.error(format!("there are over {MAX_ITEMS} statements or values")))
        } else {
            Ok(())
        }
    }

    /// Reads items apart by commas, up to and including `close`.
    pub fn list<T>(
        &mut self,
        close: char,
        mut item: impl FnMut(&mut Self) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(',') {
                return Err(self.unexpected(&format!("`,` or `{close}`")));
            }
            self.count_item()?;
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Moves to the next token that is `symbol` and lies outside any braces opened on the way.
    pub fn skip_to(&mut self, symbol: char) -> Result<(), Error> {
        let mut depth = 0u32;
        while depth > 0 || self.token != Token::Symbol(symbol) {
            match self.token {
                Token::Symbol('{') => depth += 1,
                Token::Symbol('}') if depth > 0 => depth -= 1,
                Token::Symbol('}') | Token::End => return Err(self.unexpected(&format!("`{symbol}`"))),
                _ => {}
            }
            self.advance();
        }
        Ok(())
    }

    pub fn skip_statement(&mut self) -> Result<(), Error> {
        self.skip_to(';')?;
        self.expect(';')
    }

    /// The text from `start` up to the current token, without comments and with single blanks.
    pub fn text_since(&self, start: Position) -> String {
        let mut lexer = Lexer::new(self.text, start);
        let (mut text, mut end) = (String::new(), start.offset);
        while lexer.position.offset < self.position.offset {
            if lexer.position.offset > end {
                text.push(' ');
            }
            end = lexer.after.offset;
            text.push_str(&self.text[lexer.position.offset..end]);
            lexer.advance();
        }
        text
    }
}

/// The first token of `text`, and its length.
fn scan(text: &str) -> (Token<'_>, usize) {
    let bytes = text.as_bytes();
    let name_end = |from: usize| from + bytes[from..].iter().take_while(|&&byte| is_name_byte(byte)).count();
    match bytes {
        [] => (Token::End, 0),
        // The dimensions of a tensor or texture.
        [b'.', b'1'..=b'5', b'd', ..] => (Token::Dotted(&text[1..name_end(1)]), name_end(1)),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
            let mut end = name_end(0);
            if bytes.get(end) == Some(&b'.') {
                end = name_end(end + 1);
            }
            let is_decimal = bytes[..end - 1].iter().all(|byte| matches!(byte, b'0'..=b'9' | b'.'));
            if is_decimal && matches!(bytes[end - 1..], [b'e' | b'E', b'+' | b'-', ..]) {
                end = name_end(end + 1);
            }
            (Token::Number(&text[..end]), end)
        }
        [b'.', next, ..] if is_name_byte(*next) => {
            let mut end = name_end(1);
            while bytes[end..].starts_with(b"::") {
                end = name_end(end + 2);
            }
            (Token::Dotted(&text[1..end]), end)
        }
        [first, ..] if is_name_byte(*first) || *first == b'%' => {
            (Token::Word(&text[..name_end(1)]), name_end(1))
        }
        [b'"', ..] => match text[1..].find(['"', '\n']) {
            Some(length) if bytes[length + 1] == b'"' => (Token::Text(&text[1..=length]), length + 2),
            _ => (Token::Symbol('"'), 1),
        },
        _ => text.chars().next().map_or((Token::End, 0), |symbol| (Token::Symbol(symbol), symbol.len_utf8())),
    }
}
