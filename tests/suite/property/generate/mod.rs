//! Draws valid programs, and the options to compile them with.

mod arrays;
mod body;
mod formula;
mod nest;
mod op;
mod softmax;

use super::{
    choices::Choices,
    model::{Case, Contents, Id, Program},
};
use nest::Kind;
use rlinalg::{
    runtime::host::Cpu,
    scalar::ElementType as Type,
    target::{Core, Isa, Target},
};

const TYPES: [(u32, Type); 9] = [
    (45, Type::F32),
    (10, Type::F64),
    (13, Type::I32),
    (10, Type::I8),
    (6, Type::I16),
    (4, Type::I64),
    (5, Type::F16),
    (5, Type::BF16),
    (2, Type::I1),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Profile {
    /// One op of any kind, mostly small.
    Op,
    /// Several, with pads, slices, reshapes, concatenations and softmaxes between.
    Chain,
    /// One op with a common body, past the sizes at which the planner splits sums and tests for NaN apart.
    Large,
    /// One op with nested reductions, subscripts from data, borders or complex numbers.
    Formula,
}

struct Generator<'a> {
    c: &'a mut Choices,
    program: Program,
    /// The arrays whose elements are defined, which later ops may read.
    available: Vec<Id>,
    /// Roughly the most points that one op's loops have.
    budget: usize,
    profile: Profile,
    dynamic: bool,
    strided: bool,
}

pub fn case(c: &mut Choices, profile: Profile) -> Case {
    let (threads, strict_fp) = (c.weighted(&[(50, 1), (30, 2), (12, 3), (8, 7)]), c.percent(12));
    let (target, data_seed) = (target(c), c.below(1000) as u64);
    let on_memrefs = c.percent(if profile == Profile::Chain { 15 } else { 50 });
    let budget = match profile {
        Profile::Op => c.weighted(&[(15, 100), (40, 3_000), (43, 30_000), (2, 400_000)]),
        Profile::Chain => c.weighted(&[(10, 100), (40, 2_000), (47, 15_000), (3, 200_000)]),
        Profile::Large => 500_000,
        Profile::Formula => c.weighted(&[(20, 100), (48, 3_000), (28, 20_000), (4, 150_000)]),
    };
    let (dynamic, strided) = (c.percent(30), c.percent(if on_memrefs { 45 } else { 10 }));
    let program = Program { on_memrefs, ..Program::default() };
    let mut generator = Generator { c, program, available: Vec::new(), budget, profile, dynamic, strided };
    if profile == Profile::Formula {
        generator.formula();
    } else {
        generator.chain();
    }
    Case { program: generator.program, threads, strict_fp, target, data_seed }
}

/// Small caches and cheap threads bring blocking, packing and threads within reach of small cases.
pub fn target(c: &mut Choices) -> Option<Target> {
    let isa = c.weighted(&[
        (60, None),
        (10, Some(Isa::Avx2)),
        (12, Some(Isa::Avx512)),
        (12, Some(Isa::Neon)),
        (6, Some(Isa::Sse)),
    ]);
    let target = isa.map(Target::generic);
    if !c.percent(55) {
        return target;
    }
    let l1_bytes = c.pick(&[512, 1024, 4096]);
    let (l2_bytes, cycles_per_thread) = (l1_bytes * c.pick(&[4, 16]), c.pick(&[1, 100]));
    let target = target.unwrap_or_else(|| Cpu::host().target.clone());
    let core = if c.percent(50) { with_other_costs(c, target.core) } else { target.core };
    Some(Target { l1_bytes, l2_bytes, cycles_per_thread, core, ..target })
}

/// Costs choose among plans that are all right, and other costs reach plans that are otherwise rare.
fn with_other_costs(c: &mut Choices, core: Core) -> Core {
    let mut table = serde_json::to_value(core).unwrap();
    let groups = table.as_object_mut().unwrap().values_mut().filter_map(|group| group.as_object_mut());
    for quantity in groups.flat_map(|group| group.values_mut()) {
        *quantity = (quantity.as_f64().unwrap() * c.pick(&[1.0, 0.5, 2.0, 0.25, 4.0])).into();
    }
    Core { name: "OTHER_COSTS", ..serde_json::from_value(table).unwrap() }
}

impl Generator<'_> {
    fn chain(&mut self) {
        let mut kind = self.kind();
        let ty = if self.profile == Profile::Large && self.c.percent(40) {
            Type::F32
        } else {
            self.c.weighted(&TYPES)
        };
        let (shape, contents) = (self.shape(kind), self.contents());
        let first = self.argument(ty, &shape, contents);
        self.available.push(first);
        let mut results = self.apply(kind, first);
        for _ in 1..if self.profile == Profile::Chain {
            self.c.weighted(&[(30, 2), (30, 3), (20, 4), (20, 6)])
        } else {
            1
        } {
            self.available.extend(&results);
            // The last result feeds the next op, or else may join it, as a row's sum joins the row.
            let back = if self.c.percent(30) { self.c.below(self.available.len()) } else { 0 };
            let source = self.available[self.available.len() - 1 - back];
            results.retain(|&id| (id != source && self.c.percent(50)) || self.c.percent(8));
            self.program.results.extend(results);
            kind = if self.c.percent(35) { Kind::Elementwise } else { self.kind() };
            if self.program.arrays[source].count() > 2 * self.budget {
                kind = Kind::Reduction;
            }
            let source = self.viewed(source, kind);
            results = self.apply(kind, source);
        }
        if let [last] = &mut results[..]
            && self.profile == Profile::Chain
            && self.c.percent(40)
        {
            *last = self.viewed(*last, Kind::Elementwise);
        }
        self.program.results.extend(results);
        if self.program.on_memrefs {
            self.program.results.clear();
        }
    }

    fn kind(&mut self) -> Kind {
        use Kind::*;
        if self.profile == Profile::Large {
            return self.c.weighted(&[(55, Contraction), (20, Reduction), (20, Window), (8, Pool)]);
        }
        self.c.weighted(&[
            (20, Elementwise),
            (18, Reduction),
            (30, Contraction),
            (16, Window),
            (4, Pool),
            (6, Stencil),
            (8, Wild),
        ])
    }

    fn viewed(&mut self, source: Id, kind: Kind) -> Id {
        let array = &self.program.arrays[source];
        if self.program.on_memrefs || array.shape.is_empty() {
            return source;
        }
        let pads = if matches!(kind, Kind::Window | Kind::Pool | Kind::Stencil) { 60 } else { 5 };
        let (slices, reshapes) = (5 * u32::from(array.count() > 0), 12 * u32::from(array.shape.len() < 5));
        let unchanged: fn(&mut Self, Id) -> Id = |_, id| id;
        let softmaxes = 12 * u32::from(array.ty.is_float());
        let views = [
            (70, unchanged),
            (pads, Self::pad),
            (slices, Self::slice),
            (reshapes, Self::reshape),
            (8, Self::concat),
            (softmaxes, Self::softmax),
        ];
        self.c.weighted(&views)(self, source)
    }

    /// Of the first argument.
    fn shape(&mut self, kind: Kind) -> Vec<usize> {
        let rank = self.c.weighted(&[(14, 1), (42, 2), (26, 3), (15, 4), (2, 5), (1, 0)]);
        let share = match kind {
            Kind::Contraction => 0.7,
            Kind::Window | Kind::Pool => 0.8,
            Kind::Wild => 0.8,
            _ => 0.95,
        };
        let mut room = (self.budget as f64).powf(share);
        let mut shape = Vec::new();
        for left in (1..=rank).rev() {
            let size =
                self.c.size(room.powf((1.4 / left as f64).min(1.0)) as usize, self.profile == Profile::Large);
            room /= size as f64;
            shape.push(if self.c.percent(1) { 0 } else { size });
        }
        self.c.disorder(60, &mut shape);
        shape
    }

    fn input_type(&mut self, usual: Type) -> Type {
        if self.c.percent(10) { self.c.weighted(&TYPES) } else { usual }
    }

    fn result_type(&mut self, source: Type) -> Type {
        let wider = match source {
            Type::I8 | Type::I16 => Type::I32,
            Type::F16 | Type::BF16 => Type::F32,
            _ => source,
        };
        let usual = if self.c.percent(60) { wider } else { source };
        self.input_type(usual)
    }

    fn contents(&mut self) -> Contents {
        use Contents::*;
        self.c.weighted(&[
            (35, Whole(-3, 3)),
            (20, Whole(-50, 50)),
            (8, Whole(-90, -1)),
            (7, Whole(1, 9)),
            (if self.profile == Profile::Large { 50 } else { 15 }, Special),
            (15, Wide),
        ])
    }
}
