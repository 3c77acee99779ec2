//! Uses of a library's ops.

use super::{build, operands};
use crate::{
    diagnostic::{Error, Result},
    mlir::{
        attributes,
        builder::Op,
        generic::Loops,
        inspect::{self, SEGMENTS},
        ir, types,
    },
    spec::{self, AttributeKind, DataForm},
    verify::{AttributeValue, Binding, Definition, OperandType, TypedData, op_error},
};
use itertools::Itertools;
use melior::{
    Context,
    ir::{Attribute, AttributeLike, Type, TypeLike, ValueLike, operation::OperationLike},
};

/// All that follows from the name, the types and the attributes of a use.
pub struct Checked<'c, 'd> {
    pub binding: Binding<'d>,
    pub loops: Option<Loops<'c>>,
    /// The attributes that the op does not declare.
    pub extra: Vec<(String, Attribute<'c>)>,
}

/// Equal for uses that check alike. MLIR stores each name, type and attribute once, so addresses will do.
pub fn signature(op: Op, spec: &Definition) -> Vec<usize> {
    let mut signature = vec![ir::name(op).as_ptr().addr(), op.operand_count(), op.result_count()];
    let values = OperationLike::operands(&op).chain(OperationLike::results(&op).map(Into::into));
    signature.extend(values.map(|value| value.r#type().to_raw().ptr.addr()));
    signature.extend(
        op.attributes().flat_map(|(name, value)| [name.to_raw().ptr.addr(), value.to_raw().ptr.addr()]),
    );
    let properties = spec.attributes.iter().map(|it| &*it.name).chain([SEGMENTS, "indexing_maps"]);
    signature.extend(properties.map(|name| ir::attribute(op, name).map_or(0, |it| it.to_raw().ptr.addr())));
    signature
}

/// Checks a use that the user calls `name`. The diagnostics have no place yet.
pub fn check<'c, 'd>(
    context: &'c Context,
    op: Op<'c>,
    name: &str,
    spec: &'d Definition,
) -> Result<Checked<'c, 'd>> {
    let fault = |message: String| op_error(name, message);
    if let [inputs, outputs] = inspect::segments(op)[..]
        && (inputs, outputs) != (spec.inputs().len(), spec.outputs().len())
    {
        return Err(Binding::count_error(spec, name, format!("{inputs} in ins and {outputs} in outs")).into());
    }
    if op.successor_count() > 0 {
        return Err(fault("takes no successors".into()).into());
    }
    let types = ir::operands(op).into_iter().map(|value| operand_type(value.r#type()).map_err(fault));
    let types = types.collect::<Result<Vec<_>, _>>()?;
    let bound = Binding::new(spec, name, &types, &attribute_values(op, &spec.attributes));
    let mut faults = bound.as_ref().err().map_or(Vec::new(), |error| error.diagnostics.clone());
    if types.len() == spec.operands.len() {
        faults.extend(operands::check(op, spec.inputs().len()).err().map(fault));
    }
    Error::check(faults)?;
    let binding = bound?;
    let loops = build::loops(context, &binding);
    if ir::attribute(op, "indexing_maps").is_some_and(|maps| loops.is_none_or(|it| maps != it.indexing_maps))
    {
        return Err(fault("cannot take other indexing maps than those of its definition".into()).into());
    }
    let mut cut =
        binding.accesses.iter().filter(|access| loops.is_some() && access.cuts.iter().any(Option::is_some));
    let is_unstrided = |ty: Type| ty.is_mem_ref() && types::layout(ty).is_none();
    if let Some(access) = cut.find(|access| is_unstrided(ir::operands(op)[access.operand].r#type())) {
        return Err(fault(format!(
            "expects '{}' to have a strided layout",
            spec.operands[access.operand].name
        ))
        .into());
    }
    let is_declared = |key: &str| spec.attributes.iter().any(|attribute| attribute.name == key);
    let given = op.attributes().map(|(key, value)| (ir::text(key).into_owned(), value));
    let extra = given.filter(|(key, _)| !is_declared(key) && operands::is_extra(key)).collect();
    Ok(Checked { binding, loops, extra })
}

fn operand_type(ty: Type) -> Result<OperandType, String> {
    let element = types::element_type(ty).ok_or_else(|| {
        format!("cannot take {ty}: an element is a signless integer, index, f16, bf16, f32, f64 or a complex of those floats")
    })?;
    let sizes = types::shape(ty);
    if ty.is_shaped() && sizes.is_none() {
        return Err(format!("cannot take {ty}, which has no rank"));
    }
    Ok(OperandType { element, sizes })
}

/// The attributes of `op`, read as far as they could be among the `declared` ones.
pub fn attribute_values(op: Op, declared: &[spec::Attribute]) -> Vec<(String, AttributeValue)> {
    let read = |value: Attribute| {
        declared.iter().find_map(|attribute| match &attribute.kind {
            AttributeKind::Data(_) => typed_data(value, declared).map(AttributeValue::Data),
            AttributeKind::Function { .. } if value.is_elements() || value.is_array() => None,
            AttributeKind::Function { kind, .. } => {
                let text = value.to_string();
                let member = text.strip_prefix(&format!("#linalg.{kind}_fn<"))?.strip_suffix('>')?;
                member.parse().ok().map(AttributeValue::Function)
            }
        })
    };
    let entries = attributes_of(op, declared).into_iter();
    entries.map(|(key, value)| (key, read(value).unwrap_or(AttributeValue::Other))).collect()
}

/// The `<{properties}>` of an unregistered op are in no list, and can only be asked for by name.
fn attributes_of<'c>(op: Op<'c>, declared: &[spec::Attribute]) -> Vec<(String, Attribute<'c>)> {
    let listed = op.attributes().map(|(key, value)| (ir::text(key).into_owned(), value));
    let named = declared.iter().filter_map(|it| Some((it.name.clone(), ir::attribute(op, &it.name)?)));
    listed.chain(named).unique_by(|(key, _)| key.clone()).collect()
}

fn typed_data(value: Attribute, declared: &[spec::Attribute]) -> Option<TypedData> {
    let number_type =
        |it: Attribute| (it.is_integer() || it.is_float()).then(|| types::scalar_type(it.r#type()));
    if let Some(elements) = attributes::array(value) {
        let types = elements.iter().map(|&element| number_type(element).flatten()).collect();
        let values = elements.into_iter().filter_map(attributes::integer).collect();
        Some(TypedData { form: DataForm::Array, types, values })
    } else if let Some(element) = attributes::dense_element_type(value) {
        let form = DataForm::Dense(
            types::shape(value.r#type())?.into_iter().flatten().map(|size| size as _).collect(),
        );
        // A splat of another shape could stand for any number of elements.
        let has_form =
            |it: &spec::Attribute| matches!(&it.kind, AttributeKind::Data(data) if data.form == form);
        let values = if declared.iter().any(has_form) { attributes::dense_integers(value) } else { None };
        Some(TypedData { form, types: vec![types::scalar_type(element)], values: values.unwrap_or_default() })
    } else {
        let values = attributes::integer(value).into_iter().collect();
        Some(TypedData { form: DataForm::Scalar, types: vec![number_type(value)?], values })
    }
}
