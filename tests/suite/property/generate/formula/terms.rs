//! The terms of a formula. Each is drawn to have a given type, and to depend on exactly the given dimensions.

use super::{Draft, Theme};
use crate::property::{
    formula::{Dim, TermId, TermKind},
    model::Contents,
    reference::part_of,
};
use itertools::Itertools;
use rlinalg::{
    scalar::{ElementType as Type, FloatType},
    spec::Function::{self, *},
};

/// A way to draw a term, given how deep its arguments may be.
type Form<D> = fn(&mut D, Type, &[Dim], usize) -> TermId;

impl Draft<'_, '_> {
    pub(super) fn term(&mut self, ty: Type, dims: &[Dim], depth: usize) -> TermId {
        if let Some(shared) = self.earlier_term(ty, dims) {
            return shared;
        }
        let is_wide = self.has_pair(dims) || dims.len() > 4;
        if depth == 0 {
            return if is_wide { self.binary(ty, dims, 0) } else { self.read(ty, dims, 0) };
        }
        let reductions = if self.has_pair(dims) { 70 } else { self.weight(Theme::Nested, 70, 14) };
        let searches =
            self.weight(Theme::Search, 60, 3) * u32::from(!matches!(ty, Type::Complex(_) | Type::I1));
        let complex = self.weight(Theme::Complex, 90, 4) * u32::from(matches!(ty, Type::F32 | Type::F64));
        let reads = if matches!(self.theme, Theme::Gather | Theme::Border) { 55 } else { 15 };
        let forms: [(u32, Form<Self>); 9] = [
            (reads * u32::from(!is_wide), Self::read),
            (45, Self::binary),
            (self.weight(Theme::Scalars, 110, 16), Self::unary),
            (self.weight(Theme::Scalars, 25, 7), Self::with_number),
            (reductions * u32::from(dims.len() < 5), Self::reduction),
            (searches * u32::from(dims.len() < 5), Self::search),
            (4, Self::select),
            (4, Self::converted),
            (complex, Self::part_of_complex),
        ];
        self.c().weighted(&forms)(self, ty, dims, depth - 1)
    }

    pub(super) fn has_pair(&self, dims: &[Dim]) -> bool {
        self.pair.is_some_and(|pair| pair.iter().all(|dim| dims.contains(dim)))
    }

    fn earlier_term(&mut self, ty: Type, dims: &[Dim]) -> Option<TermId> {
        let fitting = self.formula.terms.iter().positions(|term| {
            let is_bare =
                matches!(term.kind, TermKind::Number(_) | TermKind::Imaginary(_) | TermKind::Size(_));
            term.ty == ty && !is_bare && dims.iter().sorted().eq(&term.dims)
        });
        let fitting = fitting.rev().collect_vec();
        (!fitting.is_empty() && self.c().percent(40)).then(|| self.c().pick(&fitting))
    }

    /// A call whose result has the type of its last argument.
    pub(super) fn call(&mut self, function: Function, arguments: &[TermId]) -> TermId {
        let ty = self.formula.terms[arguments[arguments.len() - 1]].ty;
        self.push(ty, TermKind::Call(function, arguments.into()))
    }

    pub(super) fn call_with(&mut self, function: Function, term: TermId, number: f64) -> TermId {
        let number = self.push(self.formula.terms[term].ty, TermKind::Number(number));
        self.call(function, &[term, number])
    }

    pub(super) fn cast(&mut self, term: TermId, ty: Type) -> TermId {
        let from = self.formula.terms[term].ty;
        let function = if from == Type::I1 { CastUnsigned } else { CastSigned };
        if from == ty { term } else { self.push(ty, TermKind::Call(function, vec![term])) }
    }

    /// Two sets of dimensions that have all of these between them.
    fn sides(&mut self, dims: &[Dim], must_shrink: bool) -> [Vec<Dim>; 2] {
        let mut sides = [dims.to_vec(), dims.to_vec()];
        let apart = self.pair.filter(|_| self.has_pair(dims)).or_else(|| dims.first_chunk().copied());
        match apart {
            Some(apart) if must_shrink || self.c().percent(25) => {
                sides.iter_mut().zip(apart).for_each(|(side, dim)| side.retain(|&other| other != dim));
            }
            _ if self.c().percent(55) => sides[1].retain(|_| self.g.c.percent(60)),
            _ => {}
        }
        sides
    }

    /// Two different terms. A function of one term twice is often a constant, for which no subscript is needed.
    fn two_terms(&mut self, ty: Type, dims: &[Dim], depth: usize) -> [TermId; 2] {
        let must_shrink = depth == 0 && (self.has_pair(dims) || dims.len() > 4);
        let [left, right] = self.sides(dims, must_shrink).map(|side| self.term(ty, &side, depth));
        let mut terms = [left, if left == right { self.beside_constant(right) } else { right }];
        self.c().disorder(40, &mut terms);
        terms
    }

    fn binary(&mut self, ty: Type, dims: &[Dim], depth: usize) -> TermId {
        let rare = self.weight(Theme::Scalars, 15, 2);
        let function = match ty {
            Type::I1 if self.c().percent(50) => return self.comparison(dims, depth),
            Type::I1 => self.c().pick(&[BitwiseAnd, BitwiseOr, BitwiseXor]),
            Type::Complex(_) => self.c().pick(&[Add, Mul, Mul, Sub]),
            _ if !self.c().percent(4 * rare) => {
                self.c().pick(&[Add, Sub, Mul, Add, Sub, Mul, MaxSigned, MinSigned])
            }
            Type::Float(_) => self.c().pick(&[Div, Atan2, Logaddexp]),
            _ => self.c().pick(&[BitwiseAnd, BitwiseOr, BitwiseXor, LeftShift, RightShift, FloorDiv, Mod]),
        };
        let contents = match function {
            LeftShift | RightShift => Contents::Whole(0, 7),
            FloorDiv | Mod => Contents::Divisors,
            _ => {
                let terms = self.two_terms(ty, dims, depth);
                return self.call(function, &terms);
            }
        };
        let contents = if self.c().percent(15) { Contents::Whole(-9, 70) } else { contents };
        let (left, own) = (self.term(ty, dims, depth), &dims[dims.len().saturating_sub(1)..]);
        let right = self.plain_read(ty, own, Some(contents));
        self.call(function, &[left, right])
    }

    fn comparison(&mut self, dims: &[Dim], depth: usize) -> TermId {
        let ty = self.c().pick(&[Type::F32, Type::I32, Type::I8]);
        let (terms, function) = (self.two_terms(ty, dims, depth), self.c().pick(&[Lt, Le, Gt, Ge, Eq, Ne]));
        self.push(Type::I1, TermKind::Call(function, terms.into()))
    }

    fn unary(&mut self, ty: Type, dims: &[Dim], depth: usize) -> TermId {
        let argument = self.term(ty, dims, depth);
        let mut sum = self.function_of(argument);
        while self.theme == Theme::Scalars && ty.is_float() && self.c().percent(55) {
            let next = self.function_of(argument);
            sum = self.call(Add, &[sum, next]);
        }
        sum
    }

    fn function_of(&mut self, argument: TermId) -> TermId {
        let ty = self.formula.terms[argument].ty;
        let function = match ty {
            Type::I1 => Invert,
            Type::Complex(_) => self.c().pick(&[Conj, Conj, Neg, Exp]),
            Type::Float(_) if self.theme != Theme::Scalars && self.c().percent(65) => {
                self.c().pick(&[Abs, Neg, Square, Exp])
            }
            Type::Float(_) => self.c().pick(&[
                Sign, Trunc, Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh, Log1p, Expm1, Log2, Exp2, Erfc,
                Sigmoid,
            ]),
            _ => self.c().pick(&[Abs, Neg, Sign, Popcount, Invert]),
        };
        // A NaN or an infinity would hide all else in a sum, so most arguments are kept in the function's domain.
        let guards: &[Function] = match function {
            _ if !ty.is_float() || self.c().percent(15) => &[],
            Log1p | Log2 => &[Abs],
            Exp | Exp2 => &[Abs, Neg],
            Asin | Acos | Sinh | Cosh | Expm1 => &[Atan, Tanh],
            _ => &[],
        };
        guards.iter().chain([&function]).fold(argument, |term, &function| self.call(function, &[term]))
    }

    pub(super) fn beside_constant(&mut self, term: TermId) -> TermId {
        match self.formula.terms[term].ty {
            Type::I1 => self.call(Invert, &[term]),
            _ => self.call_with(Add, term, 1.0),
        }
    }

    /// A term and a number, which may be a size or a counter.
    fn with_number(&mut self, ty: Type, dims: &[Dim], depth: usize) -> TermId {
        if let Type::Complex(_) = ty {
            let side = if self.c().percent(50) { part_of(ty) } else { ty };
            let (term, turns) = (self.term(side, dims, depth), self.c().pick(&[1.0, 2.0, 0.5]));
            let unit = self.push(ty, TermKind::Imaginary(turns));
            return self.call(Mul, &[term, unit]);
        }
        let term = self.term(ty, dims, depth);
        if ty == Type::I1 {
            return self.beside_constant(term);
        }
        let (has_size, has_counter) = (matches!(ty, Type::F32 | Type::F64 | Type::I64), !dims.is_empty());
        match self.c().weighted(&[(50, 0), (40 * u32::from(has_size), 1), (15 * u32::from(has_counter), 2)]) {
            0 => {
                let (function, number) = self.function_and_number(ty);
                self.call_with(function, term, number)
            }
            1 => {
                let dim = self.g.c.below(self.formula.dimensions.len());
                let size = self.push(ty, TermKind::Size(self.formula.dimensions[dim]));
                let function = self.c().pick(&[Add, Mul, if ty.is_float() { Div } else { Sub }]);
                self.call(function, &[term, size])
            }
            _ => {
                let dim = self.c().pick(dims);
                let counter = self.push(Type::Index, TermKind::Counter(dim));
                let counter = self.cast(counter, ty);
                self.call(Add, &[term, counter])
            }
        }
    }

    fn function_and_number(&mut self, ty: Type) -> (Function, f64) {
        let of_floats = [(Mul, 0.5), (Sub, 2.0), (Pow, 2.0), (Pow, 3.0), (MaxSigned, 0.0)];
        let of_integers = [
            (Mul, 3.0),
            (Pow, 2.0),
            (Pow, 5.0),
            (FloorDiv, 4.0),
            (FloorDiv, -3.0),
            (Mod, 8.0),
            (Mod, -5.0),
            (LeftShift, 2.0),
            (RightShift, 1.0),
            (BitwiseAnd, 13.0),
        ];
        self.c().pick(if ty.is_float() { &of_floats } else { &of_integers })
    }

    fn select(&mut self, ty: Type, dims: &[Dim], depth: usize) -> TermId {
        let (condition, [chosen, otherwise]) =
            (self.term(Type::I1, dims, depth), self.two_terms(ty, dims, depth));
        self.call(Select, &[condition, chosen, otherwise])
    }

    /// From an integer, or to a wider float: no such cast is undefined.
    fn converted(&mut self, ty: Type, dims: &[Dim], depth: usize) -> TermId {
        let from = match ty {
            Type::I1 => return self.comparison(dims, depth),
            Type::Complex(_) => return self.with_number(ty, dims, depth),
            Type::F64 => Type::F32,
            _ => self.c().pick(&[Type::I8, Type::I16, Type::I1]),
        };
        let term = self.term(from, dims, depth);
        self.cast(term, ty)
    }

    fn part_of_complex(&mut self, ty: Type, dims: &[Dim], depth: usize) -> TermId {
        let whole = Type::Complex(if ty == Type::F32 { FloatType::F32 } else { FloatType::F64 });
        let (term, function) = (self.term(whole, dims, depth), self.c().pick(&[Real, Imag, Abs]));
        self.push(ty, TermKind::Call(function, vec![term]))
    }

    pub(super) fn reduction_function(&mut self, ty: Type) -> Function {
        match ty {
            Type::I1 => self.c().pick(&[BitwiseOr, BitwiseAnd, BitwiseXor]),
            Type::Complex(_) => Add,
            Type::Float(_) => {
                self.c().weighted(&[(50, Add), (17, MaxSigned), (13, MinSigned), (17, Logaddexp), (3, Mul)])
            }
            _ if !self.c().percent(60) => Add,
            _ => self.c().pick(&[
                MaxSigned,
                MinSigned,
                BitwiseAnd,
                BitwiseOr,
                BitwiseXor,
                Mul,
                MaxUnsigned,
                MinUnsigned,
            ]),
        }
    }

    /// A reduction over one or two more dimensions, of terms of type `ty`.
    fn reduce(&mut self, function: Function, ty: Type, dims: &[Dim], depth: usize) -> Option<TermKind> {
        let mut all = dims.to_vec();
        all.push(self.dimension_beside(dims)?);
        if self.c().percent(15) {
            let second = self.dimension_beside(&all);
            all.extend(second);
        }
        Some(TermKind::Reduce(function, all[dims.len()..].into(), self.term(ty, &all, depth)))
    }

    fn reduction(&mut self, ty: Type, dims: &[Dim], depth: usize) -> TermId {
        let function = self.reduction_function(ty);
        match self.reduce(function, ty, dims, depth) {
            Some(kind) => self.push(ty, kind),
            None => self.term(ty, dims, 0),
        }
    }

    fn search(&mut self, ty: Type, dims: &[Dim], depth: usize) -> TermId {
        let (function, searched) = (self.c().pick(&[Argmin, Argmax]), self.searched_type());
        let Some(kind) = self.reduce(function, searched, dims, depth) else { return self.term(ty, dims, 0) };
        let position = self.push(Type::I64, kind);
        self.cast(position, ty)
    }

    pub(super) fn searched_type(&mut self) -> Type {
        self.c().weighted(&[
            (60, Type::F32),
            (10, Type::F64),
            (5, Type::F16),
            (15, Type::I32),
            (10, Type::I8),
        ])
    }
}
