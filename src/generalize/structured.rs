//! The structured ops that MLIR has parsed itself. They bring their maps and their bodies.

use super::{ReadOptions, conditions, named, operands};
use crate::{
    diagnostic::{Diagnostic, Error, Result, Span},
    mlir::{
        affine, attributes,
        builder::{self, Builder, Op},
        generic::{self, Loops},
        inspect, ir,
    },
    spec::{
        self, AttributeKind, Function, FunctionKind, OpSpec,
        meaning::{CAST_RULES, CastMethod},
    },
    verify::{Space, misspellings, op_error},
};
use melior::{
    Context,
    ir::{Attribute, Location, ValueLike, operation::OperationLike},
};

pub struct Checked<'c> {
    maps: Attribute<'c>,
    inputs: usize,
    space: Space,
}

/// Checks an op with these indexing maps, which the user calls `name`. `spec` describes it, if any does.
/// Gives `None` if the maps do not fit the operands, which MLIR's verifier reports.
pub fn check<'c>(
    op: Op<'c>,
    name: &str,
    maps: Attribute<'c>,
    spec: Option<&OpSpec>,
) -> Result<Option<Checked<'c>>> {
    let count = op.operand_count();
    let inputs = match inspect::segments(op)[..] {
        [inputs, _] => inputs,
        _ if name == "linalg.reduce" => count / 2,
        _ => count.saturating_sub(1),
    };
    let all =
        attributes::array(maps).and_then(|all| all.into_iter().map(affine::map).collect::<Option<Vec<_>>>());
    let Some(all) = all else { return Ok(None) };
    let loops = all.first().map_or(0, |map| map.dim_count());
    let mut space =
        conditions::unnamed_space(op, inputs, loops, all.iter().copied().map(affine::results).collect())?;
    let fits = space.operands.iter().all(|operand| operand.sizes.len() == operand.indices.len());
    if !fits || all.len() != count || all.iter().any(|map| map.dim_count() != loops) {
        return Ok(None);
    }
    space.op = name.into();
    for (accessed, declared) in space.operands.iter_mut().zip(spec.map_or(&[][..], |spec| &spec.operands)) {
        accessed.name = format!("'{}'", declared.name);
    }
    let mut faults = misspelt_attributes(op, name, spec);
    faults.extend(operands::check(op, inputs).err().map(|message| op_error(name, message)));
    faults.extend(space.conditions().err().into_iter().flat_map(|error| error.diagnostics));
    Error::check(faults).map(|()| Some(Checked { maps, inputs, space }))
}

fn misspelt_attributes(op: Op, name: &str, spec: Option<&OpSpec>) -> Vec<Diagnostic> {
    // No spec describes `linalg.contract`.
    let kind = AttributeKind::Function { kind: FunctionKind::Type, default: Function::CastSigned };
    let cast = [spec::Attribute { name: "cast".into(), kind, span: Span::default() }];
    let declared = match spec {
        Some(spec) => &spec.attributes[..],
        None if op.has_inherent_attribute("cast") => &cast,
        None => return Vec::new(),
    };
    misspellings(name, declared, &named::attribute_values(op, declared))
}

impl<'c> Checked<'c> {
    /// Replaces the op by a generic with the same body.
    pub fn replace(&self, context: &'c Context, op: Op<'c>, options: ReadOptions) {
        let outputs = &self.space.operands[self.inputs..];
        let is_kept =
            |dim| outputs.iter().flat_map(|it| &it.indices).any(|index| index.dims().contains(&dim));
        let reductions: Vec<_> = (0..self.space.loops.len()).map(|dim| !is_kept(dim)).collect();
        let loops = Loops { indexing_maps: self.maps, ..Loops::new(context, &[], &reductions) };
        if ir::name(op) == "linalg.batch_reduce_matmul"
            && ir::attribute(op, "cast").is_some_and(|cast| cast.to_string().contains("unsigned"))
        {
            make_casts_unsigned(context, op);
        }
        // MLIR gives the bodies that it builds no location, and a fault at run time needs one.
        for inner in ir::blocks(op).flat_map(ir::ops).filter(|it| it.location() == Location::unknown(context))
        {
            ir::set_location(inner, op.location());
        }
        let values = ir::operands(op);
        let (inputs, outputs) = values.split_at(self.inputs);
        let generic =
            generic::build(&Builder::before(context, op), inputs, outputs, loops, ir::take_region(op));
        for (name, value) in ir::discardable_attributes(op).map(|(name, value)| (ir::text(name), value)) {
            if operands::is_extra(&name) {
                ir::set_attribute(generic, &name, value);
            }
        }
        if options.for_execution {
            conditions::annotate(context, generic, &self.space);
        }
        ir::replace(op, &builder::results(generic));
    }
}

/// MLIR 22 builds the body of `batch_reduce_matmul` with signed casts, whatever its `cast` says.
fn make_casts_unsigned<'c>(context: &'c Context, op: Op<'c>) {
    for cast in ir::walk(op) {
        let unsigned = CAST_RULES.iter().find_map(|rule| match rule.method {
            CastMethod::Op { signed, unsigned } if signed == ir::name(cast) => Some(unsigned),
            _ => None,
        });
        if let Some(unsigned) = unsigned {
            let ty = builder::results(cast)[0].r#type();
            ir::replace(cast, &[Builder::before(context, cast).op(unsigned, &ir::operands(cast)).value(ty)]);
        }
    }
}
