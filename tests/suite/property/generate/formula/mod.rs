//! Draws a formula, from its outputs down to its reads.

mod outputs;
mod reads;
mod subscripts;
mod terms;
mod tests;

use super::{Generator, TYPES, nest::Kind};
use crate::property::{
    choices::Choices,
    formula::{Dim, Formula, Input, Symbol, Term, TermId, TermKind},
    model::{Contents, Id, Step},
};
use rlinalg::scalar::{ElementType as Type, FloatType};

/// Their names, `d0` and so on, then sort as their numbers do.
const MOST_DIMENSIONS: usize = 10;

/// What a formula is mostly made of. Any other form may join it.
#[derive(Clone, Copy, PartialEq)]
enum Theme {
    Nested,
    Search,
    Gather,
    Scatter,
    Border,
    Scalars,
    Complex,
    /// A value for each pair of two long lists, which is far larger than the operands.
    Pairs,
    /// A scatter with enough steps to be shared among threads.
    LongScatter,
}

struct Draft<'g, 'c> {
    g: &'g mut Generator<'c>,
    theme: Theme,
    formula: Formula,
    /// The array of each input, and that of each output.
    inputs: Vec<Id>,
    outputs: Vec<Id>,
    /// Roughly the most points that a term has.
    budget: usize,
    /// No input has both of these dimensions.
    pair: Option<[Dim; 2]>,
    /// Whether some subscripts from data are out of range.
    has_strays: bool,
    /// Terms that are subscripts of an axis of that symbol.
    subscripts: Vec<(Symbol, TermId)>,
}

impl Generator<'_> {
    pub fn formula(&mut self) {
        use Theme::*;
        let theme = self.c.weighted(&[
            (14, Nested),
            (12, Search),
            (16, Gather),
            (14, Scatter),
            (18, Border),
            (8, Scalars),
            (8, Complex),
            (7, Pairs),
            (3, LongScatter),
        ]);
        let (budget, has_strays) = (if theme == Pairs { 150_000 } else { self.budget }, self.c.percent(15));
        let (formula, inputs, outputs, subscripts) = Default::default();
        let mut draft =
            Draft { g: self, theme, formula, inputs, outputs, budget, pair: None, has_strays, subscripts };
        draft.add_outputs();
        draft.lend_sizes();
        let Draft { formula, inputs, outputs, .. } = draft;
        let mut results: Vec<_> = outputs.iter().map(|&output| self.written(output)).collect();
        let operands = [inputs, outputs].concat();
        self.program.steps.push(Step::Formula { formula, operands, results: results.clone() });
        // An ordinary op that follows may be fused with the formula.
        if !matches!(self.program.arrays[results[0]].ty, Type::Complex(_)) && self.c.percent(12) {
            let (source, kind) = (results.remove(0), self.c.pick(&[Kind::Elementwise, Kind::Reduction]));
            results.extend(self.apply(kind, source));
        }
        if !self.program.on_memrefs {
            self.program.results = results;
        }
    }
}

impl Draft<'_, '_> {
    fn c(&mut self) -> &mut Choices {
        self.g.c
    }

    /// The weight of a form that is the heart of one theme.
    fn weight(&self, theme: Theme, in_theme: u32, otherwise: u32) -> u32 {
        if self.theme == theme { in_theme } else { otherwise }
    }

    fn any_type(&mut self) -> Type {
        let (complex, integer) = (self.weight(Theme::Complex, 60, 2), self.weight(Theme::Scalars, 30, 0));
        match self.c().weighted(&[(100 - complex - integer, 0), (integer, 1), (complex, 2)]) {
            0 => self.c().weighted(&TYPES),
            1 => self.integer_type(),
            _ => Type::Complex(self.c().pick(&[FloatType::F32, FloatType::F32, FloatType::F64])),
        }
    }

    fn integer_type(&mut self) -> Type {
        self.c().weighted(&[(35, Type::I32), (35, Type::I64), (15, Type::I8), (15, Type::I16)])
    }

    fn contents(&mut self, ty: Type) -> Contents {
        use Contents::*;
        let special = if matches!(ty, Type::Complex(_)) { 0 } else { self.weight(Theme::Search, 40, 15) };
        self.c().weighted(&[(45, Whole(-3, 3)), (15, Whole(-50, 50)), (special, Special), (20, Wide)])
    }

    fn symbol(&mut self, size: usize) -> Symbol {
        self.formula.sizes.push(size);
        self.formula.sizes.len() - 1
    }

    /// A symbol of a size up to `most`: a new one, or one that there is already.
    fn any_symbol(&mut self, most: usize) -> Symbol {
        let fitting: Vec<_> =
            (0..self.formula.sizes.len()).filter(|&it| self.formula.sizes[it] <= most).collect();
        if !fitting.is_empty() && self.c().percent(20) {
            return self.c().pick(&fitting);
        }
        let size = if self.c().percent(2) { 0 } else { self.c().size(most, false) };
        self.symbol(size)
    }

    fn dimension(&mut self, symbol: Symbol) -> Dim {
        self.formula.dimensions.push(symbol);
        self.formula.dimensions.len() - 1
    }

    fn may_add_dimension(&self) -> bool {
        self.formula.dimensions.len() < MOST_DIMENSIONS
    }

    /// The largest size that a dimension beside these may have.
    fn room_beside(&self, dims: &[Dim]) -> usize {
        (self.budget / dims.iter().map(|&dim| self.formula.size(dim).max(1)).product::<usize>()).max(2)
    }

    /// A dimension that is none of `dims`. It is often one that another part of the formula has too.
    fn dimension_beside(&mut self, dims: &[Dim]) -> Option<Dim> {
        let room = self.room_beside(dims);
        let fits = |dim: &Dim| !dims.contains(dim) && self.formula.size(*dim) <= room;
        let others: Vec<_> = (0..self.formula.dimensions.len()).filter(fits).collect();
        if !others.is_empty() && (!self.may_add_dimension() || self.c().percent(55)) {
            return Some(self.c().pick(&others));
        }
        let most = self.c().pick(&[4, 40, 40, 600]).min(room);
        self.may_add_dimension().then(|| {
            let symbol = self.any_symbol(most);
            self.dimension(symbol)
        })
    }

    fn push(&mut self, ty: Type, kind: TermKind) -> TermId {
        let subscripts = if let TermKind::Read(_, subscripts) = &kind { &subscripts[..] } else { &[] };
        let mut dims = self.formula.dims_of(subscripts, &kind.arguments());
        match &kind {
            TermKind::Counter(dim) => dims.push(*dim),
            TermKind::Reduce(_, bound, _) => dims.retain(|dim| !bound.contains(dim)),
            _ => {}
        }
        self.formula.terms.push(Term { ty, dims, kind });
        self.formula.terms.len() - 1
    }

    fn add_input(&mut self, input: Input, contents: Contents) -> usize {
        self.inputs.push(self.g.argument(input.ty, &self.formula.shape(&input.axes), contents));
        self.formula.inputs.push(input);
        self.inputs.len() - 1
    }

    /// Adds an input for each dimension whose size does not follow from the axes that it runs along.
    fn lend_sizes(&mut self) {
        for (dim, symbol) in self.formula.dimensions.clone().into_iter().enumerate() {
            let reads =
                self.formula.reads().map(|(input, subscripts)| (&input.axes, subscripts, input.border));
            let writes =
                self.formula.outputs.iter().map(|output| (&output.axes, &output.subscripts[..], None));
            let (mut is_alone, mut is_shifted, mut has_other_size) = (false, false, false);
            for (axes, subscripts, border) in reads.chain(writes) {
                for (&axis, subscript) in
                    axes.iter().zip(subscripts).filter(|it| it.1.affine_dims().any(|it| it == dim))
                {
                    let steps_along =
                        subscript.affine.terms == [(dim, 1)] && subscript.affine.division.is_none();
                    is_alone |= border.is_none() && subscript.as_dim().is_some();
                    is_shifted |= border.is_some() && steps_along && subscript.data.is_none();
                    has_other_size |= border.is_some() && axis != symbol;
                }
            }
            let is_used = self.formula.terms.iter().any(|term| term.dims.contains(&dim));
            if has_other_size || is_used && !is_alone && !is_shifted {
                let lender = Input { ty: Type::I8, axes: vec![symbol], border: None, lends_to: Some(dim) };
                self.add_input(lender, Contents::Whole(0, 0));
            }
        }
    }
}
