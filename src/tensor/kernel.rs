//! A kernel that claims to compute an operator, loaded and checked against its description.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::array::Array;
use super::case::{Case, View};
use super::contract::Contract;
use super::formula::{Formula, Op};
use super::given::Reader;
use super::launching::{Arguments, Geometry, Passing, SizeLimit};
use super::shapes::Shapes;
use super::truth::Settings;
use crate::format::Format;
use crate::judge::contract::Profile;
use crate::judge::contract::terms::Key;
use crate::kernel::{Code, Cuda, Declaration, External, Origin, Spec, check_params};

#[derive(Clone)]
pub struct Kernel {
    pub name: String,
    /// The format that `--dtype` names.
    pub dtype: Format,
    pub formula: Arc<Formula>,
    pub shapes: Shapes,
    /// Small sizes that it can be launched with.
    pub least_sizes: Vec<usize>,
    /// The ways in which its tensors are laid out. The first is the usual one.
    pub views: Vec<View>,
    pub contract: Contract,
    pub settings: Settings,
    pub require_ptx: Vec<String>,
    pub forbid_ptx: Vec<String>,
    /// Whether it gets the cases that its snapshot is made of.
    pub is_as_declared: bool,
    pub code: Code,
    pub origin: Origin,
}

/// Whether a declaration is of an operator over tensors, rather than of an elementwise kernel.
pub fn is_operator(declaration: &Declaration) -> bool {
    declaration.spec.backward || declaration.spec.function.as_deref().is_some_and(Formula::is_named_by)
}

impl Kernel {
    pub fn load(declaration: &Declaration) -> Result<Kernel> {
        let code = || match declaration.is_external()? {
            true => Ok(Code::External(Arc::new(External::load(&declaration.spec, &declaration.folder)?))),
            false => Ok(Code::Cuda(Arc::new(Cuda::load(declaration)?))),
        };
        Kernel::with_code(declaration, code).map_err(|error| declaration.locate(error))
    }

    /// A kernel whose device the caller brings.
    pub fn on_host(declaration: &Declaration) -> Result<Kernel> {
        Kernel::with_code(declaration, || Ok(Code::Host))
    }

    fn with_code(declaration: &Declaration, code: impl FnOnce() -> Result<Code>) -> Result<Kernel> {
        let spec = &declaration.spec;
        ensure!(!spec.backward || spec.python.is_some(), "`backward` is for a Python operator");
        ensure!(
            spec.per_block.is_none() && spec.multiple_of.is_none(),
            "for an operator, say `grid` and `dim` in place of `per_block` and `multiple_of`"
        );
        let read = if spec.backward { Formula::backward } else { Formula::parse };
        let formula = Arc::new(read(declaration.function()?).context(Key::named("function"))?);
        let (dtype, out_dtype) = declaration.formats()?;
        let code = code()?;
        let passing = if spec.source.is_some() { Passing::Pointers } else { Passing::Arrays };
        let formats = (dtype, spec.out_dtype.as_ref().map(|_| out_dtype));
        let arguments =
            Arguments::parse(spec.args.as_deref(), &formula, formats, passing).context(Key::named("args"))?;
        let limits = spec.dim.as_slice().iter().map(|text| SizeLimit::parse(text, &formula));
        let shapes = Shapes {
            limits: limits.try_collect().context(Key::named("dim"))?,
            geometry: code.cuda().map(|cuda| Geometry::parse(spec, &formula, &cuda.entry)).transpose()?,
            formula: formula.clone(),
            arguments,
            max_length: spec.max_length,
            fuel: spec.fuel,
            judging_cost: 1,
        };
        let contract = Contract::new(spec, &formula, &shapes.arguments.input_formats, dtype)?;
        let strided = shapes.arguments.strided_views(&formula);
        let usual =
            strided.iter().copied().filter(|&view| view == View::Padded && passing == Passing::Pointers);
        let kernel = Kernel {
            name: declaration.name(),
            least_sizes: shapes.smallest()?,
            views: usual
                .chain([View::Dense])
                .chain(strided.iter().copied())
                .chain([View::Offset])
                .unique()
                .collect(),
            settings: settings(spec, dtype, &contract)?,
            require_ptx: spec.require_ptx.clone(),
            forbid_ptx: spec.forbid_ptx.clone(),
            is_as_declared: !spec.has_other_cases,
            origin: declaration.origin.clone(),
            dtype,
            formula,
            shapes,
            contract,
            code,
        };
        kernel.check_description(passing).context(Key::named("args"))?;
        Ok(kernel)
    }

    pub fn arguments(&self) -> &Arguments {
        &self.shapes.arguments
    }

    pub fn reader(&self) -> Reader<'_> {
        Reader {
            formula: &self.formula,
            formats: &self.arguments().input_formats,
            fixed: self.shapes.fixed(),
            usual_view: self.views[0],
        }
    }

    /// A small case of plain values, which any kernel should take.
    pub fn harmless(&self) -> Case {
        let inputs =
            itertools::izip!(&self.formula.inputs, &self.contract.domains, &self.arguments().input_formats);
        let plain = inputs.map(|(tensor, domain, &format)| {
            let value = if format.is_float() { 1f64.clamp(domain.span.0, domain.span.1) } else { 0.0 };
            Array::from_fn(format, tensor.shape(&self.least_sizes), |_| value)
        });
        self.contract.tied(Case {
            sizes: self.least_sizes.clone(),
            inputs: plain.collect(),
            view: View::Dense,
        })
    }

    /// Whether the contract promises anything for a case.
    pub fn takes(&self, case: &Case) -> bool {
        self.shapes.check(&case.sizes).is_ok() && self.contract.outsider(&self.formula, case).is_none()
    }

    /// A description that withholds what the result depends on would blame the kernel for that.
    fn check_description(&self, passing: Passing) -> Result<()> {
        let formula = &*self.formula;
        if let Some(cuda) = self.code.cuda() {
            let params = self.arguments().example_params(formula);
            let types = || cuda.entry.params.iter().map(|param| &param.type_name).join(", ");
            check_params(&params, &cuda.entry.params).with_context(|| {
                format!("{}: {} takes ({})", cuda.declared_at(), cuda.entry.name, types())
            })?;
        }
        let roots = self.arguments().outputs().map(|output| formula.roots[output]).collect_vec();
        for (node, is_needed) in formula.graph.nodes.iter().zip(formula.graph.needed_by(&roots)) {
            if let (Op::Input(input), true) = (&node.op, is_needed)
                && let name = &formula.inputs[*input].name
                && !self.arguments().tells(name, formula)
                && !self.contract.domains[*input].is_one_value()
            {
                bail!("no item passes `{name}`: add one, or fix its value with --domain {name}=VALUE");
            }
        }
        if passing == Passing::Pointers { self.shapes.check_that_sizes_are_told() } else { Ok(()) }
    }
}

fn settings(spec: &Spec, dtype: Format, contract: &Contract) -> Result<Settings> {
    let (usual, is_for_networks) = (Settings::of(dtype), spec.profile == Some(Profile::Ml));
    let compute = spec.compute.as_ref().map_or(Ok(usual.compute), |name| name.parse());
    let operands = spec.operands.as_ref().map_or(Ok(usual.operands), |name| name.parse());
    Ok(Settings {
        compute: compute.context(Key::named("compute"))?,
        operands: operands.context(Key::named("operands"))?,
        bounds: contract.bounds.clone(),
        flush_inputs: spec.flush_inputs.unwrap_or(is_for_networks),
        flush_outputs: spec.flush_outputs.unwrap_or(is_for_networks),
        ..usual
    })
}
