//! The command line: it parses, calls the library and prints.

mod check;
mod compare;
mod completions;
mod doctor;
mod eval;
mod exit;
mod explain;
mod flags;
mod init;
mod list;
mod merge;
mod output;
mod reference;
mod report;
mod resume;
mod run;
mod sinks;
mod sweep;
mod tensor_file;
mod terms;
mod values;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use exit::Exit;

/// Tells how wrong a GPU math kernel is, where, why, and whether that changed.
#[derive(Parser)]
#[command(name = "ulpscope", version, after_help = EXIT_STATUSES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Also write the results as JSON to this new file
    #[arg(long, global = true, hide = true, value_name = "FILE")]
    results: Option<std::path::PathBuf>,
}

const EXIT_STATUSES: &str = "Exit status: 0 all is well; 1 a contract is broken or a result is worse than its \
    snapshot; 2 it could not run.";

#[derive(Subcommand)]
enum Command {
    /// List the functions and the bundled kernels
    List(list::List),
    /// Print the correctly rounded truth
    Ref(reference::Ref),
    /// Print a kernel's result, the truth and the error for given inputs
    Eval(eval::Eval),
    /// Search for faults, minimize them, and compare with the snapshot
    Check(check::Check),
    /// Measure several implementations of one function on the same inputs
    Compare(compare::Compare),
    /// Say which instructions lose the accuracy at given inputs
    Explain(explain::Explain),
    /// Write an HTML page with plots, from a fresh check or from saved results
    Report(report::Report),
    /// Write a manifest for a file, with guesses to review
    Init(init::Init),
    /// Print a script that completes commands and flags in a shell
    Completions(completions::Completions),
    /// Judge every input; where they are too many, search for the worst
    Sweep(sweep::Sweep),
    /// Join the results of a sweep's shards
    Merge(merge::Merge),
    /// Say what is installed, and check the hardware model against the GPU
    Doctor(doctor::Doctor),
    /// Run the launches that `ulpscope.emulate()` in Python asks for
    #[command(hide = true)]
    Emulate,
}

impl Command {
    fn run(self) -> Result<Exit> {
        match self {
            Command::List(command) => command.run(),
            Command::Ref(command) => command.run(),
            Command::Eval(command) => command.run(),
            Command::Check(command) => command.run(),
            Command::Compare(command) => command.run(),
            Command::Explain(command) => command.run(),
            Command::Report(command) => command.run(),
            Command::Init(command) => command.run(),
            Command::Completions(command) => command.run(Cli::command()),
            Command::Sweep(command) => command.run(),
            Command::Merge(command) => command.run(),
            Command::Doctor(command) => command.run(),
            Command::Emulate => crate::device::serve_launches().map(|()| Exit::Well),
        }
    }
}

pub fn main() -> ExitCode {
    let cli = Cli::parse_from(flags::flags_as_words(std::env::args_os()).into_iter().map(shield_negative));
    if let Some(path) = cli.results {
        output::RESULTS_FILE.get_or_init(|| path);
    }
    let exit = cli.command.run().unwrap_or_else(|error| {
        output::error(&error);
        Exit::CouldNotRun
    });
    if crate::device::gpu::is_lost() {
        resume::exit_at_once(exit as i32);
    }
    ExitCode::from(exit as u8)
}

/// Puts a blank before words such as `-inf`, `-1..1` and `-x`, which clap would take for flags.
/// Values, ranges and expressions all ignore blanks.
fn shield_negative(word: OsString) -> OsString {
    const SHORT_FLAGS: [&str; 3] = ["-h", "-V", "-o"];
    match word.to_str() {
        Some(text)
            if text.len() > 1
                && text.starts_with('-')
                && !text.starts_with("--")
                && !SHORT_FLAGS.contains(&text) =>
        {
            format!(" {text}").into()
        }
        _ => word,
    }
}
