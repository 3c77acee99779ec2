//! The branches and loops of `scf`.

use super::{Builder, Value, results};
use melior::ir::{Region, Type, ValueLike};

impl<'c> Builder<'c> {
    /// A branch without results, whose other side is empty.
    pub fn when(&self, condition: Value<'c>, then: impl FnOnce(&Self)) {
        let (region, inside, _) = self.region(&[]);
        then(&inside);
        inside.op("scf.yield", &[]).build(&[]);
        self.op("scf.if", &[condition]).region(region).region(Region::new()).build(&[]);
    }

    /// A branch, and its results. Each side gives values of the same types.
    pub fn branch(
        &self,
        condition: Value<'c>,
        then: impl FnOnce(&Self) -> Vec<Value<'c>>,
        otherwise: impl FnOnce(&Self) -> Vec<Value<'c>>,
    ) -> Vec<Value<'c>> {
        let ((first, if_true, _), (second, if_false, _)) = (self.region(&[]), self.region(&[]));
        let values = then(&if_true);
        if_true.op("scf.yield", &values).build(&[]);
        if_false.op("scf.yield", &otherwise(&if_false)).build(&[]);
        results(self.op("scf.if", &[condition]).region(first).region(second).build(&types_of(&values)))
    }

    /// A nest of loops, each with its first index, its end and its step. `body` takes the indices and the carried
    /// values, and gives the next values. This gives the last.
    pub fn loops(
        &self,
        ranges: &[[Value<'c>; 3]],
        initial: &[Value<'c>],
        body: impl FnOnce(&Self, &[Value<'c>], &[Value<'c>]) -> Vec<Value<'c>>,
    ) -> Vec<Value<'c>> {
        let types = types_of(initial);
        let (mut inside, mut carried) = (*self, initial.to_vec());
        let (mut indices, mut levels) = (Vec::new(), Vec::new());
        for range in ranges {
            let (region, deeper, arguments) =
                inside.region(&[&[Type::index(self.context)], &types[..]].concat());
            let operands = [&range[..], &carried].concat();
            levels.push((deeper, results(inside.op("scf.for", &operands).region(region).build(&types))));
            indices.push(arguments[0]);
            (inside, carried) = (deeper, arguments[1..].to_vec());
        }
        levels.into_iter().rev().fold(body(&inside, &indices, &carried), |next, (inside, last)| {
            inside.op("scf.yield", &next).build(&[]);
            last
        })
    }
}

fn types_of<'c>(values: &[Value<'c>]) -> Vec<Type<'c>> {
    values.iter().map(ValueLike::r#type).collect()
}
