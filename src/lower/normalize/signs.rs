//! Makes `ui8`, `si8` and their kin plain `i8`. Exporters keep them in signatures, behind casts that do nothing.

use crate::{
    lower::{
        descriptor, flow,
        lowering::{self, Lowering},
        rewrite,
    },
    mlir::{
        builder::{Builder, Op, results},
        ir, symbols, types,
    },
};
use melior::ir::ValueLike;

pub fn erase(lowering: &Lowering) {
    let ops = lowering.ops();
    let has_sign =
        |&op: &Op| flow::defined(op).any(|value| types::signless(value.r#type()) != value.r#type());
    if !ops.iter().any(has_sign) {
        return;
    }
    // How a number prints depends on its sign.
    let prints = ops.iter().copied().filter(|&op| ir::name(op) == "vector.print");
    let printed: Vec<_> = prints.filter_map(|op| Some((op, ir::operands(op).first()?.r#type()))).collect();
    let globals = ops.iter().copied().filter(|&op| ir::name(op) == "memref.get_global");
    let globals: Vec<_> = globals.map(|op| (op, results(op)[0].r#type())).collect();
    rewrite::map_types(lowering, types::signless);
    for &op in ops.iter().filter(|&&op| ir::name(op) == "builtin.unrealized_conversion_cast") {
        let operands = ir::operands(op);
        if operands.iter().map(ValueLike::r#type).eq(results(op).iter().map(ValueLike::r#type)) {
            ir::replace(op, &operands);
        }
    }
    for (op, ty) in printed {
        ir::set_operand(
            op,
            0,
            descriptor::reinterpret(&Builder::before(lowering.context, op), ir::operand(op, 0), ty),
        );
    }
    // The data of a global keeps its type.
    for (op, ty) in globals.into_iter().filter(|&(_, ty)| types::signless(ty) != ty) {
        let (b, name) =
            (Builder::before(lowering.context, op), symbols::reference(op, "name").unwrap_or_default());
        ir::replace(
            op,
            &[descriptor::reinterpret(&b, lowering::get_global(&b, &name, ty), types::signless(ty))],
        );
    }
}
