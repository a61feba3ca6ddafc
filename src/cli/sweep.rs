//! `ulpscope sweep`.

use std::sync::atomic::Ordering;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::exit::Exit;
use super::run::Run;
use crate::elementwise::sweep::{Options, Shard};
use crate::suite::job::{STOP, Strategy};

/// A sweep that ends sooner shows no progress bar.
const QUIET: Duration = Duration::from_millis(500);

/// The exit status of a shell's command that SIGINT ended.
const KILLED: i32 = 130;

#[derive(Args)]
pub struct Sweep {
    /// Do only part I of N, for `ulpscope merge` to join. Needs --json to be of use
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// How long to search each kernel whose inputs are too many to go through
    #[arg(long, value_name = "S", default_value = "10", value_parser = seconds)]
    seconds: Duration,
    #[command(flatten)]
    run: Run,
}

fn seconds(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.trim().parse()?)?)
}

impl Sweep {
    pub fn run(self) -> Result<Exit> {
        let options = Options {
            shard: self.shard.unwrap_or(Shard::WHOLE),
            is_mergeable: self.shard.is_some(),
            search_time: self.seconds,
            ..Options::default()
        };
        // The first Ctrl-C asks for what is known, and the second does not wait for it.
        let on_interrupt = || {
            if STOP.swap(true, Ordering::Relaxed) {
                std::process::exit(KILLED);
            }
        };
        ctrlc::set_handler(on_interrupt).context("cannot catch Ctrl-C")?;
        let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}%, {eta} left")?;
        let shown: Mutex<Option<ProgressBar>> = Mutex::new(None);
        let progress = |name: &str, done, total| {
            let mut shown = shown.lock().unwrap_or_else(PoisonError::into_inner);
            shown.take_if(|bar| done == total || bar.message() != name);
            if done < total {
                let new = || {
                    ProgressBar::no_length()
                        .with_style(style.clone())
                        .with_message(name.to_owned())
                        .with_finish(ProgressFinish::AndClear)
                };
                let bar = shown.get_or_insert_with(new);
                if bar.elapsed() > QUIET {
                    bar.set_length(total);
                    bar.set_position(done);
                }
            }
        };
        let exit = self.run.each(Strategy::Sweep { options, progress: &progress })?;
        Ok(if STOP.load(Ordering::Relaxed) { Exit::CouldNotRun } else { exit })
    }
}
