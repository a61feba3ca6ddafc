//! What an operator promises: bounds, a domain for each input, and known deviations.

use anyhow::{Context, Result};
use itertools::Itertools;
use serde::Deserialize;
use serde::de::value::{Error as ValueError, StrDeserializer};

use super::case::Case;
use super::domain::{Domain, is_open};
use super::extreme::Extreme;
use super::formula::{Formula, Role, Tensor};
use super::launching::SizeLimit;
use super::truth::Settings;
use crate::format::Format;
use crate::judge::Kind;
use crate::judge::contract::Bounds;
use crate::judge::contract::terms::{DomainTerm, Key, WhereTerms, applies};
use crate::kernel::Spec;

#[derive(Clone)]
pub struct Contract {
    pub bounds: Bounds,
    /// The first region that holds a case replaces `bounds`.
    pub regions: Vec<(Cases, Bounds)>,
    pub domains: Vec<Domain>,
    pub known: Vec<Known>,
}

/// The cases whose sizes keep every limit, and whose values are of one of these kinds, if any is named.
#[derive(Clone, Default)]
pub struct Cases {
    pub limits: Vec<SizeLimit>,
    pub values: Vec<Extreme>,
}

/// A fault that is admitted, and that fails the kernel once it stops occurring.
#[derive(Clone)]
pub struct Known {
    pub kind: Kind,
    pub cases: Cases,
    /// The deviation covers no error above this.
    pub max_ulp: Option<f64>,
    /// The words of a case that shows it.
    pub example: Option<String>,
    pub reason: String,
}

impl Contract {
    pub fn new(spec: &Spec, formula: &Formula, formats: &[Format], dtype: Format) -> Result<Self> {
        let bounds = spec.bounds(0, &Settings::of(dtype).bounds)?;
        let mut contract = Contract {
            domains: domains(spec.domain.as_ref(), formula, formats).context(Key::named("domain"))?,
            regions: Vec::new(),
            known: Vec::new(),
            bounds,
        };
        for (index, terms) in spec.region.iter().enumerate() {
            let region =
                || anyhow::Ok((Cases::parse(&terms.place(), formula)?, terms.bounds(0, &contract.bounds)?));
            let region = applies(&terms.dtype, dtype).and_then(|applies| applies.then(region).transpose());
            contract.regions.extend(region.context(Key { name: "region", index: Some(index) })?);
        }
        for (index, terms) in spec.known.iter().enumerate() {
            let known = || {
                terms.check()?;
                Ok(Known {
                    kind: terms.kind,
                    cases: Cases::parse(&terms.place(), formula)?,
                    max_ulp: terms.max_ulp,
                    example: terms.example.clone(),
                    reason: terms.reason.clone(),
                })
            };
            let known = applies(&terms.dtype, dtype).and_then(|applies| applies.then(known).transpose());
            contract.known.extend(known.context(Key { name: "known", index: Some(index) })?);
        }
        Ok(contract)
    }

    /// The first input that lies outside its domain, or that points outside its dimension.
    pub fn outsider(&self, formula: &Formula, case: &Case) -> Option<usize> {
        itertools::izip!(&formula.inputs, &self.domains, &case.inputs).position(|(tensor, domain, array)| {
            let points_outside =
                |dim: usize| (0..array.len()).any(|index| array.to_f64(index) >= case.sizes[dim] as f64);
            !domain.contains_all(array, &case.sizes)
                || matches!(tensor.role, Role::Index(dim) if points_outside(dim))
        })
    }

    /// The case with each scalar that follows from the sizes set so.
    pub fn tied(&self, mut case: Case) -> Case {
        for (domain, array) in self.domains.iter().zip(&mut case.inputs) {
            domain.tied(&case.sizes).into_iter().for_each(|bits| array.set(0, bits));
        }
        case
    }

    /// The deviation that covers a fault of `kind` and size `ulp` in such a case.
    pub fn covering(&self, kind: Kind, ulp: Option<f64>, sizes: &[usize], values: Extreme) -> Option<usize> {
        self.known.iter().position(|known| {
            let is_small_enough = known.max_ulp.zip(ulp).is_none_or(|(most, ulp)| ulp <= most);
            known.kind == kind && known.cases.hold(sizes, values) && is_small_enough
        })
    }
}

impl Cases {
    fn parse(terms: &WhereTerms, formula: &Formula) -> Result<Self> {
        let (dim, values) = terms.dim_and_values()?;
        let extreme = |name: &String| Extreme::deserialize(StrDeserializer::<ValueError>::new(name));
        Ok(Cases {
            limits: dim.iter().map(|text| SizeLimit::parse(text, formula)).try_collect()?,
            values: values.iter().map(extreme).try_collect().context("values")?,
        })
    }

    pub fn hold(&self, sizes: &[usize], values: Extreme) -> bool {
        (self.values.is_empty() || self.values.contains(&values))
            && self.limits.iter().all(|limit| limit.holds(sizes))
    }
}

/// A range that names no input is for each tensor whose values the formula leaves open.
fn domains(term: Option<&DomainTerm>, formula: &Formula, formats: &[Format]) -> Result<Vec<Domain>> {
    let names = formula.inputs.iter().map(|input| input.name.as_str()).collect_vec();
    let ranges = term.map(|term| term.ranges(&names)).transpose()?.unwrap_or_default();
    let domain = |(input, &format): (&Tensor, &Format)| {
        let own = ranges.get(input.name.as_str()).or(ranges.get("").filter(|_| is_open(input)));
        Domain::new(formula, input, format, own.map_or(&[], Vec::as_slice))
    };
    formula.inputs.iter().zip(formats).map(domain).collect()
}
