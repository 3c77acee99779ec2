//! Subscripts from data. Unless the axis has a border, they are in range but for a few strays.

use super::{Draft, Theme};
use crate::property::{
    formula::{Dim, Subscript, Symbol, TermId, TermKind},
    model::{Contents, Index},
};
use itertools::Itertools;
use rlinalg::{scalar::ElementType as Type, spec::Function::*};

/// What a subscript is drawn for.
#[derive(Clone, Copy)]
struct Axis {
    symbol: Symbol,
    size: i64,
    has_border: bool,
}

/// A way to draw a subscript that depends on some dimensions, given how deep its terms may be.
type Form<D> = fn(&mut D, Axis, &[Dim], usize) -> TermId;

impl Draft<'_, '_> {
    pub(super) fn subscript(
        &mut self,
        symbol: Symbol,
        dims: &[Dim],
        has_border: bool,
        depth: usize,
    ) -> Subscript {
        let axis = Axis { symbol, size: self.formula.sizes[symbol] as i64, has_border };
        let is_alike = |&&(own, term): &&(_, TermId)| {
            own == symbol && dims.iter().sorted().eq(&self.formula.terms[term].dims)
        };
        if let Some(&(_, earlier)) = self.subscripts.iter().find(is_alike).filter(|_| self.g.c.percent(60)) {
            return Subscript::from_data(earlier);
        }
        let shorter =
            dims.iter().copied().find(|&dim| has_border || self.formula.size(dim) as i64 <= axis.size);
        if let Some(dim) = shorter.filter(|_| !self.has_pair(dims) && self.c().percent(12)) {
            let size = if has_border { 2 } else { axis.size + 1 - self.formula.size(dim) as i64 };
            let shift = self.stored(Axis { size, ..axis }, dims, 0);
            return Subscript { affine: Index::of(dim), data: Some(shift) };
        }
        let (is_narrow, is_deep) = (u32::from(!self.has_pair(dims)), u32::from(depth > 0));
        let may_search =
            is_deep * u32::from(self.may_add_dimension() && axis.size as usize <= self.room_beside(dims));
        let forms: [(u32, Form<Self>); 7] = [
            (50 * is_narrow, Self::stored),
            (12 * is_narrow, Self::scaled),
            (12 * is_narrow, Self::floored),
            (12 * is_narrow * is_deep, Self::looked_up),
            (12, Self::confined),
            (6 * u32::from(dims.len() == 1), Self::rotated),
            (self.weight(Theme::Search, 60, 6) * may_search, Self::found),
        ];
        let term = self.c().weighted(&forms)(self, axis, dims, depth.saturating_sub(1));
        if !has_border {
            self.subscripts.push((symbol, term));
        }
        Subscript::from_data(term)
    }

    /// A type and contents for an input of subscripts.
    fn indices(&mut self, Axis { size, has_border, .. }: Axis) -> (Type, Contents) {
        let ty = self.integer_type();
        let (last, largest) = ((size - 1).max(0), i64::MAX >> (64 - ty.bits()));
        let contents = match (has_border, self.has_strays) {
            (true, _) if self.c().percent(15) => Contents::Special,
            (true, _) => Contents::Whole((-3 * size - 2).max(-largest), (3 * size + 2).min(largest)),
            (_, true) if last < largest - 9 => Contents::Strays(last),
            _ => Contents::Whole(0, last.min(largest)),
        };
        (ty, contents)
    }

    fn stored(&mut self, axis: Axis, dims: &[Dim], _: usize) -> TermId {
        let (ty, contents) = self.indices(axis);
        let ty = if axis.size > 1 && self.c().percent(3) { Type::I1 } else { ty };
        self.plain_read(ty, dims, Some(if ty == Type::I1 { Contents::Whole(0, 1) } else { contents }))
    }

    /// `2 * I + 1`, `I // 2` or `S.N - 1 - I`
    fn scaled(&mut self, axis: Axis, dims: &[Dim], _: usize) -> TermId {
        let form = self.c().below(3);
        let size = [axis.size / 2, axis.size * 2, axis.size][form];
        let (ty, contents) = self.indices(Axis { size, ..axis });
        let stored = self.plain_read(if ty == Type::I8 { Type::I32 } else { ty }, dims, Some(contents));
        match form {
            0 => {
                let doubled = self.call_with(Mul, stored, 2.0);
                self.call_with(Add, doubled, f64::from(axis.size > 1))
            }
            1 => self.call_with(FloorDiv, stored, 2.0),
            _ => {
                let stored = self.cast(stored, Type::I64);
                let (next, size) =
                    (self.call_with(Add, stored, 1.0), self.push(Type::I64, TermKind::Size(axis.symbol)));
                self.call(Sub, &[size, next])
            }
        }
    }

    /// A cast of `floor(x / 4)`.
    fn floored(&mut self, axis: Axis, dims: &[Dim], _: usize) -> TermId {
        let reach = if axis.has_border { 8 * axis.size + 5 } else { i64::from(self.has_strays) };
        let contents = Contents::Whole(-reach, (4 * axis.size - 1 + reach).max(0));
        let (from, to) =
            (self.c().pick(&[Type::F32, Type::F64]), self.c().pick(&[Type::I32, Type::I64, Type::Index]));
        let stored = self.plain_read(from, dims, Some(contents));
        let quarter = self.call_with(Mul, stored, 0.25);
        let whole = self.call(Floor, &[quarter]);
        self.cast(whole, to)
    }

    fn looked_up(&mut self, axis: Axis, dims: &[Dim], depth: usize) -> TermId {
        let (ty, contents) = self.indices(axis);
        self.gather(ty, dims, Some(contents), depth)
    }

    /// Any integer, brought into range by a remainder or a clamp.
    fn confined(&mut self, axis: Axis, dims: &[Dim], depth: usize) -> TermId {
        let ty = self.c().pick(&[Type::I32, Type::I64]);
        let any = self.term(ty, dims, depth);
        if self.c().percent(50) {
            let natural = self.call_with(MaxSigned, any, 0.0);
            return self.call_with(MinSigned, natural, (axis.size - 1) as f64);
        }
        let size = self.push(ty, TermKind::Size(axis.symbol));
        self.call(Mod, &[any, size])
    }

    /// `(i + 1) % S.N`
    fn rotated(&mut self, axis: Axis, dims: &[Dim], _: usize) -> TermId {
        let (counter, shift) =
            (self.push(Type::Index, TermKind::Counter(dims[0])), self.c().pick(&[1.0, -1.0, 5.0, -40.0]));
        let (moved, size) =
            (self.call_with(Add, counter, shift), self.push(Type::Index, TermKind::Size(axis.symbol)));
        self.call(Mod, &[moved, size])
    }

    /// The result of a search along a dimension that is as long as the axis.
    fn found(&mut self, axis: Axis, dims: &[Dim], depth: usize) -> TermId {
        let (dim, ty) = (self.dimension(axis.symbol), self.searched_type());
        let (term, function) =
            (self.term(ty, &[dims, &[dim]].concat(), depth), self.c().pick(&[Argmin, Argmax]));
        self.push(Type::I64, TermKind::Reduce(function, vec![dim], term))
    }
}
