//! The gradient of an op, which each call derives for its own types, shapes and attributes.

use super::{Derived, Op, Settings};
use crate::{
    affine::Poly,
    api::{ErrorKind, Result},
    array::{DType, Kind, Number},
    diagnostic::{self, Diagnostic},
    gradient::{self, Purpose, Role},
    infer::{ArgumentType, ArrayType, Inferred},
    spec::{Callee, Function},
    verify::Attributes,
};
use itertools::{Itertools, izip};
use std::sync::Arc;

#[derive(Debug)]
pub(super) struct Gradient {
    pub of: Op,
    wrt: Vec<usize>,
    roles: Vec<Role>,
}

impl Op {
    /// The inputs that can have a gradient: those that reach an output as floats or complex numbers. If there
    /// is none, the error says what stands in the way.
    pub fn differentiable_inputs(&self) -> Result<Vec<&str>> {
        let inputs =
            gradient::differentiable_inputs(&self.definition).map_err(|it| ErrorKind::Library.with(it))?;
        Ok(inputs.into_iter().map(|input| &*self.definition.operands[input].name).collect())
    }

    /// The op that gives the gradient by each input in `wrt`, with that input's type and shape.
    ///
    /// It takes this op's inputs, any of its outputs that it needs, and the gradient by each output that is no
    /// integer. [`Op::roles`] tells them apart. It starts with this op's attributes and options.
    ///
    /// ```
    /// use ndarray::{arr0, array};
    ///
    /// let gradient = rlinalg::Library::standard().op("dot")?.gradient(&["A"])?;
    /// let (a, b, seed) = (array![1.0, 2.0], array![3.0, 4.0], arr0(10.0));
    /// let results = gradient.call([a.view().into(), b.view().into(), seed.view().into()])?;
    /// assert_eq!(results[0].as_slice::<f64>()?, [30.0, 40.0]);
    /// # Ok::<(), rlinalg::Error>(())
    /// ```
    pub fn gradient(&self, wrt: &[impl AsRef<str>]) -> Result<Self> {
        let derive = || -> diagnostic::Result<_> {
            let wrt = gradient::inputs_named(&self.definition, wrt)?;
            let gradient::Gradient { definition, roles } =
                gradient::derive(&self.definition, &wrt, Purpose::Signature)?;
            self.check_starts(&roles)?;
            let (types, shapes, starts) = Default::default();
            let settings = Settings { types, shapes, starts, ..self.settings.clone() };
            Ok(Self {
                definition,
                derived: Some(Arc::new(Derived::Gradient(Gradient { of: self.clone(), wrt, roles }))),
                settings,
            })
        };
        derive().map_err(|error| ErrorKind::Library.with(error))
    }

    /// The gradient takes each output to start from its identity. Only for a sum is that all the same.
    fn check_starts(&self, roles: &[Role]) -> Result<(), Diagnostic> {
        let matters = |&(output, name): &(usize, &str)| {
            let is_sum = self.definition.reducer(output) == Some(Callee::Fixed(Function::Add));
            self.settings.starts.contains_key(name) && (!is_sum || roles.contains(&Role::Output(output)))
        };
        let Some((_, name)) = self.outputs().enumerate().find(matters) else { return Ok(()) };
        let error =
            Diagnostic::error(format!("'{}' has no gradient when '{name}' is given a start", self.name()));
        Err(error.hint("leave out init=, and combine the result with that value afterwards"))
    }

    /// For a [gradient](Op::gradient), what each of its inputs is to the op that it is the gradient of.
    pub fn roles(&self) -> Option<&[Role]> {
        if let Derived::Gradient(gradient) = self.derived.as_deref()? { Some(&gradient.roles) } else { None }
    }
}

impl Gradient {
    /// `op` is the gradient, with the settings of the call.
    pub fn inferred(&self, op: &Op, given: &[Option<ArgumentType>]) -> diagnostic::Result<Inferred> {
        let arguments = self.roles.iter().copied().zip(given.iter().flatten()).collect_vec();
        let forward = self.forward(op, &arguments)?;
        let ty = |&(role, argument): &(Role, &ArgumentType)| match (role, argument.array()) {
            (Role::Output(_) | Role::Cotangent(_), Some(array)) => array.clone(),
            _ => forward.operands[role.operand(&forward.definition)].clone(),
        };
        let results = self.wrt.iter().map(|&input| forward.operands[input].clone());
        let operands = arguments.iter().map(ty).chain(results).collect_vec();
        self.check_inputs(op, &forward, &operands)?;
        self.check_outputs(op, &operands, given)?;
        let mut parameters = (0..).map(|number| Some(Poly::param(number)));
        let sizes = |ty: &ArrayType| parameters.by_ref().take(ty.shape.len()).collect_vec();
        let mut formulas = operands[..self.roles.len()].iter().map(sizes).collect_vec();
        formulas.extend(self.wrt.iter().map(|&input| formulas[input].clone()).collect_vec());

        let spec = forward.spec_at_ranks();
        let attributes = op.given_attributes();
        let bound = Attributes::bind(&spec, op.name(), &attributes)?;
        let call = gradient::Call {
            inputs: &self
                .roles
                .iter()
                .zip(&operands)
                .map(|(&role, ty)| (role, ty.dtype.element))
                .collect_vec(),
            shapes: &forward.operands.iter().map(|ty| ty.shape.clone()).collect_vec(),
            symbols: &(0..spec.symbols.len()).map(|symbol| bound.symbol(&spec, symbol)).collect_vec(),
        };
        let definition = gradient::derive(&spec, &self.wrt, Purpose::Call(&call))?.definition;
        Ok(Inferred {
            definition,
            operands,
            formulas,
            starts: vec![Ok(Some(Number::Int(0))); self.wrt.len()],
        })
    }

    /// The call that this is the gradient of. Its outputs have the shapes of their cotangents, and their types
    /// too where those are wider than its own.
    fn forward(&self, op: &Op, arguments: &[(Role, &ArgumentType)]) -> diagnostic::Result<Inferred> {
        let (mut of, spec) = (self.of.clone(), &self.of.definition);
        of.settings.attributes = op.settings.attributes.clone();
        let mut given = vec![None; spec.operands.len()];
        for &(role, argument) in arguments {
            match role {
                Role::Input(input) => given[input] = Some(argument.clone()),
                _ => of = of.shape(&spec.operands[role.operand(spec)].name, argument.shape()),
            }
        }
        let natural = of.inferred(&given)?;
        let mut wider = of.clone();
        for &(role, argument) in arguments.iter().filter(|(role, _)| matches!(role, Role::Cotangent(_))) {
            let (operand, seed) = (role.operand(spec), argument.array().map(|array| array.dtype));
            let own = natural.operands[operand].dtype;
            if let Some(seed) =
                seed.filter(|&seed| seed.kind() == own.kind().max(Kind::Real) && own.promote(seed) != own)
            {
                wider = wider.dtype(&spec.operands[operand].name, own.promote(seed));
            }
        }
        Ok(if wider.settings.types == of.settings.types {
            natural
        } else {
            wider.inferred(&given).unwrap_or(natural)
        })
    }

    fn check_inputs(&self, op: &Op, forward: &Inferred, operands: &[ArrayType]) -> Result<(), Diagnostic> {
        let name = |position: usize| &op.definition.operands[position].name;
        let is_inexact = |dtype: DType| dtype.kind() >= Kind::Real;
        if let Some(&input) = self.wrt.iter().find(|&&input| !is_inexact(forward.operands[input].dtype)) {
            let (of, dtype) = (self.of.name(), forward.operands[input].dtype);
            let error =
                Diagnostic::error(format!("'{of}' has no gradient by '{}', which is {dtype}", name(input)));
            return Err(
                error.hint("only floats and complex numbers have one; convert it, or leave it out of wrt")
            );
        }
        for (position, (role, ArrayType { dtype, .. })) in self.roles.iter().zip(operands).enumerate() {
            let own = forward.operands[role.operand(&forward.definition)].dtype;
            if matches!(role, Role::Cotangent(_))
                && is_inexact(own)
                && (dtype.kind() > own.kind() || dtype.unsigned || dtype.kind() == Kind::Bool)
            {
                let message =
                    format!("operand '{}' of '{}' is {dtype}, but must be {own}", name(position), op.name());
                return Err(Diagnostic::error(message));
            }
        }
        Ok(())
    }

    /// Each has the type and the shape of its input, whatever the caller passes or sets.
    fn check_outputs(
        &self,
        op: &Op,
        operands: &[ArrayType],
        given: &[Option<ArgumentType>],
    ) -> Result<(), Diagnostic> {
        let Settings { types, shapes, .. } = &op.settings;
        if let Some(other) = types.keys().find(|&key| !op.outputs().contains(key.as_str())) {
            let message =
                format!("'{}' takes its types from its arguments, so '{other}' cannot be set", op.name());
            return Err(Diagnostic::error(message));
        }
        let count = self.roles.len();
        for (name, ArrayType { dtype, shape }, passed) in
            izip!(op.outputs(), &operands[count..], &given[count..])
        {
            let fits = passed.as_ref().is_none_or(|it| it.dtype() == *dtype && it.shape() == shape)
                && types.get(name).is_none_or(|set| set == dtype)
                && shapes.get(name).is_none_or(|set| set == shape);
            if !fits {
                let wanted = format!("{dtype} of shape {shape:?}, as its input is");
                return Err(Diagnostic::error(format!(
                    "output '{name}' of '{}' must be {wanted}",
                    op.name()
                )));
            }
        }
        Ok(())
    }
}
