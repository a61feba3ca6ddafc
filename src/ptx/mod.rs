//! PTX on the CPU.

pub mod hardware;

// The executor's interface, until the executor replaces this file.
#[derive(Debug)]
pub struct Error {
    pub line: u32,
    pub message: String,
}
pub struct Module;
pub struct Param {
    pub name: String,
    pub type_name: String,
    pub size: u32,
    pub align: u32,
}
pub struct Entry {
    pub name: String,
    pub params: Vec<Param>,
    pub required_block: Option<u32>,
    pub max_block: Option<u32>,
}
impl Module {
    pub fn parse(_: &str) -> Result<Module, Error> {
        Err(Error { line: 1, message: "no PTX parser yet".into() })
    }
    pub fn entries(&self) -> &[Entry] {
        &[]
    }
    pub fn instructions(&self, _: &str) -> Vec<String> {
        Vec::new()
    }
}
pub enum Program {}
pub enum Fusing {
    Assembler,
    Never,
    Always,
}
pub trait Observer {}
pub struct Launch<'a> {
    pub grid: u32,
    pub block: u32,
    pub shared_bytes: u32,
    pub params: &'a [Vec<u8>],
    pub fuel: u64,
}
pub struct Buffer<'a> {
    pub address: u64,
    pub bytes: &'a mut [u8],
}
pub enum TrapKind {
    OutOfBounds,
    Fault,
    Timeout,
}
pub struct Trap {
    pub kind: TrapKind,
    pub line: u32,
    pub thread: u64,
    pub message: String,
}
impl Program {
    pub fn compile(_: &Module, _: &str, _: Fusing) -> Result<Program, Error> {
        Err(Error { line: 1, message: "no executor yet".into() })
    }
    pub fn launch(&self, _: &Launch, _: &mut [Buffer]) -> Result<(), Trap> {
        match *self {}
    }
    pub fn observe(&self, _: &Launch, _: &mut [Buffer], _: &mut dyn Observer) -> Result<(), Trap> {
        match *self {}
    }
}
