//! Which inputs have a gradient, and what stands in the way of the others.

use super::{forward::has_cotangent, no_gradient, terms::is_discrete};
use crate::{
    diagnostic::{Diagnostic, Result},
    infer::unknown_name,
    spec::{
        Callee, FunctionKind, NodeId, NodeKind, OpSpec,
        derivative::{self, Derivative},
    },
};
use itertools::Itertools;

/// The inputs that can reach an output as floats or complex numbers. Fails if there is none.
pub fn differentiable_inputs(spec: &OpSpec) -> Result<Vec<usize>> {
    let mut flows = vec![false; spec.body.len()];
    for assignment in &spec.assignments {
        flows[assignment.value] |=
            has_cotangent(spec, spec.accesses[assignment.access].operand - spec.inputs().len());
    }
    let (mut inputs, mut obstacle) = (Vec::new(), None);
    for (id, node) in spec.body.iter().enumerate().rev() {
        match (&node.kind, describe_obstacle(spec, id)) {
            _ if !flows[id] => {}
            (_, Some(why)) => obstacle = obstacle.or(Some((node.span, why))),
            (NodeKind::Read(access, _), _) => inputs.push(spec.accesses[*access].operand),
            (kind, _) => {
                let conditions = kind.callee().map_or(0, |callee| spec.function(callee).conditions());
                kind.arguments()[conditions..].iter().for_each(|&argument| flows[argument] = true);
            }
        }
    }
    let inputs = inputs.into_iter().filter(|&it| it < spec.inputs().len()).sorted().dedup().collect_vec();
    if !inputs.is_empty() {
        return Ok(inputs);
    }
    let first = &spec.assignments[0];
    let (span, why) =
        obstacle.unwrap_or_else(|| match (0..spec.outputs().len()).any(|it| has_cotangent(spec, it)) {
            true => (spec.span, "no input flows into an output, but as a subscript or a condition".into()),
            false => {
                let why = describe_obstacle(spec, first.value)
                    .map_or(String::new(), |why| format!(", since {why}"));
                (
                    first.span,
                    format!("its output '{}' holds integers or booleans{why}", spec.outputs()[0].name),
                )
            }
        });
    Err(no_gradient(spec, span, why).into())
}

/// Why no gradient passes through a node, unless it is a constant or passes one.
fn describe_obstacle(spec: &OpSpec, node: NodeId) -> Option<String> {
    let (kind, ty) = (&spec.body[node].kind, &spec.body[node].ty);
    if let Some(access) = kind.access() {
        let name = spec.accessed_name(access);
        return is_discrete(ty).then(|| format!("'{name}' is of type {ty}"));
    }
    let callee = kind.callee()?;
    let function = spec.function(callee);
    match (function.kind(), derivative::of(function)) {
        (FunctionKind::Search, _) => Some(format!("'{function}' gives a position")),
        (FunctionKind::Comparison, _) => Some("a comparison gives a boolean".into()),
        (FunctionKind::Type, _) if is_discrete(ty) => Some(format!("it casts to {ty}")),
        (_, Derivative::Discrete) if callee == Callee::Fixed(function) => {
            Some(format!("'{function}' takes only integers"))
        }
        _ => is_discrete(ty).then(|| format!("it computes in {ty}")),
    }
}

/// The positions of the inputs that a caller names. Fails unless each can have a gradient.
pub fn inputs_named(spec: &OpSpec, names: &[impl AsRef<str>]) -> Result<Vec<usize>> {
    let known = spec.inputs().iter().map(|input| &*input.name).collect_vec();
    let position = |name: &str| -> Result<usize> {
        let position = known.iter().position(|known| *known == name);
        let position = position.ok_or_else(|| unknown_name(&spec.name, "input", name, &known))?;
        let input = &spec.operands[position];
        if is_discrete(&input.element) {
            return Err(
                no_gradient(spec, input.span, format!("'{name}' is of type {}", input.element)).into()
            );
        }
        Ok(position)
    };
    let positions: Vec<_> = names.iter().map(|name| position(name.as_ref())).try_collect()?;
    let fault = match positions.iter().duplicates().next() {
        Some(&twice) => format!("the gradient of '{}' by '{}' is asked for twice", spec.name, known[twice]),
        None if positions.is_empty() => format!("the gradient of '{}' is asked for by no input", spec.name),
        None if !(0..spec.outputs().len()).any(|it| has_cotangent(spec, it)) => {
            return differentiable_inputs(spec);
        }
        None => return Ok(positions),
    };
    Err(Diagnostic::error(fault).into())
}
