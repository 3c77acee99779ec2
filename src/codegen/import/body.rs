//! Reads the loops and the operands of a `linalg.generic`.

use super::{
    Importer, Refusal, assertions,
    region::{self, Region},
};
use crate::{
    mlir::{builder::Value, elements::Elements, generic::Generic, inspect, ir, types},
    nest::{Access, Body, Loop, LoopSet, Nest, Node, Poly, Reduction, Store, float_bits},
    scalar::{ElementType, FloatType},
};
use itertools::Itertools;
use melior::ir::{AttributeLike, Type, TypeLike, ValueLike, attribute::DenseElementsAttribute};

/// The type of a value's elements, if vectors can hold them. An `index` is an `i64`, and a float of 8 bits
/// is an `i8`: all arithmetic on those has been written out in integers.
pub fn machine_type(ty: Type) -> Option<ElementType> {
    if is_byte_float(types::element(ty)) {
        return Some(ElementType::I8);
    }
    match types::element_type(ty)? {
        ElementType::Index => Some(ElementType::I64),
        ty @ (ElementType::Int(1 | 8 | 16 | 32 | 64) | ElementType::Float(_)) => Some(ty),
        ty @ ElementType::Complex(FloatType::F32 | FloatType::F64) => Some(ty),
        _ => None,
    }
}

pub fn check_type(value: Value) -> Result<(), Refusal> {
    let refusal = || format!("vectors cannot hold `{}`", types::element(value.r#type()));
    machine_type(value.r#type()).map(drop).ok_or_else(refusal)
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
        ElementType::Complex(_) => return None,
        ty => inspect::integer_constant(value)? as u64 & u64::MAX >> (64 - ty.bits()),
    })
}

/// The index maps of a generic that the planner can take.
pub fn supported_maps(generic: &Generic) -> Result<Vec<Vec<Poly>>, Refusal> {
    if generic.reductions.len() > Nest::MAX_LOOPS || generic.outputs.is_empty() {
        return Err(format!("it has no output, or more than {} loops", Nest::MAX_LOOPS));
    }
    region::check(ir::ops(generic.body).filter(|&op| !assertions::stands_apart(op, generic)))?;
    generic.operands().try_for_each(check_type)?;
    let maps = generic.maps.iter().map(|map| map.iter().map(Poly::from_affine).collect::<Option<Vec<_>>>());
    let maps: Vec<_> = maps.collect::<Option<_>>().ok_or("an index is not affine")?;
    let loops = |map: &Vec<Poly>| LoopSet::union(map.iter().map(Poly::loops));
    if !maps[generic.inputs.len()..].iter().map(loops).all_equal() {
        return Err("its outputs are reduced over different loops".into());
    }
    let sized = |each| maps.iter().flatten().any(|index| index.as_loop() == Some(each));
    (0..generic.reductions.len()).all(sized).then_some(maps).ok_or("a loop has no size of its own".into())
}

/// Whether the planner can take the generic, and it writes each output everywhere, and at each place by one point.
pub fn writes_whole_outputs(generic: &Generic) -> bool {
    let is_whole = |(output, map): (&Value, &Vec<Poly>)| {
        let sizes = types::shape(output.r#type()).unwrap_or_default();
        // Exporters keep a dimension that they have reduced, with one element.
        let moving =
            map.iter().zip(sizes).filter(|&(index, size)| (index.constant(), size) != (Some(0), Some(1)));
        moving.clone().all(|dim| dim.0.as_loop().is_some()) && moving.map(|dim| dim.0).all_unique()
    };
    supported_maps(generic)
        .is_ok_and(|maps| generic.outputs.iter().zip(&maps[generic.inputs.len()..]).all(is_whole))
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
            Loop { extent: sizes[0].clone(), reduces: !stores[0].loops().contains(each), collides: false }
        });
        let mut nest = Nest { loops: loops.collect(), ..Nest::default() };

        let extents = nest.extents();
        let mut region = Region::new(self, &mut nest.body, extents);
        let (mut inits, mut results) = (Vec::new(), Vec::new());
        for (position, (argument, element)) in
            ir::arguments(generic.body).into_iter().zip(elements).enumerate()
        {
            let body = &mut *region.body;
            let mut node = body.add(element.node, machine_type(argument.r#type()).expect("it is supported"));
            if position >= generic.inputs.len() {
                // Each part of a complex number is a reduction of its own.
                let parts = body.parts(node);
                let mut running = |body: &mut Body, init| {
                    inits.push(init);
                    body.add(Node::Accumulator(inits.len() - 1), body.ty(init))
                };
                node = match parts.map(|parts| parts.map(|part| running(body, part))) {
                    Some(parts) => body.complex(parts),
                    None => running(body, node),
                };
                results.push(node);
            }
            region.define(argument, node);
        }
        let yielded = region.read(generic.body);
        region.assertions.into_iter().for_each(|assertion| self.test(&nest, assertion));
        let nexts = yielded.iter().flat_map(|&next| nest.body.parts(next).map_or(vec![next], Vec::from));
        nest.reductions = inits.into_iter().zip(nexts).map(|(init, next)| Reduction { init, next }).collect();
        nest.stores =
            stores.into_iter().zip(results).map(|(access, value)| Store { access, value }).collect();
        nest.pruned()
    }

    /// A scalar from outside the region.
    pub(super) fn scalar(&mut self, value: Value<'c>) -> Node {
        let known = self.views.get(&inspect::value_key(value)).map(|view| view.element.clone());
        (known.or_else(|| constant_bits(value).map(Node::Const)))
            .unwrap_or_else(|| Node::Load(Access::at_indices(self.operand(value), Vec::new())))
    }
}
