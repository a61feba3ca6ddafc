//! What a child can ask for. Bytes that go with a request lie at the start of the file that `Share` gave.

use serde::Deserialize;

#[derive(Deserialize)]
#[serde(tag = "verb", rename_all = "snake_case")]
pub enum Ask {
    /// Gives the path of a file of at least this size.
    Share {
        bytes: usize,
    },
    /// Loads PTX or a fat binary, and gives the module's number.
    Module {
        bytes: usize,
    },
    /// The same, but gives an entry's number, its architecture and the size of each parameter.
    Entry {
        name: String,
        bytes: usize,
        #[serde(default)]
        assembler_flags: Vec<String>,
    },
    Launch(LaunchAsk),
    Allocate {
        bytes: usize,
    },
    Free {
        address: u64,
    },
    Read {
        address: u64,
        bytes: usize,
    },
    Write {
        address: u64,
        bytes: usize,
    },
    ReadSymbol(SymbolAsk),
    WriteSymbol(SymbolAsk),
    /// The value of a `cudaDeviceAttr`.
    Attribute {
        number: u32,
    },
    /// The bytes of device memory.
    Capacity,
    /// How many such blocks a multiprocessor runs at once.
    Occupancy {
        block: u64,
        shared_bytes: u64,
    },
    /// The launcher wants something that the stand-in does not have.
    Lacking {
        what: String,
    },
}

#[derive(Deserialize)]
pub struct LaunchAsk {
    pub entry: usize,
    pub grid: [u64; 3],
    pub block: [u64; 3],
    pub shared_bytes: u64,
    /// The most dynamic shared memory that the entry has been allowed.
    pub shared_limit: Option<u64>,
    /// The bytes of each, in hex.
    pub params: Vec<String>,
    /// The child's own memory that the kernel may reach, one piece after another in the shared file.
    /// Without it the kernel reaches what was allocated here.
    pub memory: Option<Vec<Piece>>,
}

#[derive(Deserialize)]
pub struct Piece {
    pub name: String,
    pub address: u64,
    pub bytes: usize,
}

#[derive(Deserialize)]
pub struct SymbolAsk {
    pub module: usize,
    pub name: String,
    pub bytes: usize,
    pub offset: usize,
}
