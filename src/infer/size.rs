//! A size together with the way that it follows from other sizes, for callers that trace with symbols.

use crate::affine::{Expr, Poly};

#[derive(Clone, Debug)]
pub struct Size {
    pub value: i64,
    /// Its parameters are the sizes that the call gives, numbered in the order of the operands and their axes.
    /// `None` if the value was found by trying.
    pub formula: Option<Poly>,
}

impl Size {
    pub fn fixed(value: i64) -> Self {
        Self { value, formula: Some(value.into()) }
    }

    pub fn max(self, other: Self) -> Self {
        let formula = self.formula.zip(other.formula).map(|(own, other)| own.greatest(&other));
        Self { value: self.value.max(other.value), formula }
    }

    /// The value of a declared size such as `S.N // 2`, which is at least zero.
    pub fn declared(size: &Expr, of_symbol: impl Fn(usize) -> Option<Self>) -> Option<Self> {
        let value = size.bind_symbols(|symbol| Some(of_symbol(symbol)?.value)).ok()?.as_const()?.max(0);
        let formula = || {
            let symbols = Vec::from_iter(size.symbols());
            let formulas: Vec<_> = symbols.iter().map(|&it| of_symbol(it)?.formula).collect::<Option<_>>()?;
            // A polynomial has no symbols, so those that vary pass through it as loops.
            let stand_in = |leaf: &Expr| {
                let position = symbols.binary_search(&leaf.as_symbol()?).ok()?;
                Some(formulas[position].constant().map_or(Expr::Dim(position), Expr::Const))
            };
            let formula = Poly::from_affine(&size.substitute(&stand_in))?.at(&formulas);
            Some(if formula.is_natural() { formula } else { formula.greatest(&0.into()) })
        };
        Some(Self { value, formula: formula() })
    }
}

/// One past the greatest value of `index`.
pub fn reach(index: &Expr, loops: &[Option<Size>]) -> Option<Poly> {
    let [_, greatest] = extremes(index, loops)?;
    Some(greatest + 1)
}

/// The most steps of `dim`, whose size is not known, for which `index` stays below `size` and not below zero.
pub fn most_steps(index: &Expr, dim: usize, size: &Size, loops: &[Option<Size>]) -> Option<Poly> {
    let [least, greatest] = extremes(index, loops)?;
    let step = Poly::from_affine(index)?.step(dim)?.constant().filter(|&step| step != 0)?;
    let room = if step > 0 { size.formula.as_ref()? - 1 - greatest } else { least };
    Some(room.floor_div(step.checked_abs()?) + 1)
}

/// A loop whose size is not known stays at its first step.
fn extremes(index: &Expr, loops: &[Option<Size>]) -> Option<[Poly; 2]> {
    let used = index.dims();
    let extent = |(dim, size): (usize, &Option<Size>)| match size {
        Some(size) if used.contains(&dim) => size.formula.clone(),
        _ => Some(1.into()),
    };
    Poly::from_affine(index)?.extremes(&loops.iter().enumerate().map(extent).collect::<Option<Vec<_>>>()?)
}
