//! What each op does with the memory of its tensors, and the two ops in which a policy writes its decisions.

use crate::{
    lower::{Mode, aliases, exports, flow, lowering::Lowering, slice::Groups},
    mlir::{
        attributes,
        builder::{Builder, Op, Value, results},
        inspect::{self, value_key},
        ir, symbols, types,
    },
    runtime::{Layout, Signature},
};
use melior::ir::{TypeLike, ValueLike, attribute::DictionaryAttribute};
use rustc_hash::{FxHashMap, FxHashSet};

pub const COPY: &str = "bufferization.alloc_tensor";
pub const FREE: &str = "bufferization.dealloc_tensor";

/// A tensor with the same elements, in a row-major buffer of its own.
pub fn copy<'c>(b: &Builder<'c>, tensor: Value<'c>) -> Value<'c> {
    b.op(COPY, &[tensor]).segments(&[0, 1, 0]).value(tensor.r#type())
}

pub fn free<'c>(b: &Builder<'c>, tensor: Value<'c>) {
    b.op(FREE, &[tensor]).build(&[]);
}

/// What an op needs of a tensor operand.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    /// Its elements, wherever they lie.
    Elements,
    /// Its elements, in row-major order without gaps.
    RowMajor,
    /// A buffer that it may write. The result with this position, if any, is then in that buffer.
    Writable(Option<usize>),
    /// A buffer that it keeps.
    Ownership,
}

/// Where the memory of a tensor result comes from, unless it is that of a destination.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// A buffer of its own.
    New,
    /// All of the first operand's, with the elements in the same order.
    Whole,
    /// Some of that of the operands.
    Part,
    /// Memory that outlives the tensor and is never written.
    Lasting,
}

/// The roles of all ops. Those of a call depend on its function.
pub struct Roles<'c> {
    declarations: FxHashMap<String, Op<'c>>,
    /// For the functions that own some of their parameters: which.
    owned_parameters: FxHashMap<String, Vec<bool>>,
    /// The keys of the parameters whose elements are not in row-major order.
    strided_parameters: FxHashSet<usize>,
}

impl<'c> Roles<'c> {
    pub fn new(lowering: &Lowering<'c>, exports: &[Signature], mode: Mode) -> Self {
        let top = lowering.top_level();
        let declarations = top.filter(|&op| ir::name(op) == "func.func" && !ir::has_body(op));
        let mut functions = symbols::functions_by_name(&lowering.module);
        let strided =
            exports::parameters(lowering, exports).into_iter().filter(|it| it.1.layout != Layout::Contiguous);
        let mut roles = Self {
            declarations: declarations.map(|op| (symbols::name(op), op)).collect(),
            owned_parameters: FxHashMap::default(),
            strided_parameters: strided.map(|(argument, _)| value_key(argument)).collect(),
        };
        for export in exports {
            functions.remove(&export.name);
        }
        if mode == Mode::Tuned {
            roles.choose_owned_parameters(lowering, functions);
        }
        roles
    }

    /// A function that would write or keep a tensor gets to own it, if all of its calls are known.
    fn choose_owned_parameters(&mut self, lowering: &Lowering<'c>, mut internal: FxHashMap<String, Op<'c>>) {
        for op in lowering.ops_named("func.constant") {
            symbols::callee(op).map(|name| internal.remove(&name));
        }
        internal.retain(|_, function| ir::blocks(*function).count() == 1);
        // The second time, a function that only passes a tensor on sees what its callee does with it.
        for function in [(); 2].into_iter().flat_map(|()| lowering.functions()) {
            if internal.contains_key(&symbols::name(function)) {
                let owned =
                    ir::arguments(ir::body(function)).into_iter().map(|it| self.is_used_up(it)).collect();
                self.owned_parameters.insert(symbols::name(function), owned);
            }
        }
    }

    fn is_used_up(&self, parameter: Value<'c>) -> bool {
        let mut pending = Vec::from_iter(Some(parameter).filter(flow::is_tensor));
        while let Some(tensor) = pending.pop() {
            for (user, index) in ir::uses(tensor) {
                match (self.need(user, index), &results(user)[..]) {
                    (Need::Writable(_) | Need::Ownership, _) => return true,
                    (_, [view]) if flow::is_tensor(view) && self.origin(user) == Origin::Whole => {
                        pending.push(*view)
                    }
                    _ => {}
                }
            }
        }
        false
    }

    /// Whether a tensor that is a block's argument owns its buffer.
    pub fn owns(&self, argument: Value<'c>, position: usize) -> bool {
        let function = flow::scope(argument).filter(|_| inspect::is_function_argument(argument));
        function.is_none_or(|it| {
            self.owned_parameters.get(&symbols::name(it)).is_some_and(|owned| owned[position])
        })
    }

    pub fn is_row_major(&self, lasting: Value<'c>) -> bool {
        match inspect::defined_by(lasting, "bufferization.to_tensor") {
            Some(op) => inspect::has_identity_layout(ir::operand(op, 0).r#type()),
            None => !self.strided_parameters.contains(&value_key(lasting)),
        }
    }

    pub fn need(&self, op: Op<'c>, index: usize) -> Need {
        match ir::name(op) {
            "func.call" => self.need_of_call(op, index),
            "bufferization.to_buffer" if ir::attribute(op, "read_only").is_none() => Need::Ownership,
            "func.call_indirect" | "tensor.reshape" | "bufferization.to_buffer" => Need::RowMajor,
            "tensor.cast" if !results(op)[0].r#type().is_ranked_tensor() => Need::RowMajor,
            "tensor.collapse_shape" if joins_several(op) => Need::RowMajor,
            _ if flow::is_loop(op) || inspect::is_terminator(op) => Need::Ownership,
            _ => flow::destinations(op)
                .position(|it| it == index)
                .map_or(Need::Elements, |it| Need::Writable(Some(it))),
        }
    }

    fn need_of_call(&self, call: Op<'c>, index: usize) -> Need {
        let name = symbols::callee(call).unwrap_or_default();
        match self.declarations.get(&name) {
            Some(&declaration) if !promises_to_read(declaration, index) => Need::Writable(None),
            _ if self.owned_parameters.get(&name).is_some_and(|owned| owned[index]) => Need::Ownership,
            _ => Need::RowMajor,
        }
    }

    pub fn origin(&self, op: Op<'c>) -> Origin {
        match ir::name(op) {
            "tensor.cast" | "tensor.collapse_shape" | "tensor.expand_shape" | "tensor.reshape" => {
                Origin::Whole
            }
            "tensor.extract_slice" => Origin::Part,
            "func.call" if symbols::callee(op).is_some_and(|name| self.declarations.contains_key(&name)) => {
                Origin::Part
            }
            "arith.constant" => Origin::Lasting,
            "bufferization.to_tensor" if ir::attribute(op, "restrict").is_some() => Origin::Lasting,
            _ => Origin::New,
        }
    }
}

/// Whether a `collapse_shape` does more than remove dimensions of size 1. Strides cannot always say that.
fn joins_several(op: Op) -> bool {
    !Groups::of(op).moves_only_units(&types::shape(ir::operand(op, 0).r#type()).unwrap_or_default())
}

fn promises_to_read(declaration: Op, index: usize) -> bool {
    let access = || {
        let all = attributes::array(ir::attribute(declaration, "arg_attrs")?)?;
        let own = DictionaryAttribute::try_from(*all.get(index)?).ok()?;
        attributes::string(own.element_by_name("bufferization.access")?)
    };
    aliases::only_prints(&symbols::name(declaration))
        || access().is_some_and(|it| it == "read" || it == "none")
}

/// Whether `op` needs only the sizes of its tensor, which outlive the buffer.
pub fn only_measures(op: Op) -> bool {
    matches!(ir::name(op), "tensor.dim" | "tensor.rank")
}

/// The operands of `op` that are tensors whose memory it needs, with their indices.
pub fn tensor_operands<'c>(op: Op<'c>) -> impl Iterator<Item = (usize, Value<'c>)> {
    ir::operands(op).into_iter().enumerate().filter(move |(_, it)| flow::is_tensor(it) && !only_measures(op))
}

/// Whether `op` has no tensors, or is one whose role is known.
pub fn is_known(op: Op) -> bool {
    let is_structured = |op| flow::is_loop(op) || flow::is_branch(op);
    let known = match ir::name(op).split_once('.').unwrap_or_default() {
        ("func", _) | ("arith", "constant") | ("linalg", "generic") | ("cf", "br" | "cond_br" | "switch") => {
            true
        }
        ("tensor", "empty" | "dim" | "rank" | "extract" | "insert" | "extract_slice" | "insert_slice") => {
            true
        }
        ("tensor", "cast" | "collapse_shape" | "expand_shape" | "reshape") => true,
        ("vector", "transfer_read" | "transfer_write" | "gather" | "scatter") => true,
        ("bufferization", "to_tensor" | "to_buffer" | "materialize_in_destination") => true,
        _ => {
            is_structured(op) || inspect::is_terminator(op) && inspect::parent(op).is_some_and(is_structured)
        }
    };
    known || !ir::operands(op).into_iter().chain(flow::defined(op)).any(|value| flow::is_tensor(&value))
}
