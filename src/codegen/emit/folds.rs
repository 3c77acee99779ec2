//! Joins the lanes of vectors into scalars.

use super::{Scope, scope::Values, vector::lanes_of};
use crate::{mlir::builder::Value, nest::Opcode, scalar::ElementType};
use itertools::Itertools;

/// Shuffles are cheap within so many bytes.
const CHUNK_BYTES: usize = 16;

/// A vector whose lanes fall into equal runs, and the row whose partial results each run holds.
#[derive(Clone)]
struct Shared<'c> {
    vector: Value<'c>,
    rows: Vec<usize>,
}

impl<'c> Scope<'c> {
    /// The result of all lanes of these vectors, or of these scalars.
    pub fn fold_lanes(&self, vectors: &[Value<'c>], op: Opcode, ty: ElementType) -> Value<'c> {
        self.fold_rows([vectors], op, ty)[0]
    }

    /// The same for each row. Lanes are joined by halves, so that two rows then fit one vector, and share the steps
    /// that follow.
    pub fn fold_rows<'a>(
        &self,
        rows: impl IntoIterator<Item = &'a [Value<'c>]>,
        op: Opcode,
        ty: ElementType,
    ) -> Values<'c>
    where
        'c: 'a,
    {
        let join = |a, b| self.apply(op, &[a, b], ty, false);
        let whole =
            |vectors: &[Value<'c>]| vectors.iter().copied().tree_reduce(join).expect("there is a vector");
        let vectors = rows.into_iter().map(whole).collect_vec();
        let Some(lanes) = lanes_of(vectors[0]) else { return vectors };
        let mut shared =
            vectors.iter().enumerate().map(|(row, &vector)| Shared { vector, rows: vec![row] }).collect_vec();
        for half in (0..lanes.ilog2()).rev().map(|level| 1 << level) {
            let halved = |together: &[Shared<'c>]| {
                let ([low, high], rows) = self.halves(together, half, ty);
                Shared { vector: join(low, high), rows }
            };
            shared = shared.chunks(2).map(halved).collect();
        }
        let result = |row| {
            let place = |it: &Shared<'c>| Some((it.vector, it.rows.iter().position(|&own| own == row)?));
            let (vector, lane) = shared.iter().find_map(place).expect("each row has a lane");
            self.lane(vector, lane as i64, ty)
        };
        (0..vectors.len()).map(result).collect()
    }

    /// The first and the second halves of the runs of one or two vectors, and the row of each half.
    fn halves(&self, together: &[Shared<'c>], half: i64, ty: ElementType) -> ([Value<'c>; 2], Vec<usize>) {
        let (first, lanes) = (&together[0], 2 * half * together[0].rows.len() as i64);
        let Some(second) = together.get(1) else {
            let swapped = self.shuffle([first.vector; 2], ty, (0..lanes).map(|lane| lane ^ half));
            return ([first.vector, swapped], first.rows.iter().flat_map(|&row| [row; 2]).collect());
        };
        let cheap = (CHUNK_BYTES / ty.bytes()) as i64;
        let chunk = if half < cheap { cheap.min(lanes) } else { lanes };
        let chunks = (0..lanes).step_by(chunk as usize).flat_map(|start| [start, lanes + start]);
        let runs = chunks.flat_map(|start| (start..start + chunk).step_by(2 * half as usize));
        let halves = [0, half].map(|skipped| {
            let picked = runs.clone().flat_map(|run| run + skipped..run + skipped + half);
            self.shuffle([first.vector, second.vector], ty, picked)
        });
        let rows = [&first.rows[..], &second.rows].concat();
        (halves, runs.map(|run| rows[(run / (2 * half)) as usize]).collect())
    }
}
