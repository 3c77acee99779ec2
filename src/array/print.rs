//! Arrays as text.

use super::Array;
use std::fmt;

/// A larger array is shown by its edges.
const MOST_SHOWN: usize = 1000;
const EDGE: usize = 3;

/// Nested lists, one row a line. As in NumPy, `...` stands for the middle of a large array.
impl fmt::Display for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.shape().contains(&0) { write!(f, "[]") } else { self.write_block(f, 0, 0) }
    }
}

impl Array {
    /// Writes the block at `position` among those that span the dimensions from `dim` on.
    fn write_block(&self, f: &mut fmt::Formatter<'_>, dim: usize, position: usize) -> fmt::Result {
        let Some(&size) = self.shape().get(dim) else {
            return f.write_str(&self.number(position).show(self.dtype()));
        };
        let innermost = dim + 1 == self.shape().len();
        let separator = if innermost { ", ".into() } else { format!(",\n{}", " ".repeat(dim + 1)) };
        let elided = self.numbers().len() > MOST_SHOWN && size > 2 * EDGE;
        let hidden = if elided { EDGE..size - EDGE } else { size..size };
        f.write_str("[")?;
        for i in (0..hidden.start).chain(hidden.end..size) {
            if i == hidden.end {
                write!(f, "{separator}...")?;
            }
            if i > 0 {
                f.write_str(&separator)?;
            }
            self.write_block(f, dim + 1, position * size + i)?;
        }
        f.write_str("]")
    }
}
