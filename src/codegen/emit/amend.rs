//! Calls into the C library for the rare lanes that an approximation does not cover.

use super::{Scope, scope::Values, vector::lanes_of};
use crate::{
    mlir::builder::{Builder, Value},
    nest::{Math, Nest, Opcode},
    scalar::ElementType,
};
use itertools::Itertools;
use melior::{
    dialect::llvm,
    ir::{
        Attribute, ValueLike,
        attribute::{DenseI64ArrayAttribute, FlatSymbolRefAttribute, StringAttribute, TypeAttribute},
    },
};

/// Stands for a position that an operand gives.
const DYNAMIC: i64 = i64::MIN;
const KEEPS_REGISTERS: &str = "#llvm.cconv<preserve_allcc>";

/// The operands of an [`Opcode::Amend`]: the arguments, the condition and the approximation.
fn parts<'a, 'c>(operands: &'a [Value<'c>]) -> (&'a [Value<'c>], Value<'c>, Value<'c>) {
    let (arguments, &[condition, approximation]) = operands.split_last_chunk().expect("it has both");
    (arguments, condition, approximation)
}

/// Defines the functions through which these nests call the C library. A direct call would overwrite all vector
/// registers, and however rare it is, LLVM then keeps accumulators and constants in memory.
pub fn define_callees<'a>(module: &Builder, nests: impl Iterator<Item = &'a Nest>) {
    let amendments = nests.flat_map(|Nest { body, .. }| {
        body.ids().filter_map(|id| match body.applied(id)? {
            (Opcode::Amend(function), operands) => Some((function, body.ty(id), operands.len() - 2)),
            _ => None,
        })
    });
    for (function, ty, arity) in amendments.unique() {
        let types = vec![module.element_type(ty); arity];
        let (region, inside, arguments) = module.region(&types);
        let scope = Scope::new(inside, Vec::new());
        let result =
            scope.splat(scope.apply(Opcode::Math(function), &arguments, ty, true), returned_lanes(ty));
        inside.op("llvm.return", &[result]).build(&[]);
        (module.op("llvm.func", &[]).region(region))
            .attribute("sym_name", StringAttribute::new(module.context, &symbol(function, ty)))
            .attribute(
                "function_type",
                TypeAttribute::new(llvm::r#type::function(result.r#type(), &types, false)),
            )
            .attribute("linkage", module.parse_attribute("#llvm.linkage<internal>"))
            .attribute("CConv", module.parse_attribute(KEEPS_REGISTERS))
            .attribute("no_inline", Attribute::unit(module.context))
            .build(&[]);
    }
}

/// The result fills an AVX register. Before it returns anything narrower, LLVM 22 clears the upper halves of the
/// registers that it has just restored.
fn returned_lanes(ty: ElementType) -> i64 {
    32 / ty.bytes() as i64
}

fn symbol(function: Math, ty: ElementType) -> String {
    format!("rlinalg.{}.{ty}", Opcode::Math(function).mlir_name())
}

impl<'c> Scope<'c> {
    /// Emits an [`Opcode::Amend`] for each list of operands, all behind one branch.
    pub(super) fn amend(&mut self, function: Math, instances: &[Values<'c>], ty: ElementType) -> Values<'c> {
        let conditions = instances.iter().map(|operands| parts(operands).1);
        let Some(any) = conditions.reduce(|a, b| self.apply(Opcode::OrI, &[a, b], ElementType::I1, true))
        else {
            return Vec::new();
        };
        // Told that the branch is rare, LLVM saves registers inside it and not around it.
        let any = self.rarely(self.any(any));
        self.branch(any, &mut |scope, holds| {
            let result = |operands: &Values<'c>| {
                if holds { scope.amended(function, operands, ty) } else { parts(operands).2 }
            };
            instances.iter().map(result).collect()
        })
    }

    /// A loop over the lanes keeps the code short.
    fn amended(&mut self, function: Math, operands: &[Value<'c>], ty: ElementType) -> Value<'c> {
        let (arguments, condition, approximation) = parts(operands);
        let Some(lanes) = lanes_of(approximation) else {
            let exact = (self.builder.op("llvm.call", arguments))
                .attribute("callee", FlatSymbolRefAttribute::new(self.builder.context, &symbol(function, ty)))
                .attribute("CConv", self.attribute(KEEPS_REGISTERS))
                .attribute("op_bundle_sizes", self.attribute("array<i32>"))
                .segments(&[arguments.len(), 0])
                .value(self.shaped(ty, Some(returned_lanes(ty))));
            let exact = self.lane(exact, 0, ty);
            return self.apply(Opcode::Select, &[condition, exact, approximation], ty, true);
        };
        self.repeat(&0.into(), &lanes.into(), vec![approximation], &mut |scope, lane, amended| {
            let lane = scope.size(&lane);
            let position = DenseI64ArrayAttribute::new(scope.builder.context, &[DYNAMIC]);
            let at_lane = |op, operands: &[Value<'c>]| {
                scope.builder.op(op, &[operands, &[lane]].concat()).attribute("static_position", position)
            };
            let scalars = operands.iter().map(|&value| {
                let element = if value == condition { ElementType::I1 } else { ty };
                at_lane("vector.extract", &[scope.splat(value, lanes)]).value(scope.ty(element))
            });
            let result = scope.clone().amend(function, &[scalars.collect_vec()], ty)[0];
            vec![at_lane("vector.insert", &[result, amended[0]]).value(approximation.r#type())]
        })[0]
    }
}
