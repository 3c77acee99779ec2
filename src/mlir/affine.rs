//! Affine maps to and from [`Expr`].

use crate::affine::{BinaryOp, Expr};
use melior::{
    Context,
    ir::{AffineExpr, AffineMap, Attribute, AttributeLike},
};

/// The `affine_map` attribute from `dims` loops to `results`, which have no symbols.
pub fn map_attribute<'c>(context: &'c Context, dims: usize, results: &[Expr]) -> Attribute<'c> {
    let results: Vec<_> = results.iter().map(|expr| to_mlir(context, expr)).collect();
    let map = AffineMap::new(context, dims, 0, &results);
    // SAFETY: the context owns the map and the attribute.
    unsafe { Attribute::from_raw(mlir_sys::mlirAffineMapAttrGet(map.to_raw())) }
}

/// The map in an `affine_map` attribute.
pub fn map<'c>(attribute: Attribute<'c>) -> Option<AffineMap<'c>> {
    // SAFETY: the attribute has the kind that the accessor needs.
    let read = || unsafe { AffineMap::from_raw(mlir_sys::mlirAffineMapAttrGetValue(attribute.to_raw())) };
    attribute.is_affine_map().then(read)
}

pub fn results(map: AffineMap) -> Vec<Expr> {
    (0..map.result_count()).filter_map(|index| Some(from_mlir(map.result(index).ok()?))).collect()
}

pub fn to_mlir<'c>(context: &'c Context, expr: &Expr) -> AffineExpr<'c> {
    match expr {
        Expr::Dim(dim) => AffineExpr::dim(context, *dim),
        Expr::Symbol(symbol) => AffineExpr::symbol(context, *symbol),
        Expr::Const(value) => AffineExpr::constant(context, *value),
        Expr::Binary(op, lhs, rhs) => {
            let (lhs, rhs) = (to_mlir(context, lhs), to_mlir(context, rhs));
            match op {
                BinaryOp::Add => lhs + rhs,
                BinaryOp::Mul => lhs * rhs,
                BinaryOp::Mod => AffineExpr::modulo(lhs, rhs),
                BinaryOp::FloorDiv => AffineExpr::floor_div(lhs, rhs),
                BinaryOp::CeilDiv => AffineExpr::ceil_div(lhs, rhs),
            }
        }
    }
}

pub fn from_mlir(expr: AffineExpr) -> Expr {
    let op = match () {
        () if expr.is_dim() => return Expr::Dim(expr.dim_position()),
        () if expr.is_constant() => return Expr::Const(expr.constant_value()),
        () if expr.is_symbol() => return Expr::Symbol(expr.symbol_position()),
        () if expr.is_add() => BinaryOp::Add,
        () if expr.is_mul() => BinaryOp::Mul,
        () if expr.is_mod() => BinaryOp::Mod,
        () if expr.is_floor_div() => BinaryOp::FloorDiv,
        () => BinaryOp::CeilDiv,
    };
    Expr::binary(op, from_mlir(expr.lhs()), from_mlir(expr.rhs()))
}
