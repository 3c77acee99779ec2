//! Plain pointers: into memrefs, onto the stack, and shared between threads.

use super::{Scope, vector::lanes_of};
use crate::{
    mlir::{
        builder::{NewOp, Value, results},
        inspect::DYNAMIC,
        types,
    },
    nest::Poly,
    scalar::ElementType,
};
use melior::{
    dialect::llvm,
    ir::{Type, ValueLike, r#type::MemRefType},
};

impl<'c> Scope<'c> {
    /// `pointer` plus some bytes. The constant is added last, where it becomes a displacement.
    pub fn offset(&mut self, pointer: Value<'c>, bytes: &Poly) -> Value<'c> {
        let parts = [bytes - bytes.offset(), bytes.offset().into()];
        parts.iter().filter(|&part| *part != 0.into()).fold(pointer, |pointer, part| {
            let bytes = self.index(part);
            self.builder.advance(pointer, bytes)
        })
    }

    /// The same pointer, of which LLVM does not know how it changes from step to step. It costs no instruction.
    pub fn hidden(&self, pointer: Value<'c>) -> Value<'c> {
        self.builder.op("llvm.intr.strip.invariant.group", &[pointer]).value(self.pointer_type())
    }

    pub fn load(&self, pointer: Value<'c>, ty: Type<'c>) -> Value<'c> {
        self.builder.load(pointer, ty)
    }

    pub fn store(&self, value: Value<'c>, pointer: Value<'c>) {
        self.builder.store(value, pointer);
    }

    /// Loads each lane of `mask` from so many units after `start`. The others are those of `rest`.
    pub fn gather(
        &self,
        start: Value<'c>,
        unit_bytes: u32,
        units: Value<'c>,
        mask: Value<'c>,
        rest: Value<'c>,
    ) -> Value<'c> {
        let lanes = lanes_of(units).expect("it is a vector");
        let pointers = Type::vector(&[lanes as u64], self.pointer_type());
        let pointers = self.builder.advance_by(
            start,
            units,
            llvm::r#type::array(self.ty(ElementType::I8), unit_bytes),
            pointers,
        );
        let op = self.builder.op("llvm.intr.masked.gather", &[pointers, mask, rest]);
        op.attribute("alignment", self.integer_attribute(1, ElementType::I32)).value(rest.r#type())
    }

    /// Stores one of the program's scalars as an array would hold it.
    pub fn store_scalar(&mut self, value: Value<'c>, pointer: Value<'c>) {
        let Some(ElementType::Complex(part)) = types::scalar_type(value.r#type()) else {
            return self.store(self.word(value), pointer);
        };
        let part = ElementType::Float(part);
        for (place, name) in (0..).zip(["complex.re", "complex.im"]) {
            let place = self.offset(pointer, &(place * part.bytes() as i64).into());
            self.store(self.builder.op(name, &[value]).value(self.ty(part)), place);
        }
    }

    /// Stores a word, after all that this thread wrote before.
    pub fn publish(&mut self, pointer: Value<'c>, word: i64) {
        const RELEASE: i64 = 5;
        let word = self.integer(word);
        self.atomic(self.builder.op("llvm.store", &[word, pointer]), RELEASE).build(&[]);
    }

    /// Loads a word, and with it all that was written before it was published.
    pub fn observe(&self, pointer: Value<'c>) -> Value<'c> {
        const ACQUIRE: i64 = 4;
        self.atomic(self.builder.op("llvm.load", &[pointer]), ACQUIRE).value(self.ty(ElementType::I64))
    }

    /// Makes a word at least `word`, without sign, whatever other threads do.
    pub fn raise(&self, pointer: Value<'c>, word: Value<'c>) {
        const UNSIGNED_MAX: i64 = 9;
        const MONOTONIC: i64 = 2;
        let op = self
            .builder
            .op("llvm.atomicrmw", &[pointer, word])
            .attribute("bin_op", self.builder.word_attribute(UNSIGNED_MAX));
        self.atomic(op, MONOTONIC).value(word.r#type());
    }

    fn atomic(&self, op: NewOp<'c>, ordering: i64) -> NewOp<'c> {
        op.attribute("ordering", self.builder.word_attribute(ordering))
            .attribute("alignment", self.builder.word_attribute(8))
    }

    pub fn prefetch(&self, pointer: Value<'c>) {
        // For reading, into the nearest cache, as data.
        let settings = [("rw", 0), ("hint", 3), ("cache", 1)].into_iter();
        let op = self.builder.op("llvm.intr.prefetch", &[pointer]);
        settings
            .fold(op, |op, (name, value)| op.attribute(name, self.integer_attribute(value, ElementType::I32)))
            .build(&[]);
    }

    /// A pointer to the first element of a strided memref.
    pub fn start_of(&mut self, memref: Value<'c>) -> Value<'c> {
        let address = self.address_of(memref);
        self.builder.op("llvm.inttoptr", &[address]).value(self.pointer_type())
    }

    pub fn address_of(&mut self, memref: Value<'c>) -> Value<'c> {
        let base = self
            .builder
            .op("memref.extract_aligned_pointer_as_index", &[memref])
            .value(self.ty(ElementType::Index));
        let offset = types::layout(memref.r#type()).and_then(|layout| layout.offset);
        let offset = offset.map_or_else(|| self.name(self.metadata(memref, 0)), Poly::from);
        let bytes = types::element_type(memref.r#type()).map_or(1, |ty| ty.bytes() as i64);
        let address = self.name(self.word(base)) + offset * bytes;
        self.index(&address)
    }

    /// One of a memref's offset, sizes and strides, in that order.
    pub fn metadata(&self, memref: Value<'c>, which: usize) -> Value<'c> {
        let rank = types::shape(memref.r#type()).map_or(0, |shape| shape.len());
        let mut types = vec![self.ty(ElementType::Index); 2 + 2 * rank];
        types[0] = MemRefType::new(types::element(memref.r#type()), &[], None, None).into();
        self.word(
            results(self.builder.op("memref.extract_strided_metadata", &[memref]).build(&types))[1 + which],
        )
    }

    /// A new memref of bytes.
    pub fn heap(&mut self, bytes: &Poly) -> Value<'c> {
        let size = self.size(bytes);
        let ty = MemRefType::new(self.ty(ElementType::I8), &[DYNAMIC], None, None);
        self.builder.op("memref.alloc", &[size]).segments(&[1, 0]).value(ty.into())
    }

    pub fn stack(&mut self, bytes: i64, alignment: i64) -> Value<'c> {
        self.builder.stack(bytes, alignment)
    }
}
