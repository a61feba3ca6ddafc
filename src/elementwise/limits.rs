//! How wrong a kernel may be inside its known deviations: the detail that its manifest leaves out.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::format::{Case, Format, Interval, MAX_ARITY, ldexp, parse_case};
use crate::judge::Kind;
use crate::judge::contract::{Cap, Caps, Known, LaunchLimit, Scope};
use crate::kernel::{Kernel, StoredPath, file_stem};
use crate::results::snapshot::{self, Observation, one_fact_a_line};

const VERSION: u32 = 1;

const PREAMBLE: &str = "# How wrong the kernel may be inside its known deviations. `ulpscope check --accept-known` writes this.\n";

#[derive(Clone, Default)]
pub struct Limits {
    /// The deviations that were measured. One that lies within none of them is not limited.
    pub measured: Vec<(Kind, Scope)>,
    pub launches: Vec<LaunchLimit>,
    pub boxes: Vec<Limited>,
}

/// A box of inputs in which one kind of fault is accepted.
#[derive(Clone, Debug)]
pub struct Limited {
    pub kind: Kind,
    /// The ranks of each argument.
    pub sides: Vec<Interval>,
    pub max_ulp: f64,
    pub max_abs: f64,
    /// The worst input that was seen, which the next measuring starts from.
    pub worst: Option<Case>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    version: u32,
    measured: Vec<Row<Vec<String>>>,
    launches: Vec<LaunchLimit>,
    boxes: Vec<Row<String>>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Row<Ranges> {
    kind: Kind,
    x: Option<Ranges>,
    y: Option<Ranges>,
    z: Option<Ranges>,
    max_ulp: Option<f64>,
    max_abs: Option<f64>,
    worst: Option<String>,
}

impl<Ranges> Row<Ranges> {
    fn new(kind: Kind, [x, y, z]: [Option<Ranges>; MAX_ARITY]) -> Self {
        Row { kind, x, y, z, max_ulp: None, max_abs: None, worst: None }
    }

    fn scope(&self, formats: &[Format], list: fn(&Ranges) -> &[String]) -> Result<Scope> {
        Scope::parse(formats, [&self.x, &self.y, &self.z].map(|ranges| ranges.as_ref().map_or(&[][..], list)))
    }
}

impl Limited {
    pub fn scope(&self) -> Scope {
        Scope { intervals: std::array::from_fn(|index| self.sides.get(index).copied().into_iter().collect()) }
    }

    /// One cap, or one for each sign of a NaN.
    fn caps(&self, formats: &[Format]) -> impl Iterator<Item = Cap> {
        let both_signs = |(&side, &format): (&Interval, &Format)| match Interval::numbers(format) {
            numbers if side.first > numbers.last && numbers.first > 0 => {
                vec![Interval { first: 0, last: numbers.first - 1 }, side]
            }
            _ => vec![side],
        };
        let boxes = self.sides.iter().zip(formats).map(both_signs).multi_cartesian_product();
        boxes.map(|sides| Cap {
            scope: Limited { sides, ..*self }.scope(),
            max_ulp: self.max_ulp,
            max_abs: self.max_abs,
        })
    }
}

impl Limits {
    /// Puts these limits on the kernel's known deviations, in place of any others.
    pub fn apply(&self, kernel: &mut Kernel) {
        for known in &mut kernel.contract.known {
            let of_launches =
                self.launches.iter().find(|limit| limit.kind == known.kind && is_of_launches(known));
            known.launches = of_launches.cloned();
            let is_measured =
                self.measured.iter().any(|(kind, scope)| *kind == known.kind && scope.includes(&known.scope));
            let boxes = self.boxes.iter().filter(|limited| is_measured && limited.kind == known.kind);
            known.caps = boxes.flat_map(|limited| limited.caps(&kernel.inputs)).collect_vec().into();
        }
    }

    pub fn load(kernel: &Kernel) -> Result<Option<Limits>> {
        let Some((folder, file)) = place(kernel) else { return Ok(None) };
        let Some(text) = folder.read(&file)? else { return Ok(None) };
        let path = folder.folder().join(file);
        Limits::parse(&text, &kernel.inputs)
            .map(Some)
            .with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn save(&self, kernel: &Kernel) -> Result<PathBuf> {
        let (folder, file) = place(kernel).context("only a manifest's kernels have limits")?;
        let measured = |(kind, scope): &(Kind, Scope)| {
            Row::new(
                *kind,
                scope.texts(&kernel.inputs).map(|texts| Some(texts).filter(|texts| !texts.is_empty())),
            )
        };
        let row = |limited: &Limited| Row {
            max_ulp: Some(limited.max_ulp).filter(|limit| limit.is_finite()),
            max_abs: Some(limited.max_abs).filter(|limit| limit.is_finite()),
            worst: limited.worst.map(|case| kernel.words_of(&case).join(" ")),
            ..Row::new(limited.kind, limited.scope().texts(&kernel.inputs).map(|mut texts| texts.pop()))
        };
        let document = Document {
            version: VERSION,
            measured: self.measured.iter().map(measured).collect(),
            launches: self.launches.clone(),
            boxes: self.boxes.iter().map(row).collect(),
        };
        folder.write(&file, &(PREAMBLE.to_owned() + &one_fact_a_line(&document)?))
    }

    fn parse(text: &str, formats: &[Format]) -> Result<Limits> {
        let table: toml::Table = text.parse()?;
        let version = table.get("version").and_then(toml::Value::as_integer);
        ensure!(version == Some(VERSION.into()), "this ulpscope reads limits of version {VERSION}");
        let document: Document = table.try_into()?;
        let limited = |row: &Row<String>| {
            let scope = row.scope(formats, std::slice::from_ref)?;
            let side = |(runs, &format): (&Vec<Interval>, &Format)| {
                runs.last().copied().unwrap_or(Interval::all(format))
            };
            let [max_ulp, max_abs] = [row.max_ulp, row.max_abs].map(|limit| limit.unwrap_or(f64::INFINITY));
            ensure!(max_ulp >= 0.0 && max_abs >= 0.0, "a limit must be zero or more");
            let worst =
                row.worst.as_ref().map(|text| parse_case(formats, &text.split_whitespace().collect_vec()));
            let sides = scope.intervals.iter().zip(formats).map(side).collect();
            Ok(Limited { kind: row.kind, sides, max_ulp, max_abs, worst: worst.transpose()? })
        };
        let measured = |row: &Row<Vec<String>>| anyhow::Ok((row.kind, row.scope(formats, Vec::as_slice)?));
        Ok(Limits {
            measured: document.measured.iter().map(measured).try_collect()?,
            boxes: document.boxes.iter().map(limited).try_collect()?,
            launches: document.launches,
        })
    }
}

/// Whether a deviation is about how the kernel is launched: it names no input.
pub fn is_of_launches(known: &Known) -> bool {
    known.kind.is_of_a_launch() && known.scope == Scope::default() && known.example.is_none()
}

/// Whether a deviation could have limits, and has none.
pub fn is_unlimited(known: &Known) -> bool {
    (known.kind.is_of_a_value() || is_of_launches(known)) && known.caps.is_empty() && known.launches.is_none()
}

fn place(kernel: &Kernel) -> Option<(&StoredPath, String)> {
    let folder = kernel.origin.snapshots.as_ref().filter(|_| kernel.origin.manifest.is_some())?;
    Some((folder, format!("{}.limits.toml", file_stem(&kernel.name))))
}

/// Limits the kernel's known deviations by what is stored beside its manifest.
pub fn apply_stored(kernel: &mut Kernel) -> Result<()> {
    let Some((folder, _)) = place(kernel).filter(|_| !kernel.contract.known.is_empty()) else {
        return Ok(());
    };
    if let Some(limits) = Limits::load(kernel)? {
        limits.apply(kernel);
    } else if let Ok(Some(accepted)) = snapshot::load(folder, &kernel.name) {
        let caps = from_snapshot(&accepted, kernel.inputs[0], kernel.output);
        let unbounded = kernel
            .contract
            .known
            .iter_mut()
            .filter(|known| known.kind == Kind::Ulp && known.max_ulp.is_none());
        unbounded.for_each(|known| known.caps = caps.clone());
    }
    Ok(())
}

/// The little that a snapshot alone can rule out. It has one sample for each wide region, and errors grow without
/// end beside a zero, so only a result of the wrong magnitude that is also far worse than that sample fails.
fn from_snapshot(accepted: &Observation, input: Format, output: Format) -> Caps {
    const FAR_WORSE: f64 = 64.0;
    /// More than a sine can be off by, whatever it returns beside its zeros.
    const LARGE: f64 = 4.0;
    let wrong_magnitude = ldexp(16.0, output.precision() as i32);
    let (mut caps, mut first) = (Vec::new(), 0);
    for (number, peak) in (1..).zip(&accepted.worst_by_region) {
        let [got, want] =
            [&peak.got, &peak.want].map(|text| output.parse(text).map(|bits| output.to_f64(bits)));
        let (Ok(region), Ok(got), Ok(want)) = (Interval::parse(input, &peak.x), got, want) else {
            return Caps::default();
        };
        let last =
            if number == accepted.worst_by_region.len() { input.mask() } else { region.last.max(first) };
        let scope = Scope { intervals: [vec![Interval { first, last }], Vec::new(), Vec::new()] };
        let max_ulp = if peak.ulp < wrong_magnitude {
            wrong_magnitude.max(FAR_WORSE * peak.ulp)
        } else {
            f64::INFINITY
        };
        caps.push(Cap { scope: scope.clone(), max_ulp, max_abs: f64::INFINITY });
        caps.push(Cap { scope, max_ulp: f64::INFINITY, max_abs: LARGE.max(FAR_WORSE * (got - want).abs()) });
        first = last;
    }
    caps.into()
}
