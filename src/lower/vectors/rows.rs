//! Vectors of several dimensions, a row at a time.

use crate::lower::number::{self, Number};
use itertools::Itertools;
use melior::ir::{Type, attribute::DenseI64ArrayAttribute};

/// Calls `row` with the position of each row of a vector of this shape. Joins the rows that it gives, if any.
pub fn for_each_row<'c>(
    shape: &[u64],
    mut row: impl FnMut(&[i64]) -> Option<Number<'c>>,
) -> Option<Number<'c>> {
    let positions = shape[..shape.len() - 1].iter().map(|&size| 0..size as i64).multi_cartesian_product();
    let rows = positions.filter_map(|position| Some((row(&position)?, position))).collect_vec();
    let (first, ty) = (rows.first()?.0, Type::vector(shape, rows[0].0.element()));
    let insert = |whole, (row, position): &(Number<'c>, Vec<i64>)| {
        let position = DenseI64ArrayAttribute::new(first.b.context, position);
        first.b.op("vector.insert", &[row.value, whole]).attribute("static_position", position).value(ty)
    };
    Some(first.with(rows[1..].iter().fold(first.b.op("vector.broadcast", &[first.value]).value(ty), insert)))
}

pub fn row_type(vector: Number) -> Type {
    Type::vector(&number::shape(vector.ty()).into_iter().tail(1).collect_vec(), vector.element())
}

pub fn row<'c>(vector: Number<'c>, position: &[i64]) -> Number<'c> {
    let position = DenseI64ArrayAttribute::new(vector.b.context, position);
    let row = vector.b.op("vector.extract", &[vector.value]).attribute("static_position", position);
    vector.with(row.value(row_type(vector)))
}

/// Dimension `i` of the result is dimension `order[i]` of `vector`.
pub fn transposed<'c>(vector: Number<'c>, order: &[usize]) -> Number<'c> {
    if order.is_sorted() {
        return vector;
    }
    let shape = number::shape(vector.ty());
    let ty = Type::vector(&order.iter().map(|&axis| shape[axis]).collect_vec(), vector.element());
    let order =
        DenseI64ArrayAttribute::new(vector.b.context, &order.iter().map(|&it| it as i64).collect_vec());
    vector.with(vector.b.op("vector.transpose", &[vector.value]).attribute("permutation", order).value(ty))
}
