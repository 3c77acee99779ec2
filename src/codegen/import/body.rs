//! Reads the loops and the scalar region of a `linalg.generic`.

use super::{Importer, Refusal};
use crate::{
    mlir::{
        self, attributes,
        builder::{self, Value},
        elements::Elements,
        generic::Generic,
        inspect, ir, types,
    },
    nest::{
        Access, Body, Loop, LoopSet, Nest, Node, NodeId, Opcode, Poly, Reduction, Store, Trap, float_bits,
        predicate,
    },
    scalar::ElementType,
};
use itertools::Itertools;
use melior::ir::{
    AttributeLike, Type, TypeLike, ValueLike, attribute::DenseElementsAttribute, operation::OperationLike,
};
use rustc_hash::FxHashMap;

/// Larger bodies have no tile that fits the registers, and would only take long to compile.
const MAX_OPS: usize = 1000;

/// The type of a value's elements, if vectors can hold them. An `index` is an `i64`, and a float of 8 bits
/// is an `i8`: all arithmetic on those has been written out in integers.
pub fn machine_type(ty: Type) -> Option<ElementType> {
    if is_byte_float(types::element(ty)) {
        return Some(ElementType::I8);
    }
    match types::element_type(ty)? {
        ElementType::Index => Some(ElementType::I64),
        ty @ (ElementType::Int(1 | 8 | 16 | 32 | 64) | ElementType::Float(_)) => Some(ty),
        _ => None,
    }
}

fn is_byte_float(ty: Type) -> bool {
    ty.is_float() && ty.float_width() == 8
}

/// The bits of a scalar constant, or of each element of a constant that repeats one.
pub fn constant_bits(value: Value) -> Option<u64> {
    if is_byte_float(types::element(value.r#type())) {
        let constant = ir::attribute(inspect::defined_by(value, "arith.constant")?, "value")?;
        let one_lane = || DenseElementsAttribute::splat(Type::vector(&[1], value.r#type()), constant).into();
        let elements = Elements::of(if constant.is_float() { one_lane() } else { constant })?;
        return elements.bytes.first().filter(|_| elements.is_splat).map(|&byte| byte.into());
    }
    Some(match machine_type(value.r#type())? {
        ElementType::F16 => half::f16::from_f64(inspect::float_constant(value)?).to_bits().into(),
        ElementType::BF16 => half::bf16::from_f64(inspect::float_constant(value)?).to_bits().into(),
        ty @ ElementType::Float(_) => float_bits(inspect::float_constant(value)?, ty),
        ty => inspect::integer_constant(value)? as u64 & u64::MAX >> (64 - ty.bits()),
    })
}

/// The index maps of a generic that the planner can take.
pub fn supported_maps(generic: &Generic) -> Result<Vec<Vec<Poly>>, Refusal> {
    let ops = ir::ops(generic.body).collect_vec();
    let computed = ops.iter().filter(|&&op| ir::name(op) != "arith.constant").count();
    if generic.reductions.len() > Nest::MAX_LOOPS || computed > MAX_OPS || generic.outputs.is_empty() {
        return Err(format!(
            "it has no output, more than {} loops or more than {MAX_OPS} ops",
            Nest::MAX_LOOPS
        ));
    }
    if let Some(&op) = ops.iter().find(|&&op| !is_supported(op)) {
        return Err(format!("its body has `{}`, which has no vector form here", ir::name(op)));
    }
    let mut scalars = ops.iter().flat_map(|&op| ir::operands(op).into_iter().chain(builder::results(op)));
    let unsupported = |value: &Value| machine_type(value.r#type()).is_none();
    let scalar = scalars.find(|value| unsupported(value) || value.r#type().is_shaped());
    if let Some(value) = generic.operands().find(unsupported).or(scalar) {
        return Err(format!("vectors cannot hold `{}`", types::element(value.r#type())));
    }
    let maps = generic.maps.iter().map(|map| map.iter().map(Poly::from_affine).collect::<Option<Vec<_>>>());
    let maps: Vec<_> = maps.collect::<Option<_>>().ok_or("an index is not affine")?;
    let loops = |map: &Vec<Poly>| LoopSet::union(map.iter().map(Poly::loops));
    if !maps[generic.inputs.len()..].iter().map(loops).all_equal() {
        return Err("its outputs are reduced over different loops".into());
    }
    let sized = |each| maps.iter().flatten().any(|index| index.as_loop() == Some(each));
    (0..generic.reductions.len()).all(sized).then_some(maps).ok_or("a loop has no size of its own".into())
}

/// Whether an output with this map is written everywhere, and at each place by one point.
pub fn is_whole(map: &[Poly]) -> bool {
    map.iter().all(|index| index.as_loop().is_some()) && map.iter().all_unique()
}

fn is_supported(op: builder::Op) -> bool {
    let name = ir::name(op);
    let structural =
        ["arith.constant", "arith.index_cast", "arith.index_castui", "linalg.index", "linalg.yield"];
    structural.contains(&name) || Opcode::from_mlir(name).is_some()
}

/// One operand of a generic, whether it is a tensor, a memref or a scalar.
pub struct Element {
    pub shape: Vec<Poly>,
    /// What the body reads, in terms of the loops.
    pub node: Node,
}

impl<'c> Importer<'c> {
    /// `stores` has an access for each output. What is reduced follows from them, whatever is declared.
    pub(super) fn nest(
        &mut self,
        generic: &Generic<'c>,
        maps: &[Vec<Poly>],
        elements: Vec<Element>,
        stores: Vec<Access>,
    ) -> Nest {
        let loops = (0..generic.reductions.len()).map(|each| {
            let axes = maps.iter().zip(&elements).flat_map(|(map, element)| map.iter().zip(&element.shape));
            let sizes =
                axes.filter(|axis| axis.0.as_loop() == Some(each)).map(|axis| axis.1.clone()).collect_vec();
            self.equal.extend(sizes.iter().cloned().tuple_windows().filter(|(a, b)| a != b));
            Loop { extent: sizes[0].clone(), reduces: !stores[0].loops().contains(each) }
        });
        let mut nest = Nest { loops: loops.collect(), ..Nest::default() };

        let (mut values, mut inits) = (FxHashMap::default(), Vec::new());
        for (position, (argument, element)) in
            ir::arguments(generic.body).into_iter().zip(elements).enumerate()
        {
            let ty = machine_type(argument.r#type()).expect("it is supported");
            let mut node = nest.body.add(element.node, ty);
            if position >= generic.inputs.len() {
                inits.push(node);
                node = nest.body.add(Node::Accumulator(inits.len() - 1), ty);
            }
            values.insert(inspect::value_key(argument), node);
        }
        let nexts = self.region(generic.body, &mut nest.body, values);
        for (index, ((init, next), access)) in inits.into_iter().zip(nexts).zip(stores).enumerate() {
            nest.reductions.push(Reduction { init, next });
            nest.stores
                .push(Store { access, value: nest.body.add(Node::Accumulator(index), nest.body.ty(init)) });
        }
        nest.pruned()
    }

    /// A scalar from outside the region.
    pub(super) fn scalar(&mut self, value: Value<'c>) -> Node {
        constant_bits(value)
            .map_or_else(|| Node::Load(Access::at_indices(self.operand(value), Vec::new())), Node::Const)
    }

    /// Adds the block's ops, and returns what it yields.
    fn region(
        &mut self,
        block: ir::Block<'c>,
        body: &mut Body,
        mut values: FxHashMap<usize, NodeId>,
    ) -> Vec<NodeId> {
        let type_of = |value: Value| machine_type(value.r#type()).expect("it is supported");
        for op in ir::ops(block) {
            let operand = |value| match values.get(&inspect::value_key(value)) {
                Some(&node) => node,
                None => body.add(self.scalar(value), type_of(value)),
            };
            let mut operands = ir::operands(op).into_iter().map(operand).collect_vec();
            let Some(&result) = builder::results(op).first() else { return operands };
            let (ty, number) =
                (type_of(result), |name| ir::attribute(op, name).and_then(attributes::integer).unwrap_or(0));
            let node = match (ir::name(op), Opcode::from_mlir(ir::name(op))) {
                ("arith.constant", _) => body.add(self.scalar(result), ty),
                ("linalg.index", _) => body.add(Node::Index(Poly::of_loop(number("dim") as usize)), ty),
                (_, None) if ty.bits() < body.ty(operands[0]).bits() => {
                    body.cast(Opcode::TruncI, operands[0], ty)
                }
                ("arith.index_cast", None) => body.cast(Opcode::ExtSI, operands[0], ty),
                (_, None) => body.cast(Opcode::ExtUI, operands[0], ty),
                (_, Some(Opcode::Bitcast)) => body.cast(Opcode::Bitcast, operands[0], ty),
                (_, Some(Opcode::CmpF(_))) => body.apply(Opcode::CmpF(number("predicate")), &operands),
                (_, Some(Opcode::CmpI(_))) => body.apply(Opcode::CmpI(number("predicate")), &operands),
                (_, Some(applied)) => {
                    if applied.is_integer_division() {
                        operands[1] = self.safe_divisor(op, applied, body, operands[0], operands[1]);
                    }
                    body.add(Node::Apply(applied, operands), ty)
                }
            };
            values.insert(inspect::value_key(result), node);
        }
        unreachable!("a body ends in a yield")
    }

    /// Reports a division that would trap, and divides by one there.
    fn safe_divisor(
        &mut self,
        op: builder::Op,
        division: Opcode,
        body: &mut Body,
        dividend: NodeId,
        divisor: NodeId,
    ) -> NodeId {
        let ty = body.ty(divisor);
        let is_a_trap = |trap: &Trap| body.int(trap.divisor, ty) == divisor;
        if !division.traps().iter().any(is_a_trap) && matches!(body.node(divisor), Node::Const(_)) {
            return divisor;
        }
        let equals = |body: &mut Body, node, value| {
            let value = body.int(value, ty);
            body.apply(predicate::EQUAL, &[node, value])
        };
        let mut any = None;
        for trap in division.traps() {
            let mut traps = equals(body, divisor, trap.divisor);
            if trap.needs_minimum {
                let is_minimum = equals(body, dividend, -1 << (ty.bits() - 1));
                traps = body.apply(Opcode::AndI, &[is_minimum, traps]);
            }
            if let Some(message) = trap.error {
                self.imported.faults.push((mlir::place(op.location()), message));
                traps = body.apply(Opcode::Fault(self.imported.faults.len() - 1), &[traps]);
            }
            any = Some(any.map_or(traps, |earlier| body.apply(Opcode::OrI, &[earlier, traps])));
        }
        let one = body.int(1, ty);
        body.apply(Opcode::Select, &[any.expect("a division can trap"), one, divisor])
    }
}
