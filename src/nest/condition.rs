//! Comparisons of indices and sizes, which may be settled while planning or left to the running program.

use super::Poly;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IndexCondition {
    /// The condition holds where this is at least zero.
    margin: Poly,
}

impl IndexCondition {
    /// Whether it holds, if that is the same for all values of the parameters.
    pub fn known(&self) -> Option<bool> {
        self.margin.constant().map(|margin| margin >= 0)
    }

    /// A number that is at least zero exactly where the condition holds.
    pub fn margin(&self) -> &Poly {
        &self.margin
    }

    pub fn not(&self) -> Self {
        Self { margin: &self.margin * -1 - 1 }
    }

    pub fn or(&self, other: &Self) -> Self {
        Self { margin: self.margin.greatest(&other.margin) }
    }

    pub fn all(conditions: Vec<Self>) -> Self {
        if conditions.iter().any(|condition| condition.known() == Some(false)) {
            return false.into();
        }
        let margins = conditions.into_iter().map(|condition| condition.margin);
        Self { margin: margins.reduce(|least, margin| least.least(&margin)).unwrap_or_default() }
    }
}

impl From<bool> for IndexCondition {
    fn from(holds: bool) -> Self {
        Self { margin: if holds { 0 } else { -1 }.into() }
    }
}

impl Poly {
    pub fn is_at_least(&self, other: impl Into<Self>) -> IndexCondition {
        IndexCondition { margin: self - other }
    }

    pub fn is_at_most(&self, other: impl Into<Self>) -> IndexCondition {
        other.into().is_at_least(self)
    }

    pub fn is_above(&self, other: impl Into<Self>) -> IndexCondition {
        self.is_at_least(other.into() + 1)
    }

    pub fn differs_from(&self, other: impl Into<Self>) -> IndexCondition {
        let other = other.into();
        other.is_above(self).or(&self.is_above(&other))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conditions_agree_with_the_integers() {
        let (x, y) = (Poly::param(0), Poly::param(1));
        for (a, b) in itertools::iproduct!(-2..=2, -2..=2) {
            let holds = |condition: IndexCondition| condition.margin().estimate(&[a, b]) >= 0;
            assert_eq!(holds(x.is_at_least(&y)), a >= b);
            assert_eq!(holds(x.is_at_most(&y)), a <= b);
            assert_eq!(holds(x.is_above(&y)), a > b);
            assert_eq!(holds(x.differs_from(&y)), a != b);
            assert_eq!(holds(IndexCondition::all(vec![x.is_above(0), y.is_above(0)])), a > 0 && b > 0);
        }
    }

    #[test]
    fn one_false_condition_settles_all() {
        let open = Poly::param(0).is_above(3);
        assert_eq!(open.known(), None);
        assert_eq!(IndexCondition::all(vec![open, false.into()]).known(), Some(false));
        assert_eq!(IndexCondition::all(Vec::new()).known(), Some(true));
    }
}
