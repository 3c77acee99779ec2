//! The calls, comparisons and memory ops that both kernels and the code around them are made of.

use super::{Builder, Predicate, Value, results};
use crate::scalar::ElementType;
use melior::ir::{
    Attribute, Type,
    attribute::{DenseI32ArrayAttribute, FlatSymbolRefAttribute, IntegerAttribute, TypeAttribute},
};

impl<'c> Builder<'c> {
    pub fn pointer_type(&self) -> Type<'c> {
        melior::dialect::llvm::r#type::pointer(self.context, 0)
    }

    pub fn word_type(&self) -> Type<'c> {
        self.element_type(ElementType::I64)
    }

    pub fn word_attribute(&self, value: i64) -> Attribute<'c> {
        IntegerAttribute::new(self.word_type(), value).into()
    }

    /// An attribute that the C API has no constructor for.
    pub fn parse_attribute(&self, text: &str) -> Attribute<'c> {
        Attribute::parse(self.context, text).expect("its dialect is loaded")
    }

    pub fn call(&self, function: &str, arguments: &[Value<'c>], returned: &[Type<'c>]) -> Vec<Value<'c>> {
        let callee = FlatSymbolRefAttribute::new(self.context, function);
        results(self.op("func.call", arguments).attribute("callee", callee).build(returned))
    }

    /// Compares two integers, or two vectors of them lane by lane.
    pub fn compare(&self, predicate: Predicate, lhs: Value<'c>, rhs: Value<'c>) -> Value<'c> {
        let mut op =
            self.op("arith.cmpi", &[lhs, rhs]).attribute("predicate", self.word_attribute(predicate as i64));
        op.op = op.op.enable_result_type_inference();
        results(op.build(&[]))[0]
    }

    /// `pointer` moved by a number of bytes.
    pub fn advance(&self, pointer: Value<'c>, bytes: Value<'c>) -> Value<'c> {
        self.advance_by(pointer, bytes, self.element_type(ElementType::I8), self.pointer_type())
    }

    /// Moves a pointer by `count` times the size of `unit`. A vector of counts gives a vector of pointers.
    pub fn advance_by(
        &self,
        pointer: Value<'c>,
        count: Value<'c>,
        unit: Type<'c>,
        result: Type<'c>,
    ) -> Value<'c> {
        const FROM_OPERAND: i32 = i32::MIN;
        self.op("llvm.getelementptr", &[pointer, count])
            .attribute("rawConstantIndices", DenseI32ArrayAttribute::new(self.context, &[FROM_OPERAND]))
            .attribute("elem_type", TypeAttribute::new(unit))
            .value(result)
    }

    /// Memory is assumed to be aligned to nothing: pairs of bytes are loaded from odd addresses too.
    pub fn load(&self, pointer: Value<'c>, ty: Type<'c>) -> Value<'c> {
        self.op("llvm.load", &[pointer]).attribute("alignment", self.word_attribute(1)).value(ty)
    }

    pub fn store(&self, value: Value<'c>, pointer: Value<'c>) {
        self.op("llvm.store", &[value, pointer]).attribute("alignment", self.word_attribute(1)).build(&[]);
    }

    /// Room on the stack.
    pub fn stack(&self, bytes: i64, alignment: i64) -> Value<'c> {
        self.op("llvm.alloca", &[self.int(bytes, self.word_type())])
            .attribute("elem_type", TypeAttribute::new(self.element_type(ElementType::I8)))
            .attribute("alignment", self.word_attribute(alignment))
            .value(self.pointer_type())
    }
}
