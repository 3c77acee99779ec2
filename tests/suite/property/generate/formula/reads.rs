//! The ways to read an input: plainly, through a window, past its border, or at subscripts from data.

use super::{Draft, Theme};
use crate::property::{
    formula::{Border, Dim, Input, Subscript, Symbol, TermId, TermKind},
    model::{Contents, Division, Index},
};
use itertools::Itertools;
use rlinalg::{scalar::ElementType as Type, spec::Function};

/// Each axis of an input, and where it is read.
type Axes = Vec<(Symbol, Subscript)>;

impl Draft<'_, '_> {
    pub(super) fn read(&mut self, ty: Type, dims: &[Dim], depth: usize) -> TermId {
        let borders = self.weight(Theme::Border, 200, 6) * u32::from(!dims.is_empty());
        let gathers = self.weight(Theme::Gather, 150, 6) + self.weight(Theme::Border, 25, 0);
        match self.c().weighted(&[(100, 0), (4 * u32::from(dims.len() > 1), 1), (borders, 2), (gathers, 3)]) {
            0 => self.plain_read(ty, dims, None),
            1 => self.window(ty, dims),
            2 => self.stencil(ty, dims),
            _ => self.gather(ty, dims, None, depth),
        }
    }

    /// With `contents` the input is a new one. Without, it may be any that fits.
    fn element(
        &mut self,
        ty: Type,
        axes: Axes,
        border: Option<Border>,
        contents: Option<Contents>,
    ) -> TermId {
        let (axes, subscripts): (Vec<_>, Vec<_>) = axes.into_iter().unzip();
        let fits = |input: &Input| {
            input.ty == ty && input.axes == axes && (input.border.is_some() || border.is_none())
        };
        let earlier = self.formula.inputs.iter().position(fits).filter(|_| contents.is_none());
        let input = earlier.filter(|_| self.c().percent(50)).unwrap_or_else(|| {
            let contents = contents.unwrap_or_else(|| self.contents(ty));
            self.add_input(Input { ty, axes, border, lends_to: None }, contents)
        });
        self.push(ty, TermKind::Read(input, subscripts))
    }

    fn plain_axes(&self, dims: &[Dim]) -> Axes {
        dims.iter().map(|&dim| (self.formula.dimensions[dim], Subscript::of(dim))).collect()
    }

    pub(super) fn plain_read(&mut self, ty: Type, dims: &[Dim], contents: Option<Contents>) -> TermId {
        let mut axes = self.plain_axes(dims);
        self.c().disorder(30, &mut axes);
        self.element(ty, axes, None, contents)
    }

    /// Two dimensions share an axis that is just long enough.
    fn window(&mut self, ty: Type, dims: &[Dim]) -> TermId {
        let (step, last) = (self.c().between(1, 2), |dim| self.formula.size(dim).saturating_sub(1));
        let symbol = self.symbol(last(dims[0]) * step + last(dims[1]) + 1);
        let affine = Index { terms: vec![(dims[0], step as i64), (dims[1], 1)], ..Index::default() };
        let axes = [vec![(symbol, Subscript { affine, data: None })], self.plain_axes(&dims[2..])].concat();
        self.element(ty, axes, None, None)
    }

    fn border(&mut self, ty: Type) -> Border {
        use Border::*;
        let numbers: &[f64] = match ty {
            Type::I1 => &[0.0, 1.0],
            Type::Float(_) => &[0.0, 0.0, 2.5, f64::NEG_INFINITY],
            _ => &[0.0, 7.0, -1.0],
        };
        let number = self.c().pick(numbers);
        self.c().pick(&[Constant(number), Edge, Wrap, Reflect, Symmetric])
    }

    /// The sum of a few reads of one input with a border, each shifted in its own way.
    fn stencil(&mut self, ty: Type, dims: &[Dim]) -> TermId {
        let (mut axes, mut left) = (Axes::new(), dims.to_vec());
        self.c().disorder(30, &mut left);
        while !left.is_empty() {
            axes.push(self.bordered_axis(&mut left));
        }
        let (border, shifted) = (self.border(ty), self.shifted(&axes));
        let mut sum = self.element(ty, shifted, Some(border), None);
        let TermKind::Read(input, _) = self.formula.terms[sum].kind else { unreachable!("it is a read") };
        for _ in 0..self.c().weighted(&[(50, 0), (25, 1), (15, 2), (10, 4)]) {
            let subscripts = self.shifted(&axes).into_iter().map(|(_, subscript)| subscript).collect();
            let next = self.push(ty, TermKind::Read(input, subscripts));
            sum = self.call(Function::Add, &[sum, next]);
        }
        sum
    }

    /// Takes its dimensions from `left`: one, or two as a window.
    fn bordered_axis(&mut self, left: &mut Vec<Dim>) -> (Symbol, Subscript) {
        let dim = left.remove(0);
        let step = self.c().weighted(&[(80, 1), (10, 2), (3, 3), (7, -1)]);
        let mut affine = Index { terms: vec![(dim, step)], ..Index::default() };
        if !left.is_empty() && self.c().percent(30) {
            let shortest = left.iter().position_min_by_key(|&&dim| self.formula.size(dim)).unwrap();
            affine.terms.push((left.remove(shortest), self.c().weighted(&[(70, 1), (15, 2), (15, -1)])));
        }
        if self.c().percent(4) {
            affine.division =
                Some((self.c().pick(&[Division::Floor, Division::Remainder]), self.c().pick(&[2, 3])));
        }
        let reach = self.formula.size(dim) * step.unsigned_abs() as usize;
        let symbol = match self.c().weighted(&[(65, 0), (15, 1), (20, 2)]) {
            0 => self.formula.dimensions[dim],
            1 => self.any_symbol(3),
            _ => {
                let size = (reach + self.c().below(5)).saturating_sub(2).max(1);
                self.symbol(size)
            }
        };
        (symbol, Subscript { affine, data: None })
    }

    /// Mostly by a few elements, and sometimes by several times the axis.
    fn shifted(&mut self, axes: &Axes) -> Axes {
        let mut axes = axes.clone();
        for (symbol, subscript) in &mut axes {
            let most = self.g.c.weighted(&[(25, 0), (55, 2), (20, 3 * self.formula.sizes[*symbol] + 3)]);
            subscript.affine.offset = self.c().between(0, most) as i64 * self.c().pick(&[1, -1]);
        }
        axes
    }

    /// A table with `contents` has no border, whose number might be none of them.
    pub(super) fn gather(
        &mut self,
        ty: Type,
        dims: &[Dim],
        contents: Option<Contents>,
        depth: usize,
    ) -> TermId {
        let chance = self.weight(Theme::Border, 90, 20);
        let border = (contents.is_none() && self.c().percent(chance)).then(|| self.border(ty));
        let (direct, through_data): (Vec<_>, Vec<_>) = dims.iter().partition(|_| self.g.c.percent(35));
        let mut axes = self.plain_axes(&direct);
        for count in 0..self.c().weighted(&[(75, 1), (20, 2), (5, 3)]) {
            let mut own = through_data.clone();
            own.retain(|_| count == 0 || self.g.c.percent(70));
            own.extend(direct.iter().filter(|_| self.g.c.percent(20)));
            let room = if count == 0 { self.room_beside(&direct) } else { 6 };
            let most = self.c().pick(&[4, 20, 20, 300]).min(room);
            let earlier = self
                .subscripts
                .iter()
                .find(|(_, term)| own.iter().sorted().eq(&self.formula.terms[*term].dims));
            let symbol = earlier
                .map(|it| it.0)
                .filter(|&symbol| self.c().percent(50) && self.formula.sizes[symbol] <= room)
                .unwrap_or_else(|| self.any_symbol(most));
            axes.insert(0, (symbol, self.subscript(symbol, &own, border.is_some(), depth)));
        }
        self.c().disorder(35, &mut axes);
        self.element(ty, axes, border, contents)
    }
}
