//! A contract's terms as a manifest writes them.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;

use super::scope::ARGUMENT_NAMES;
use super::{Bounds, Caps, Known, Limit, Region, RelativelyEqual, Scope};
use crate::format::{Format, parse_case};
use crate::judge::Kind;
use crate::oracle::Reference;

/// Names the manifest key that an error is about, so that the manifest's reader can give its line.
#[derive(Debug)]
pub struct Key {
    pub name: &'static str,
    /// Which table, for a key that holds several.
    pub index: Option<usize>,
}

impl Key {
    pub fn named(name: &'static str) -> Self {
        Key { name, index: None }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// One value, or a list of them.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
pub enum Texts {
    One(String),
    Many(Vec<String>),
}

impl Texts {
    pub fn as_slice(&self) -> &[String] {
        match self {
            Texts::One(text) => std::slice::from_ref(text),
            Texts::Many(texts) => texts,
        }
    }
}

impl Default for Texts {
    fn default() -> Self {
        Texts::Many(Vec::new())
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "expected a number, or an expression in quotes")]
pub enum LimitTerm {
    Number(f64),
    Expression(String),
}

impl LimitTerm {
    fn build(&self, arity: usize) -> Result<Limit> {
        match self {
            LimitTerm::Number(limit) => {
                ensure!(*limit >= 0.0, "a bound must be zero or more, not {limit}");
                Ok(Limit::Constant(*limit))
            }
            LimitTerm::Expression(text) => {
                let expression = Reference::parse(text)?;
                ensure!(expression.arity() <= arity, "`{text}` uses an argument that the function lacks");
                Ok(Limit::Expression(expression))
            }
        }
    }
}

/// The bounds of a kernel or of a region.
pub struct BoundTerms<'a> {
    /// `max_ulp`, `max_steps`, `max_abs`, `max_rel`, `or_abs` and `or_rel`.
    pub limits: [&'a Option<LimitTerm>; 6],
    pub relatively_equal: Option<RelativelyEqual>,
}

impl BoundTerms<'_> {
    /// Where nothing but `or_abs` or `or_rel` is given, the other bounds are those of `outer`.
    pub fn build(&self, arity: usize, outer: &Bounds) -> Result<Bounds> {
        let limit = |index: usize, name| {
            self.limits[index].as_ref().map(|term| term.build(arity)).transpose().context(Key::named(name))
        };
        let (or_abs, or_rel) = (limit(4, "or_abs")?, limit(5, "or_rel")?);
        if self.limits[..4].iter().all(|term| term.is_none()) && self.relatively_equal.is_none() {
            let (or_abs, or_rel) = (or_abs.or(outer.or_abs.clone()), or_rel.or(outer.or_rel.clone()));
            return Ok(Bounds { or_abs, or_rel, ..outer.clone() });
        }
        Ok(Bounds {
            max_ulp: limit(0, "max_ulp")?,
            max_steps: limit(1, "max_steps")?,
            max_abs: limit(2, "max_abs")?,
            max_rel: limit(3, "max_rel")?,
            relatively_equal: self.relatively_equal,
            or_abs,
            or_rel,
        })
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "expected a range in quotes, a list of them, or a table of them by argument")]
pub enum DomainTerm {
    /// Each range may start with an argument's name and `=`, as a flag's does.
    Listed(Texts),
    ByArgument(BTreeMap<String, Texts>),
}

impl DomainTerm {
    /// The ranges of each argument that is named, which must be among `names`. Those that name none are under "".
    pub fn ranges(&self, names: &[&str]) -> Result<BTreeMap<&str, Vec<String>>> {
        let is_name = |name: &str| name.chars().all(|c| c.is_alphanumeric() || c == '_');
        let pairs: Vec<(&str, &str)> = match self {
            DomainTerm::Listed(texts) => {
                let named = texts.as_slice().iter().map(|text| (text.trim().split_once('='), text.as_str()));
                named
                    .map(|(parts, text)| parts.filter(|(name, _)| is_name(name)).unwrap_or(("", text)))
                    .collect()
            }
            DomainTerm::ByArgument(named) => named
                .iter()
                .flat_map(|(name, own)| own.as_slice().iter().map(move |range| (&**name, &**range)))
                .collect(),
        };
        let mut ranges = BTreeMap::<_, Vec<_>>::new();
        for (name, range) in pairs {
            ensure!(name.is_empty() || names.contains(&name), "`{name}` is none of {}", names.join(", "));
            ranges.entry(name).or_default().push(range.to_owned());
        }
        Ok(ranges)
    }

    pub fn build(&self, formats: &[Format]) -> Result<Scope> {
        let mut ranges = self.ranges(&ARGUMENT_NAMES)?;
        let [mut x, y, z] = ARGUMENT_NAMES.map(|name| ranges.remove(name).unwrap_or_default());
        x.extend(ranges.into_values().flatten());
        Scope::parse(formats, [&x, &y, &z])
    }
}

/// Where a region or a known deviation lies.
pub struct WhereTerms<'a> {
    arguments: [&'a Texts; 3],
    dim: &'a Texts,
    values: &'a Texts,
}

impl WhereTerms<'_> {
    fn scope(&self, formats: &[Format]) -> Result<Scope> {
        let is_elementwise = self.dim.as_slice().is_empty() && self.values.as_slice().is_empty();
        ensure!(is_elementwise, "`dim` and `values` are for operators over tensors");
        Scope::parse(formats, self.arguments.map(Texts::as_slice))
    }

    /// For an operator over tensors: the limits on its sizes, and the kinds of its values.
    pub fn dim_and_values(&self) -> Result<(&[String], &[String])> {
        let names_none = self.arguments.iter().all(|ranges| ranges.as_slice().is_empty());
        ensure!(names_none, "for an operator over tensors, say where with `dim` and `values`");
        Ok((self.dim.as_slice(), self.values.as_slice()))
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RegionTerms {
    pub dtype: Texts,
    x: Texts,
    y: Texts,
    z: Texts,
    dim: Texts,
    values: Texts,
    max_ulp: Option<LimitTerm>,
    max_steps: Option<LimitTerm>,
    max_abs: Option<LimitTerm>,
    max_rel: Option<LimitTerm>,
    relatively_equal: Option<RelativelyEqual>,
    or_abs: Option<LimitTerm>,
    or_rel: Option<LimitTerm>,
    /// For the manifest's readers.
    pub reason: Option<String>,
}

impl RegionTerms {
    pub fn place(&self) -> WhereTerms<'_> {
        WhereTerms { arguments: [&self.x, &self.y, &self.z], dim: &self.dim, values: &self.values }
    }

    pub fn build(&self, formats: &[Format], outer: &Bounds) -> Result<Region> {
        Ok(Region { bounds: self.bounds(formats.len(), outer)?, scope: self.place().scope(formats)? })
    }

    pub fn bounds(&self, arity: usize, outer: &Bounds) -> Result<Bounds> {
        let limits =
            [&self.max_ulp, &self.max_steps, &self.max_abs, &self.max_rel, &self.or_abs, &self.or_rel];
        let has_bound = limits.iter().any(|limit| limit.is_some()) || self.relatively_equal.is_some();
        ensure!(has_bound, "a region needs a bound");
        BoundTerms { limits, relatively_equal: self.relatively_equal }.build(arity, outer)
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownTerms {
    #[serde(default)]
    pub dtype: Texts,
    pub kind: Kind,
    #[serde(default)]
    x: Texts,
    #[serde(default)]
    y: Texts,
    #[serde(default)]
    z: Texts,
    #[serde(default)]
    dim: Texts,
    #[serde(default)]
    values: Texts,
    pub max_ulp: Option<f64>,
    pub example: Option<String>,
    #[serde(default)]
    pub limits: bool,
    pub reason: String,
}

impl KnownTerms {
    pub fn place(&self) -> WhereTerms<'_> {
        WhereTerms { arguments: [&self.x, &self.y, &self.z], dim: &self.dim, values: &self.values }
    }

    /// Refuses what can be no known deviation of any kernel.
    pub fn check(&self) -> Result<()> {
        ensure!(!self.reason.trim().is_empty(), "a known deviation needs a reason");
        ensure!(
            !self.kind.is_of_the_contract(),
            "`{}` cannot be a known deviation: change the contract",
            self.kind
        );
        Ok(())
    }

    pub fn build(&self, formats: &[Format]) -> Result<Known> {
        self.check()?;
        let example = self
            .example
            .as_ref()
            .map(|text| parse_case(formats, &text.split_whitespace().collect::<Vec<_>>()));
        Ok(Known {
            kind: self.kind,
            scope: self.place().scope(formats)?,
            max_ulp: self.max_ulp,
            caps: Caps::default(),
            launches: None,
            expects_limits: self.limits,
            example: example.transpose()?,
            reason: self.reason.clone(),
        })
    }
}

/// Whether a table whose `dtype` key is `only` applies to a kernel of `dtype`.
pub fn applies(only: &Texts, dtype: Format) -> Result<bool> {
    let formats = only.as_slice().iter().map(|name| name.parse()).collect::<Result<Vec<Format>>>()?;
    Ok(formats.is_empty() || formats.contains(&dtype))
}

/// The value of the key `name`, which must be from 1 to `most`.
pub fn within(name: &'static str, value: usize, most: usize) -> Result<usize> {
    match (1..=most).contains(&value) {
        true => Ok(value),
        false => Err(anyhow!("must be from 1 to {most}, not {value}").context(Key::named(name))),
    }
}
