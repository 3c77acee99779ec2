//! Makes a program work when other tools compile it, and their code calls its functions.
//!
//! No call of the runtime surrounds those. So memory is `malloc`'s, and a failed check ends the process, as MLIR's
//! `cf.assert` does.

use super::{
    allocation,
    checks::recursion::HAS_STACK,
    descriptor,
    failure::Failure,
    lowering::{EXIT, FAIL, Lowering, NOTE},
};
use crate::{
    mlir::{
        builder::{Builder, Op, Value, results},
        inspect, ir, symbols,
    },
    target::LINE_BYTES,
};
use melior::{
    dialect::llvm::r#type::array,
    ir::{
        Region, ValueLike,
        attribute::{FlatSymbolRefAttribute, TypeAttribute},
        r#type::IntegerType,
    },
};
use rustc_hash::FxHashMap;

pub fn leave_the_runtime(lowering: &mut Lowering<'_>) {
    allocation::lower_strided(lowering);
    let mut texts = Texts::default();
    for op in lowering.ops() {
        if let Some(failure) = Failure::of(op) {
            exit_instead(lowering, &mut texts, op, failure);
        } else if symbols::callee(op).is_some_and(|name| name == HAS_STACK) {
            ir::replace(op, &[Builder::before(lowering.context, op).int(1, results(op)[0].r#type())]);
        } else if matches!(ir::name(op), "memref.alloc" | "memref.global") {
            align_to_lines(lowering, op);
        } else if is_bare_print(op) {
            let print = Builder::before(lowering.context, op).op("vector.print", &[]);
            print.attribute("stringLiteral", lowering.string("\n")).build(&[]);
            ir::erase(op);
        }
    }
    let top = lowering.top_level();
    top.filter(|&op| [FAIL, NOTE, HAS_STACK].contains(&&*symbols::name(op))).for_each(ir::erase);
}

/// As the runtime would. Kernels are planned for it.
fn align_to_lines<'c>(lowering: &Lowering<'c>, op: Op<'c>) {
    let is_declared = ir::name(op) == "memref.global" && ir::attribute(op, "initial_value").is_none();
    let stated = inspect::integer(op, "alignment").unwrap_or(1);
    if stated < LINE_BYTES && !is_declared {
        ir::set_attribute(op, "alignment", lowering.builder().word_attribute(LINE_BYTES));
    }
}

/// MLIR writes the op that only ends a line as its name alone, and then reads the next op as its operand.
fn is_bare_print(op: Op) -> bool {
    ir::name(op) == "vector.print"
        && ir::operands(op).is_empty()
        && ir::attribute(op, "stringLiteral").is_none()
        && ir::attribute(op, "punctuation").is_none_or(|it| it.to_string().contains("newline"))
}

/// `rlinalg_exit(place, template, numbers, count)`
fn exit_instead<'c>(
    lowering: &mut Lowering<'c>,
    texts: &mut Texts,
    call: Op<'c>,
    Failure { fault, notes }: Failure<'c>,
) {
    let b = &Builder::before(lowering.context, call);
    let [place, template] = lowering.faults[fault].texts().map(|text| texts.address(lowering, b, text));
    let count = notes.len() as i64;
    let numbers = b.stack(8 * count, 8);
    for (index, note) in (0..).zip(notes) {
        let number = b.op("arith.index_cast", &[ir::operand(note, 0)]).value(b.word_type());
        b.store(number, descriptor::advance(b, numbers, 8 * index));
        ir::erase(note);
    }
    lowering.call(b, EXIT, &[place, template, numbers, b.int(count, b.word_type())], &[]);
    ir::erase(call);
}

/// The strings that the module holds, with their symbols.
#[derive(Default)]
struct Texts(FxHashMap<String, String>);

impl Texts {
    fn address<'c>(&mut self, lowering: &Lowering<'c>, b: &Builder<'c>, text: String) -> Value<'c> {
        let symbol = format!("rlinalg.text.{}", self.0.len());
        let symbol = self.0.entry(text).or_insert_with_key(|text| {
            let ty = array(IntegerType::new(b.context, 8).into(), text.len() as u32 + 1);
            (lowering.builder().op("llvm.mlir.global", &[]))
                .attribute("sym_name", lowering.string(&symbol))
                .attribute("global_type", TypeAttribute::new(ty))
                .attribute("linkage", b.parse_attribute("#llvm.linkage<private>"))
                .attribute("constant", b.parse_attribute("unit"))
                .attribute("value", lowering.string(&format!("{text}\0")))
                .region(Region::new())
                .build(&[]);
            symbol
        });
        let name = FlatSymbolRefAttribute::new(b.context, symbol);
        b.op("llvm.mlir.addressof", &[]).attribute("global_name", name).value(b.pointer_type())
    }
}
