//! The edits that make a case simpler. Each keeps the program well typed, and the evaluator refuses the rest.

use super::{
    evaluate,
    model::{Arguments, Array, Block, Case, Container, Element, Id, Kind, Op, Program, Spelling, Type},
};
use itertools::Itertools;

/// An op is named by its position in [`Program::walk`].
pub enum Edit {
    Prune,
    Setting(fn(&mut Case)),
    /// Returns these values instead.
    Return(Vec<Id>),
    Remove(usize),
    /// Puts one of the op's regions in its place, to run once.
    Inline {
        op: usize,
        region: usize,
    },
    /// Uses the second value in place of the first.
    Forward(Id, Id),
    /// Uses a constant in place of a value: what that was when it was first computed.
    Freeze(Id),
    WriteAsScf(usize),
}

/// Those that can remove the most come first.
pub fn edits(case: &Case) -> Vec<Edit> {
    let (program, ops) = (&case.program, case.program.walk());
    let main = &program.functions[0].body;
    let is_plain = |&id: &Id| {
        matches!(program.types[id].container, Container::Tensor | Container::Scalar)
            && program.types[id].element != Element::I1
    };
    let mut edits = vec![Edit::Prune];
    edits.extend((0..ops.len()).rev().map(Edit::Remove));
    if main.yields.len() > 1 {
        edits.extend(main.yields.iter().map(|&id| Edit::Return(vec![id])));
        edits.extend(main.yields.iter().copied().combinations(main.yields.len() - 1).map(Edit::Return));
    }
    let is_new_tensor = |id: &Id| {
        program.types[*id].container == Container::Tensor && is_plain(id) && !main.yields.contains(id)
    };
    let computed =
        main.ops.iter().filter(|op| !matches!(op.kind, Kind::Constant(_))).flat_map(|op| op.results.clone());
    edits.extend(computed.filter(is_new_tensor).map(|id| Edit::Return(vec![id])));
    for (number, op) in ops.iter().enumerate() {
        let regions = match op.kind {
            Kind::If(_) | Kind::Switch(_) | Kind::ExecuteRegion | Kind::For => op.regions.len(),
            Kind::While(_) => 1,
            _ => 0,
        };
        edits.extend((0..regions).map(|region| Edit::Inline { op: number, region }));
    }
    // The last values go first, since those before them may then be unused.
    for containers in [&[Container::Tensor, Container::Vector][..], &[Container::Scalar]] {
        for op in ops.iter().rev().filter(|op| !matches!(op.kind, Kind::Constant(_))) {
            let carried = op.regions.iter().filter(|_| matches!(op.kind, Kind::For | Kind::While(_)));
            let values = op.results.iter().chain(carried.flat_map(|region| &region.arguments));
            for &id in values.filter(|&&id| containers.contains(&program.types[id].container)) {
                let alike =
                    op.operands.iter().unique().filter(|&&other| program.types[other] == program.types[id]);
                edits.extend(alike.map(|&other| Edit::Forward(id, other)));
                let is_frozen = matches!(op.kind, Kind::Cast)
                    && ops.iter().any(|other| is_constant(other, op.operands[0]));
                edits.extend((!is_frozen).then_some(Edit::Freeze(id)));
            }
        }
    }
    edits.extend((0..ops.len()).map(Edit::WriteAsScf));
    let settings: [fn(&mut Case); _] = [
        |case| case.settings.threads = 1,
        |case| case.settings.strict_fp = false,
        |case| case.settings.target = None,
        |case| case.settings.arguments = Arguments::General,
        |case| case.settings.also_plain_loops = false,
    ];
    edits.extend(settings.map(Edit::Setting));
    edits
}

fn is_constant(op: &Op, id: Id) -> bool {
    matches!(op.kind, Kind::Constant(_)) && op.results == [id]
}

impl Edit {
    /// `None` if it does not fit the case. What it gives may have no defined result.
    pub fn apply(&self, case: &Case) -> Option<Case> {
        let mut edited = case.clone();
        let uses = case.program.uses();
        let program = &mut edited.program;
        match *self {
            Self::Prune => *program = program.pruned(),
            Self::Setting(change) => change(&mut edited),
            Self::Return(ref values) => {
                program.functions[0].body.yields.clone_from(values);
                (program.pruned().size() < case.program.pruned().size()).then_some(())?;
            }
            Self::Remove(op) => {
                let is_unused = program.walk()[op].results.iter().all(|id| !uses.contains(id));
                is_unused.then(|| program.replace_op(op, Vec::new()))?;
            }
            Self::Inline { op, region } => program.inline(op, region),
            Self::Forward(id, _) | Self::Freeze(id) if !uses.contains(&id) => return None,
            Self::Forward(id, other) => program.replace_uses(id, other),
            Self::Freeze(id) => {
                program.freeze(id, evaluate::run(&case.program).ok()?.first_values[id].take()?)?
            }
            Self::WriteAsScf(number) => {
                let mut op = program.walk()[number].clone();
                let (Kind::If(spelling) | Kind::While(spelling) | Kind::Switch(spelling)) = &mut op.kind
                else {
                    return None;
                };
                *spelling = Spelling::Scf;
                program.replace_op(number, vec![op]);
            }
        }
        // A case that fails only with its unused ops keeps them, and loses them one by one.
        if case.program.pruned().size() == case.program.size() {
            edited.program = edited.program.pruned();
        }
        Some(edited)
    }
}

impl Program {
    fn replace_uses(&mut self, old: Id, new: Id) {
        self.each_block(&mut |block| {
            let uses = block.ops.iter_mut().flat_map(|op| &mut op.operands).chain(&mut block.yields);
            uses.filter(|id| **id == old).for_each(|id| *id = new);
        });
    }

    fn replace_op(&mut self, number: usize, mut ops: Vec<Op>) {
        let target: *const Op = self.walk()[number];
        let mut is_done = false;
        self.each_block(&mut |block| {
            if let Some(at) = block.ops.iter().position(|op| !is_done && std::ptr::eq(op, target)) {
                block.ops.splice(at..=at, ops.drain(..));
                is_done = true;
            }
        });
    }

    fn inline(&mut self, number: usize, region: usize) {
        let Op { kind, mut operands, results, mut regions } = self.walk()[number].clone();
        let Block { arguments, ops, mut yields } = regions.swap_remove(region);
        match kind {
            Kind::For => drop(operands.drain(1..3)),
            Kind::While(_) => drop(yields.remove(0)),
            _ => {}
        }
        self.replace_op(number, ops);
        for (old, new) in results.into_iter().zip(yields).chain(arguments.into_iter().zip(operands)) {
            self.replace_uses(old, new);
        }
    }

    /// The constant stands right after the value's definition.
    fn freeze(&mut self, id: Id, array: Array) -> Option<()> {
        array.numbers().ok()?;
        let ty = self.types[id].clone();
        let exact = Type { sizes: array.shape.iter().copied().map(Some).collect(), ..ty };
        let (mut ops, needs_cast) = (Vec::new(), exact != ty);
        let mut add = |kind, operands, ty| {
            self.types.push(ty);
            ops.push(Op { kind, operands, results: vec![self.types.len() - 1], regions: Vec::new() });
            self.types.len() - 1
        };
        let constant = add(Kind::Constant(array), Vec::new(), exact);
        let frozen = if needs_cast { add(Kind::Cast, vec![constant], ty) } else { constant };
        self.replace_uses(id, frozen);
        self.each_block(&mut |block| {
            let after = block.ops.iter().position(|op| op.results.contains(&id)).map(|at| at + 1);
            if let Some(at) = after.or(block.arguments.contains(&id).then_some(0)) {
                block.ops.splice(at..at, ops.drain(..));
            }
        });
        Some(())
    }
}
