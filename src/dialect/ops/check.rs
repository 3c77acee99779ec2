//! Why an op cannot be a named op in C++.

use crate::{
    diagnostic::{Diagnostic, Error, Result, Span},
    dialect::{cpp_dialect::Dialect, text},
    spec::{
        Callee, Node, NodeKind, OpSpec,
        meaning::{self, Meaning, TypeClass},
    },
};
use std::collections::HashMap;
use strum::IntoEnumIterator;

/// The `X` of each `getX` that ODS, Linalg's interfaces or our base class give every op.
const TAKEN_ACCESSORS: &str = "AttributeNames Attributes Block Body BodyRegion CanonicalizationPatterns \
    Context Definition DpsInits DpsInitsMutable DpsInputs Effects IndexingMaps IndexingMapsArray Inputs \
    InputsMutable IteratorTypes IteratorTypesArray LibraryCallName Loc NumDpsInits NumDpsInputs NumLoops \
    NumOperands NumParallelLoops NumReductionLoops NumResults Operand OperandSegmentSizes OperandTypes \
    Operands Operation OperationName Outputs OutputsMutable ParallelDims Properties Rank ReductionDims \
    Region RegionBuilder Regions Result ResultTensors ResultTypes Results Shape Speculatability \
    StaticOperandShape Type";

pub fn all(specs: &[&OpSpec], dialect: &Dialect) -> Result<()> {
    let mut classes = HashMap::from([(dialect.class.as_str(), "the dialect".to_owned())]);
    let mut errors = Vec::new();
    for spec in specs {
        let mut faults = [class_name(spec), attribute_names(spec), body(spec)].concat();
        if let Some(other) = classes.insert(&spec.class_name, format!("`{}`", spec.name)) {
            faults.push((spec.span, format!("{other} also has the class name `{}`", spec.class_name)));
        }
        errors.extend(faults.into_iter().map(|(span, reason)| {
            Diagnostic::error(format!("`{}` cannot be a named op in C++: {reason}", spec.name))
                .at(&spec.source, span)
        }));
    }
    Error::check(errors)
}

type Faults = Vec<(Span, String)>;

fn class_name(spec: &OpSpec) -> Faults {
    let fault = text::identifier_fault(&spec.class_name);
    Vec::from_iter(
        fault.map(|fault| (spec.span, format!("`{}` cannot name its class: {fault}", spec.class_name))),
    )
}

fn attribute_names(spec: &OpSpec) -> Faults {
    let mut taken: Vec<_> = TAKEN_ACCESSORS.split(' ').map(str::to_owned).collect();
    let mut faults = Vec::new();
    for attribute in &spec.attributes {
        let accessors = ["", "Attr", "AttrName"].map(|suffix| text::camel_case(&attribute.name) + suffix);
        let clash = accessors.iter().find(|accessor| taken.contains(accessor));
        let fault = text::identifier_fault(&attribute.name).map(str::to_owned);
        if let Some(fault) =
            fault.or_else(|| clash.map(|accessor| format!("the op has another `get{accessor}`")))
        {
            faults.push((attribute.span, format!("`{}` cannot name an attribute: {fault}", attribute.name)));
        }
        taken.extend(accessors);
    }
    faults
}

fn body(spec: &OpSpec) -> Faults {
    let is_formula = |function, class| matches!(meaning::of(function, class), Some(Meaning::Formula(_)));
    let of_node = |node: &Node| match node.kind {
        NodeKind::Call(Callee::Fixed(function), _)
            if TypeClass::iter().any(|class| is_formula(function, class)) =>
        {
            Some((node.span, format!("it calls `{function}`, which is not one op of MLIR's for every type")))
        }
        _ => None,
    };
    let beyond = spec.beyond_named_ops().map(|(span, what)| (span, what.replace('\'', "`")));
    beyond.or_else(|| spec.body.iter().find_map(of_node)).map_or_else(|| accesses(spec), |fault| vec![fault])
}

fn accesses(spec: &OpSpec) -> Faults {
    let second_access = |operand| spec.accesses_of(operand).get(1);
    let reason = |operand: usize| {
        let name = &spec.operands[operand].name;
        format!(
            "it reads `{name}` at several subscripts, and a named op has one indexing map for each operand"
        )
    };
    (0..spec.operands.len())
        .filter_map(|operand| Some((second_access(operand)?.span, reason(operand))))
        .collect()
}
