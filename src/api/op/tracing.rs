//! What a framework that traces programs needs of an op, beyond calling it.

use super::{Derived, Op, Start};
use crate::{
    affine::Poly,
    api::{Argument, Result, recipe},
    array::View,
    digest::Digest,
    infer::{ArgumentType, ArrayType},
};

impl Op {
    /// Sets the most threads that a call uses, unless its [options](Op::options) say.
    #[must_use]
    pub fn default_threads(mut self, threads: usize) -> Self {
        if self.settings.options.threads == 0 {
            self.settings.options.threads = threads;
        }
        self
    }

    /// Writes to `outputs` what [`Op::call`] would give if it were asked for their shapes. What they held does not
    /// matter.
    pub fn overwrite<'a>(
        &self,
        inputs: impl IntoIterator<Item = Argument<'a>>,
        outputs: impl IntoIterator<Item = View<'a>>,
    ) -> Result<()> {
        self.in_place(inputs, outputs, Start::Anew, |call, arguments| recipe::run(call, arguments).map(drop))
    }

    /// As [`Op::infer`], with a formula for each size of each output, where there is one. The parameters of the
    /// formulas are the sizes of the inputs, and then those of the [shapes](Op::shape), in the order of the outputs.
    #[doc(hidden)]
    pub fn infer_formulas(&self, inputs: &[ArgumentType]) -> Result<Vec<(ArrayType, Vec<Option<Poly>>)>> {
        let inferred = self.inferred_for_new_outputs(inputs)?;
        Ok(inferred.operands.into_iter().zip(inferred.formulas).skip(inputs.len()).collect())
    }

    /// A name for its definition and its settings. Ops that differ in either have different names, and an op has
    /// the same name in every process that reads it from the same file with this version of the library.
    pub fn fingerprint(&self) -> String {
        let source = self.derived.as_deref().map(|derived| match derived {
            Derived::Gradient(gradient) => gradient.of.fingerprint(),
            Derived::Batch(batch) => batch.of.fingerprint(),
        });
        Digest::of((env!("CARGO_PKG_VERSION"), &*self.definition, &self.settings, source)).to_string()
    }
}
