//! Machine code in this process.

use super::Signature;
use crate::{
    array::{Array, View},
    diagnostic::{Diagnostic, Result},
};

/// A compiled module.
pub struct Executable {
    functions: Vec<Function>,
}

impl Executable {
    /// The functions that can be called, in the order of the source.
    pub fn functions(&self) -> &[Function] {
        &self.functions
    }

    pub fn function(&self, name: &str) -> Option<&Function> {
        self.functions.iter().find(|function| function.signature.name == name)
    }
}

pub struct Function {
    signature: Signature,
}

impl Function {
    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// Checks the number, element types, shapes and strides of the arguments, then runs the function.
    pub fn call(&self, _arguments: &mut [View<'_>]) -> Result<Vec<Array>> {
        Err(Diagnostic::error("this build cannot run code").into())
    }
}
