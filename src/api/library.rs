//! Sets of ops.

use super::{ErrorKind, Op, Result};
use crate::{
    diagnostic::{Diagnostic, Source},
    library::{self, Language},
};
use std::path::Path;

/// The standard ops, and the user's on top of them. Loading a library runs no Python.
///
/// ```
/// use rlinalg::{Language, Library};
///
/// let mut library = Library::standard();
/// library.define("ops.py", Language::OpDsl, r#"
/// @linalg_structured_op
/// def differences(I=TensorDef(T, S.N + 1), O=TensorDef(T, S.N, output=True)):
///     O[D.i] = I[D.i + 1] - I[D.i]
/// "#)?;
/// let results = library.op("differences")?.call([ndarray::aview1(&[1, 4, 9, 16]).into()])?;
/// assert_eq!(results[0].as_slice::<i32>()?, [3, 5, 7]);
/// # Ok::<(), rlinalg::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Library(pub(crate) library::Library);

impl Library {
    /// The standard ops alone.
    pub fn standard() -> Self {
        Self(library::Library::standard())
    }

    /// The standard ops and those of each `.py`, `.yaml` or `.tc` file.
    pub fn load(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        library::Library::load(paths).map(Self).map_err(|error| ErrorKind::Library.with(error))
    }

    /// Adds the ops in `text`, which messages call `name`. After an error the library is as it was.
    pub fn define(&mut self, name: &str, language: Language, text: &str) -> Result<()> {
        Source::from_bytes(name, text.as_bytes())
            .and_then(|source| self.0.add_text(&source, language))
            .map_err(|error| ErrorKind::Library.with(error))
    }

    /// Adds an op's definition, without its settings. It takes the place of a standard op of its name.
    pub fn add(&mut self, op: &Op) -> Result<()> {
        self.0.add(op.definition.clone()).map_err(|error| ErrorKind::Library.with(error))
    }

    /// Lets modules name the ops under this prefix too, as the dialect from `gen-ops --dialect` does. It may be
    /// called for several dialects.
    ///
    /// ```
    /// use rlinalg::{Language, Library, Module, Options};
    ///
    /// let mut library = Library::standard().dialect("dsp")?;
    /// library.define("ops.py", Language::OpDsl, r#"
    /// @linalg_structured_op
    /// def power(I=TensorDef(T, S.N), O=TensorDef(T, S.N, output=True)):
    ///     O[D.i] = I[D.i] * I[D.i]
    /// "#)?;
    /// let text = "func.func @main(%x: tensor<2xi32>) -> tensor<2xi32> {
    ///   %y = dsp.power ins(%x : tensor<2xi32>) outs(%x : tensor<2xi32>) -> tensor<2xi32>
    ///   return %y : tensor<2xi32>
    /// }";
    /// let main = Module::compile(text, &library, &Options::default())?.kernel("main")?;
    /// assert_eq!(main.call([ndarray::aview1(&[3, 4]).into()])?[0].as_slice::<i32>()?, [9, 16]);
    /// # Ok::<(), rlinalg::Error>(())
    /// ```
    pub fn dialect(mut self, name: &str) -> Result<Self> {
        self.0.add_dialect(name).map_err(|error| ErrorKind::Library.with(error))?;
        Ok(self)
    }

    /// The names that [`Library::dialect`] was given.
    pub fn dialects(&self) -> impl Iterator<Item = &str> {
        self.0.dialects()
    }

    /// The op of this name.
    pub fn op(&self, name: &str) -> Result<Op> {
        let bare = self.0.unprefixed(name);
        let unknown = || Diagnostic::error(format!("unknown op '{name}'")).suggest(bare, self.names());
        self.0.get(bare).cloned().map(Op::new).ok_or_else(|| ErrorKind::Library.with(unknown()))
    }

    /// The names of all ops, the user's first.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.names()
    }

    /// The ops that were loaded or defined.
    pub fn user_ops(&self) -> impl Iterator<Item = Op> {
        self.0.user_ops().cloned().map(Op::new)
    }
}
