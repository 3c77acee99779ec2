//! Names are identifiers, distinct, and not reserved.

use super::Checker;
use crate::spec::Type;
use rustc_hash::FxHashSet;

/// The ops that every structured op is made of.
const RESERVED_OPS: [&str; 3] = ["generic", "yield", "index"];

/// The parts and methods that every structured op has, with which an attribute's accessor would clash.
const RESERVED_ATTRIBUTES: [&str; 10] = [
    "inputs",
    "outputs",
    "result_tensors",
    "region",
    "iterator_types",
    "indexing_maps",
    "operandSegmentSizes",
    "operand_segment_sizes",
    "getRegionBuilder",
    "getLibraryCallName",
];

impl Checker<'_> {
    pub(super) fn names(&mut self) {
        let spec = self.spec;
        let attributes = || spec.attributes.iter().map(|attribute| (&attribute.name, attribute.span));
        let operands = || spec.operands.iter().map(|operand| (&operand.name, operand.span));
        // These are written in `.mlir` and C++.
        for (name, span) in
            [(&spec.name, spec.span), (&spec.class_name, spec.span)].into_iter().chain(attributes())
        {
            if !is_identifier(name) || !name.is_ascii() {
                let hint = "use ASCII letters, digits and '_', and do not start with a digit";
                self.fault(span, format!("{name:?} is not a valid name"), hint);
            }
        }
        let variables = spec.operands.iter().filter_map(|operand| match &operand.element {
            Type::Variable(name) => Some((name, operand.span)),
            _ => None,
        });
        for (name, span) in operands().chain(variables).filter(|(name, _)| !is_identifier(name)) {
            self.fault(span, format!("{name:?} is not a valid name"), "use letters, digits and '_'");
        }
        if RESERVED_OPS.contains(&spec.name.as_str()) {
            self.fault(spec.span, format!("the op name '{}' is reserved", spec.name), "choose another name");
        }
        for (name, span) in attributes().filter(|(name, _)| RESERVED_ATTRIBUTES.contains(&name.as_str())) {
            let hint = "every structured op has a part of this name; choose another";
            self.fault(span, format!("the attribute name '{name}' is reserved"), hint);
        }
        let mut seen = FxHashSet::default();
        for (name, span) in operands().chain(attributes()).filter(|(name, _)| !seen.insert(*name)) {
            self.fault(
                span,
                format!("duplicate name '{name}'"),
                "give each operand and attribute a name of its own",
            );
        }
    }
}

fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_numeric())
        && name.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
}
