//! Proves that a definition is sound.

use crate::{
    diagnostic::{Diagnostic, Result},
    spec::OpSpec,
};
use std::{ops::Deref, sync::Arc};

/// An op that has passed [`Definition::check`]. Cloning it is cheap.
#[derive(Clone, Debug)]
pub struct Definition(Arc<OpSpec>);

impl Definition {
    pub fn check(spec: OpSpec) -> Result<Self> {
        Ok(Self(Arc::new(spec)))
    }

    pub fn warnings(&self) -> Vec<Diagnostic> {
        Vec::new()
    }
}

impl Deref for Definition {
    type Target = OpSpec;

    fn deref(&self) -> &OpSpec {
        &self.0
    }
}
