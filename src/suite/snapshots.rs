//! Holds a result to its kernel's snapshot, or makes it the snapshot.

use std::env;

use anyhow::{Context, Result};

use super::job::{Job, Judged};
use crate::kernel::{Origin, StoredPath};
use crate::results::{Drift, snapshot};

/// Every CI service sets this variable.
pub fn is_ci() -> bool {
    env::var("CI").is_ok_and(|value| !["", "0", "false"].contains(&value.to_lowercase().as_str()))
}

pub fn consult(name: &str, origin: &Origin, job: &Job, judged: &mut Judged) -> Result<()> {
    let Judged { outcome, observation } = judged;
    if let Some(observation) = observation.as_ref().filter(|_| job.accepts_snapshot()) {
        let folder = origin
            .snapshots
            .as_ref()
            .context("only a manifest's kernels have snapshots; see `ulpscope init`")?;
        if !snapshot::load(folder, name).is_ok_and(|accepted| accepted.as_ref() == Some(observation)) {
            outcome
                .notes
                .push(format!("accepted {}", snapshot::accept(folder, name, observation)?.display()));
        }
        return Ok(());
    }
    let Some(folder) = &origin.snapshots else { return Ok(()) };
    let advice = if origin.manifest.is_some() { "; `check --accept` records this run" } else { "" };
    let accepted = snapshot::load(folder, name);
    // A run that has nothing to compare needs only that there is one.
    if observation.is_none() && !matches!(accepted, Ok(None)) {
        return Ok(());
    }
    match (accepted?, observation) {
        (Some(accepted), Some(observation)) => {
            let drift = snapshot::between(&accepted, observation);
            outcome.notes.extend(drift.changed.then(|| format!("differs from its snapshot{advice}")));
            outcome.snapshot = Some(drift);
        }
        (None, _) if !origin.needs_snapshot => {}
        (None, _) if origin.manifest.is_none() && matches!(folder, StoredPath::Disk(_)) => {
            let missing = "its snapshot is missing: `check --accept` or `pytest --ulpscope-update` writes it";
            outcome.snapshot = Some(Drift { changed: true, worse: vec![missing.into()], better: Vec::new() });
        }
        (None, _) if origin.manifest.is_some() && is_ci() && !job.accept_known => {
            let missing = "its snapshot is missing, which fails in CI: commit what `check --accept` writes, or say \
                           `snapshots = false` in the manifest";
            outcome.snapshot = Some(Drift { changed: true, worse: vec![missing.into()], better: Vec::new() });
        }
        (None, Some(_)) => outcome.notes.push(format!("has no snapshot{advice}")),
        (_, None) => {}
    }
    Ok(())
}
