//! The signatures of the functions that units define and call.

use super::Scope;
use crate::{
    mlir::builder::{Builder, NewOp, Value},
    plan::Kernel,
};
use melior::ir::{
    Region, Type,
    attribute::{ArrayAttribute, StringAttribute, TypeAttribute},
    r#type::FunctionType,
};

/// The parameters of a function: pointers, and then numbers. It has no results.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Parameters {
    pub pointers: usize,
    pub numbers: usize,
}

/// Whether what a function writes through one of its pointers can be reached through another.
#[derive(Clone, Copy)]
pub enum Aliasing {
    Never,
    Possible,
}

impl Parameters {
    /// `(frame, begin, end, worker)`
    pub const OF_TASK: Self = Self { pointers: 1, numbers: 3 };

    /// `(buffers..., scratch, kept, fault, parameters..., end of the tasks, first task)`
    pub fn of_kernel(kernel: &Kernel) -> Self {
        Self { pointers: kernel.buffers + 3, numbers: kernel.params + 2 }
    }

    fn types<'c>(self, builder: &Builder<'c>) -> Vec<Type<'c>> {
        [vec![builder.pointer_type(); self.pointers], vec![builder.word_type(); self.numbers]].concat()
    }

    pub fn function_type<'c>(self, builder: &Builder<'c>) -> Type<'c> {
        FunctionType::new(builder.context, &self.types(builder), &[]).into()
    }

    pub fn declare(self, module: &Builder, name: &str) {
        self.function(module, name, Region::new()).build(&[]);
    }

    fn function<'c>(self, module: &Builder<'c>, name: &str, body: Region<'c>) -> NewOp<'c> {
        (module.op("func.func", &[]).region(body))
            .attribute("sym_name", StringAttribute::new(module.context, name))
            .attribute("sym_visibility", StringAttribute::new(module.context, "private"))
            .attribute("function_type", TypeAttribute::new(self.function_type(module)))
    }

    /// The numbers become the parameters of the scope that `body` gets.
    pub fn define<'c>(
        self,
        module: &Builder<'c>,
        name: &str,
        aliasing: Aliasing,
        body: impl FnOnce(&mut Scope<'c>, Vec<Value<'c>>),
    ) {
        let (region, inside, mut arguments) = module.region(&self.types(module));
        body(&mut Scope::new(inside, arguments.split_off(self.pointers)), arguments);
        inside.op("func.return", &[]).build(&[]);
        let [unaliased, plain] = ["{llvm.noalias}", "{}"].map(|text| module.parse_attribute(text));
        let pointer = match aliasing {
            Aliasing::Never => unaliased,
            Aliasing::Possible => plain,
        };
        let argument_attributes = [vec![pointer; self.pointers], vec![plain; self.numbers]].concat();
        self.function(module, name, region)
            .attribute("arg_attrs", ArrayAttribute::new(module.context, &argument_attributes))
            // Two objects that `compile` made may hold the same unit, and end in one program.
            .attribute("llvm.linkage", module.parse_attribute("#llvm.linkage<weak_odr>"))
            .build(&[]);
    }
}
