//! The outputs of a formula: stores, folds, scatters, and searches written with `select`.

use super::{Draft, Theme};
use crate::property::{
    formula::{Dim, Output, Subscript, Symbol, TermId, TermKind, Update, is_search},
    model::Size,
};
use itertools::Itertools;
use rlinalg::{scalar::ElementType as Type, spec::Function};

/// A way to draw outputs whose loops are these dimensions.
type Form<D> = fn(&mut D, &[Dim]);

impl Draft<'_, '_> {
    pub(super) fn add_outputs(&mut self) {
        let mut dims = self.outer_dimensions();
        self.add_output(&dims);
        // The outputs of an op that is one loop nest must all have the same loops.
        while self.is_several_nests() && self.outputs.len() < 3 && self.c().percent(22) {
            if dims.len() > 1 && self.c().percent(40) {
                let dropped = self.c().below(dims.len());
                dims.remove(dropped);
            }
            self.add_output(&dims);
        }
    }

    fn is_several_nests(&self) -> bool {
        let formula = &self.formula;
        let has_data = |subscripts: &[Subscript]| subscripts.iter().any(|subscript| subscript.data.is_some());
        formula.terms.iter().any(|term| matches!(term.kind, TermKind::Reduce(..)))
            || formula.reads().any(|(input, subscripts)| input.border.is_some() || has_data(subscripts))
            || formula.outputs.iter().any(Output::scatters)
    }

    fn outer_dimensions(&mut self) -> Vec<Dim> {
        let symbols = match self.theme {
            Theme::Pairs => self.pair_symbols(),
            Theme::LongScatter => {
                let (width, steps) = (self.c().pick(&[1, 1, 3, 8, 17]), self.c().between(33_000, 45_000));
                let sizes = [steps / width + 1, width].into_iter().filter(|&size| size > 1);
                sizes.map(|size| self.symbol(size)).collect()
            }
            _ => {
                let rank = self.c().weighted(&[(25, 1), (50, 2), (20, 3), (5, 4)]);
                let share = if matches!(self.theme, Theme::Nested | Theme::Search) { 0.7 } else { 0.9 };
                let most = (self.budget as f64).powf(share / f64::from(rank)) as usize;
                (0..rank).map(|axis| self.any_symbol(if axis == 0 { 2 * most } else { most })).collect()
            }
        };
        symbols.into_iter().map(|symbol| self.dimension(symbol)).collect()
    }

    /// Of two lists whose pairs take more than 64 KiB as `f32`, and sometimes of a short third dimension.
    fn pair_symbols(&mut self) -> Vec<Symbol> {
        self.pair = Some([0, 1]);
        let (rows, pairs) = (self.c().between(70, 260), self.c().between(17_000, 28_000));
        let (first, is_one_list) = (self.symbol(rows), rows > 130 && rows < 170 && self.c().percent(60));
        let mut symbols = vec![first, if is_one_list { first } else { self.symbol(pairs / rows) }];
        if self.c().percent(25) {
            let size = self.c().between(2, 3);
            symbols.push(self.symbol(size));
        }
        symbols
    }

    fn add_output(&mut self, dims: &[Dim]) {
        let scatters =
            if self.theme == Theme::LongScatter { 1000 } else { self.weight(Theme::Scatter, 300, 8) };
        let races = self.weight(Theme::Search, 25, 2) * u32::from(self.outputs.is_empty());
        let forms: [(u32, Form<Self>); 4] = [
            (self.weight(Theme::Pairs, 0, 50) + 2, Self::store),
            (45, Self::fold),
            (scatters, Self::scatter),
            (races, Self::search_by_select),
        ];
        self.c().weighted(&forms)(self, dims);
    }

    fn value(&mut self, ty: Type, dims: &[Dim]) -> TermId {
        let most = if self.theme == Theme::LongScatter { 2 } else { 5 };
        let depth = self.c().between(most / 2, most);
        self.term(ty, dims, depth)
    }

    fn store(&mut self, dims: &[Dim]) {
        let ty =
            if self.theme == Theme::Search && self.c().percent(60) { Type::I64 } else { self.any_type() };
        let mut value = self.value(ty, dims);
        // As the whole right side it would fold into the output.
        if matches!(self.formula.terms[value].kind, TermKind::Reduce(function, ..) if !is_search(function)) {
            value = self.beside_constant(value);
        }
        let mut kept = dims.to_vec();
        self.c().disorder(30, &mut kept);
        self.push_dense(ty, &kept, value, Update::Store);
    }

    /// The dimensions to keep, and at least one to reduce.
    fn split(&mut self, dims: &[Dim]) -> (Vec<Dim>, Vec<Dim>) {
        let mut kept = dims.to_vec();
        self.c().disorder(60, &mut kept);
        let count = self.c().weighted(&[(70, 1), (15, 2), (15, dims.len())]).min(dims.len());
        let reduced = kept.split_off(dims.len() - count);
        (kept, reduced)
    }

    /// A way to reduce into an output, with the type of its terms and that of the output.
    fn reducer(&mut self, dims: Vec<Dim>) -> (Update, Type, Type) {
        let ty = self.any_type();
        let searches = self.weight(Theme::Search, 60, 8);
        if !matches!(ty, Type::Complex(_) | Type::I1) && self.c().percent(searches) {
            let function = self.c().pick(&[Function::Argmin, Function::Argmax]);
            return (Update::Reduce(function, dims), ty, Type::I64);
        }
        match self.reduction_function(ty) {
            Function::Add if self.c().percent(70) => (Update::Add, ty, ty),
            function => (Update::Reduce(function, dims), ty, ty),
        }
    }

    fn fold(&mut self, dims: &[Dim]) {
        let (kept, reduced) = self.split(dims);
        let (update, ty, result) = self.reducer(reduced);
        let value = self.value(ty, dims);
        self.push_dense(result, &kept, value, update);
    }

    fn search_by_select(&mut self, dims: &[Dim]) {
        use Function::*;
        let (kept, reduced) = self.split(dims);
        let ty = self.c().weighted(&[(60, Type::F32), (10, Type::F64), (20, Type::I32), (10, Type::I8)]);
        let (extremum, comparison) = self.c().weighted(&[
            (4, (MaxSigned, Gt)),
            (4, (MinSigned, Lt)),
            (1, (MaxSigned, Ge)),
            (1, (MinSigned, Le)),
        ]);
        let (value, counter) = (self.value(ty, dims), self.c().pick(&reduced));
        self.push_dense(ty, &kept, value, Update::Reduce(extremum, reduced));
        let position_type = self.c().pick(&[Type::I64, Type::I32]);
        self.push_dense(position_type, &kept, value, Update::Position(comparison, counter));
    }

    fn scatter(&mut self, dims: &[Dim]) {
        let (mut kept, mut reduced) = self.split(dims);
        if self.theme == Theme::LongScatter && self.c().percent(85) {
            (kept, reduced) = (dims[1..].to_vec(), vec![dims[0]]);
        }
        let mut axes =
            kept.iter().map(|&dim| (self.formula.dimensions[dim], Subscript::of(dim))).collect_vec();
        for _ in 0..self.c().weighted(&[(85, 1), (15, 2)]) {
            // A kept dimension in the subscript is a batch, and a reduced one outside it is an ordinary sum.
            let mut own = vec![reduced[0]];
            own.extend(reduced[1..].iter().filter(|_| self.g.c.percent(70)));
            own.extend(kept.iter().filter(|_| self.g.c.percent(25)));
            let most = self.c().pick(&[3, 12, 12, 100]).min(self.room_beside(&kept));
            let symbol = self.any_symbol(most);
            axes.insert(0, (symbol, self.subscript(symbol, &own, false, 2)));
        }
        self.c().disorder(40, &mut axes);
        let (axes, subscripts): (Vec<_>, Vec<_>) = axes.into_iter().unzip();
        let from_data = subscripts.iter().filter_map(|subscript| subscript.data).collect_vec();
        let reached = self.formula.dims_of(&subscripts, &from_data);
        let (mut update, mut ty, result) = self.reducer(reduced);
        let mut own = dims.to_vec();
        if self.c().percent(20) {
            (update, ty, own) = (Update::Store, result, reached);
        } else if update == Update::Add && self.c().percent(15) {
            // A histogram: the value has none of the dimensions that choose the target.
            own = kept;
        }
        let mut value = self.value(ty, &own);
        if update == Update::Store && matches!(self.formula.terms[value].kind, TermKind::Reduce(..)) {
            value = self.beside_constant(value);
        }
        self.push_output(Output { ty: result, axes, subscripts, value, update });
    }

    fn push_dense(&mut self, ty: Type, kept: &[Dim], value: TermId, update: Update) {
        let axes = kept.iter().map(|&dim| self.formula.dimensions[dim]).collect();
        let subscripts = kept.iter().copied().map(Subscript::of).collect();
        self.push_output(Output { ty, axes, subscripts, value, update });
    }

    fn push_output(&mut self, output: Output) {
        let (ty, shape) = (output.ty, self.formula.shape(&output.axes));
        let is_replaced = match output.update {
            Update::Reduce(function, _) => is_search(function),
            _ => output.update == Update::Store && !output.scatters(),
        };
        let array = if self.g.program.on_memrefs || self.c().percent(35) {
            let contents = self.contents(ty);
            self.g.destination_argument(ty, &shape, contents)
        } else {
            let like = output.axes.iter().map(|&symbol| self.axis_of(symbol)).collect_vec();
            let fresh = self.g.allocate(ty, &shape, &like);
            if is_replaced { fresh } else { self.g.fill(fresh, start(&output)) }
        };
        self.outputs.push(array);
        self.formula.outputs.push(output);
    }

    fn axis_of(&self, symbol: Symbol) -> Option<Size> {
        let mut inputs = self.formula.inputs.iter().zip(&self.inputs);
        inputs.find_map(|(input, &id)| Some(Size::Axis(id, input.axes.iter().position(|&it| it == symbol)?)))
    }
}

/// What a user would fill the output with.
fn start(output: &Output) -> f64 {
    use Function::*;
    let far = if output.ty.is_float() { f64::INFINITY } else { 101.0 };
    match output.update {
        Update::Reduce(MaxSigned | Logaddexp, _) => -far,
        Update::Reduce(MinSigned, _) => far,
        Update::Reduce(Mul, _) => 1.0,
        Update::Reduce(MinUnsigned | BitwiseAnd, _) | Update::Position(..) | Update::Store => -1.0,
        _ => 0.0,
    }
}
