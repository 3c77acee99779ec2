//! Checks that the sizes of operands agree. They go in before any pass can assume that they do.

use super::{require, views};
use crate::{
    diagnostic::{Error, Result},
    generalize,
    lower::{
        arrays,
        decompose::pads::Padding,
        int::{self, Flag, Int},
        lowering::Lowering,
        shapes::{Sizes, dimension},
        slice::{self, Groups, Slice},
        span::Span,
    },
    mlir::{
        builder::{Builder, Op, results},
        inspect, ir, types,
    },
    verify::{Axis, Condition, Piece, Term},
};
use melior::ir::{Type, TypeLike, ValueLike};

/// `sizes` has what is known already, which then needs no check at run time.
pub fn insert<'c>(lowering: &mut Lowering<'c>, sizes: Sizes<'c>) -> Result<()> {
    let mut checker = Checker { sizes, lowering };
    let (mut errors, mut spent) = (Vec::new(), Vec::new());
    for op in checker.lowering.ops() {
        match ir::name(op) {
            "tensor.cast" | "memref.cast" => checker.cast(op),
            "tensor.expand_shape" | "memref.expand_shape" => checker.expand_shape(op),
            "tensor.pad" => checker.pad(op),
            "tensor.concat" => checker.concat(op),
            "tensor.empty" => checker.empty(op),
            "tensor.extract_slice" | "tensor.insert_slice" => checker.slice(op),
            "tensor.reshape" => checker.reshape(op),
            "bufferization.materialize_in_destination" => {
                views::copy(checker.lowering, &mut checker.sizes, op)
            }
            name if name.starts_with("linalg.") => {
                match generalize::run_time_conditions(op) {
                    Ok(conditions) => {
                        conditions.iter().for_each(|condition| checker.condition(op, condition))
                    }
                    Err(error) => errors.extend(error.diagnostics),
                }
                spent.extend(generalize::only_carries_sizes(op).then_some(op));
            }
            _ => {}
        }
    }
    spent.into_iter().for_each(ir::erase);
    Error::check(errors)
}

struct Checker<'a, 'c> {
    lowering: &'a mut Lowering<'c>,
    sizes: Sizes<'c>,
}

impl<'c> Checker<'_, 'c> {
    fn before(&self, op: Op<'c>) -> Builder<'c> {
        Builder::before(self.lowering.context, op)
    }

    fn condition(&mut self, op: Op<'c>, condition: &Condition) {
        let b = &self.before(op);
        let sizes: Vec<_> = ir::operands(op).into_iter().map(|operand| self.sizes.of(operand)).collect();
        let value = |term| evaluate(b, term, &sizes);
        let ordered = condition.ordered.iter().map(|(left, right)| value(left).at_most(b, value(right)));
        let mut holds = ordered.fold(Flag::Known(true), |all, next| all.and(b, next));
        if matches!(holds, Flag::Known(true)) {
            return;
        }
        for &Axis { operand, dim } in &condition.unless_empty {
            holds = holds.or(b, sizes[operand][dim].equals(b, Int::ZERO));
        }
        let (mut template, mut values) = (String::new(), Vec::new());
        for piece in &condition.message {
            match piece {
                Piece::Text(text) => template += text,
                Piece::Value(term) => {
                    template += "{}";
                    values.push(value(term));
                }
            }
        }
        self.lowering.require(b, holds, &template, &values);
    }

    fn cast(&mut self, op: Op<'c>) {
        let (b, name, source) = (&self.before(op), ir::name(op), ir::operands(op)[0]);
        let Some(shape) = types::shape(results(op)[0].r#type()) else { return };
        let mut sizes = self.sizes.of(source);
        if types::shape(source.r#type()).is_none() {
            let rank = b.op(&name.replace("cast", "rank"), &[source]).value(Type::index(b.context));
            let (rank, wanted) = (Int::Dynamic(rank), Int::Const(shape.len() as i128));
            let template = format!("'{name}' op needs rank {{}}, but its source has rank {{}}");
            self.lowering.require(b, rank.equals(b, wanted), &template, &[wanted, rank]);
            sizes = (0..shape.len()).map(|axis| dimension(b, source, axis, None)).collect();
        }
        for (axis, (wanted, size)) in shape.into_iter().zip(sizes).enumerate() {
            let Some(wanted) = wanted else { continue };
            let template =
                format!("'{name}' op needs size {wanted} in dimension {axis}, but its source has {{}}");
            self.lowering.require(b, size.equals(b, wanted.into()), &template, &[size]);
        }
        self.cast_layout(op);
    }

    fn cast_layout(&mut self, op: Op<'c>) {
        let (b, mut source, ty) = (&self.before(op), ir::operands(op)[0], results(op)[0].r#type());
        let Some(wanted) = types::layout(ty) else { return };
        if source.r#type().is_unranked_mem_ref() {
            source = b.op("memref.cast", &[source]).value(types::with_any_strides(ty));
        } else if !narrows_layout(source.r#type(), ty) {
            return;
        }
        let Some(span) = Span::of(b, source) else { return };
        let is_empty = span.is_empty(b);
        if let Some(wanted) = wanted.offset {
            let template = format!("'memref.cast' op needs offset {wanted}, but its source has {{}}");
            let holds = span.offset.equals(b, wanted.into()).or(b, is_empty);
            self.lowering.require(b, holds, &template, &[span.offset]);
        }
        for (axis, (wanted, &stride)) in wanted.strides.into_iter().zip(&span.strides).enumerate() {
            let dense = || inspect::has_identity_layout(ty).then(|| Int::product(b, &span.sizes[axis + 1..]));
            let Some(wanted) = wanted.map(Int::from).or_else(dense) else { continue };
            let is_unused = span.sizes[axis].equals(b, Int::Const(1)).or(b, is_empty);
            let template =
                format!("'memref.cast' op needs stride {{}} in dimension {axis}, but its source has {{}}");
            self.lowering.require(b, stride.equals(b, wanted).or(b, is_unused), &template, &[wanted, stride]);
        }
    }

    fn expand_shape(&mut self, op: Op<'c>) {
        let (b, sizes, parts) =
            (&self.before(op), self.sizes.of(ir::operand(op, 0)), slice::expanded_sizes(op));
        self.not_negative(op, "size", &parts);
        for (axis, (group, size)) in Groups::of(op).0.into_iter().zip(sizes).enumerate() {
            let group: Vec<_> = group.into_iter().map(|part| parts[part]).collect();
            let product = Int::product(b, &group);
            let (name, shape) = (ir::name(op), vec!["{}"; group.len()].join("x"));
            let template = format!("'{name}' op cannot split dimension {axis}, of size {{}}, into {shape}");
            self.lowering.require(b, product.equals(b, size), &template, &[&[size], &group[..]].concat());
        }
    }

    fn pad(&mut self, op: Op<'c>) {
        let b = &self.before(op);
        let padded = Padding::of(op).padded(b, &self.sizes.of(ir::operand(op, 0)));
        self.not_negative(op, "size", &padded);
        // The result's type may be more precise than its operands'.
        for (axis, wanted) in types::shape(results(op)[0].r#type()).into_iter().flatten().enumerate() {
            let Some(wanted) = wanted else { continue };
            let size = padded[axis];
            let template =
                format!("'tensor.pad' op needs size {wanted} in dimension {axis}, but pads it to {{}}");
            self.lowering.require(b, size.equals(b, wanted.into()), &template, &[size]);
        }
    }

    fn concat(&mut self, op: Op<'c>) {
        let (b, dim) = (&self.before(op), inspect::integer(op, "dim"));
        let parts: Vec<_> = ir::operands(op).into_iter().map(|part| self.sizes.of(part)).collect();
        for (axis, stated) in types::shape(results(op)[0].r#type()).into_iter().flatten().enumerate() {
            let mut sizes: Vec<_> = parts.iter().map(|part| part[axis]).collect();
            if dim == Some(axis as i64) {
                sizes = vec![sizes.into_iter().fold(Int::ZERO, |sum, size| sum.plus(b, size))];
            }
            let wanted = stated.map_or(sizes[0], Int::from);
            let template =
                format!("'tensor.concat' op needs size {{}} in dimension {axis}, but its operands give {{}}");
            sizes.into_iter().for_each(|size| {
                self.lowering.require(b, size.equals(b, wanted), &template, &[wanted, size])
            });
        }
    }

    fn slice(&mut self, op: Op<'c>) {
        let (b, slice, inserts) = (&self.before(op), Slice::of(op), ir::name(op) == "tensor.insert_slice");
        let whole = self.sizes.of(ir::operand(op, inserts.into()));
        require::slice_inside(self.lowering, b, &slice, &whole);
        if inserts {
            require::same_sizes(self.lowering, b, &self.sizes.of(ir::operand(op, 0)), &slice.sizes);
        }
    }

    fn reshape(&mut self, op: Op<'c>) {
        let (b, [source, list]) = (&self.before(op), [0, 1].map(|index| ir::operand(op, index)));
        let Some(shape) =
            types::shape(results(op)[0].r#type()).filter(|_| source.r#type().is_ranked_tensor())
        else {
            return;
        };
        let size = |(axis, stated): (i64, Option<i64>)| {
            stated.map_or_else(|| Int::of(arrays::index_at(b, list, &[Int::from(axis).index(b)])), Int::from)
        };
        let to: Vec<_> = (0..).zip(shape).map(size).collect();
        require::same_count(self.lowering, b, op, &self.sizes.of(source), &to);
    }

    fn empty(&mut self, op: Op<'c>) {
        let shape = types::shape(results(op)[0].r#type()).unwrap_or_default();
        self.not_negative(op, "size", &int::fill(shape, &mut ir::operands(op).into_iter()));
    }

    fn not_negative(&mut self, op: Op<'c>, noun: &str, values: &[Int<'c>]) {
        let b = &self.before(op);
        require::not_negative(self.lowering, b, op, noun, values);
    }
}

/// Whether the memref type `to` says more about its strides or its offset than `from` does.
fn narrows_layout(from: Type, to: Type) -> bool {
    let entries = |ty| {
        types::layout(ty).into_iter().flat_map(|layout| layout.strides.into_iter().chain([layout.offset]))
    };
    let is_dense = inspect::has_identity_layout(to);
    !(is_dense && inspect::has_identity_layout(from))
        && entries(from)
            .zip(entries(to))
            .any(|(from, to)| from.is_none() && to.is_some() || is_dense && to.is_none())
}

fn evaluate<'c>(b: &Builder<'c>, term: &Term, sizes: &[Vec<Int<'c>>]) -> Int<'c> {
    match term {
        Term::Const(value) => Int::Const(*value),
        Term::Size(axis) => sizes[axis.operand][axis.dim],
        Term::Binary(op, left, right) => evaluate(b, left, sizes).apply(b, *op, evaluate(b, right, sizes)),
        Term::IfEqual(terms) => {
            let [left, right, then, otherwise] = terms.each_ref().map(|term| evaluate(b, term, sizes));
            left.equals(b, right).select(b, then, otherwise)
        }
    }
}
