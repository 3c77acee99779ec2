//! Keeps the output of a scatter on the cores that update it. Each of its steps would otherwise wait for a line from
//! another core's cache, which takes longer than a second thread saves on filling or converting it.

use super::{Group, Launch};
use crate::nest::{Opcode, Stage};
use itertools::Itertools;

pub fn stay_near_scatters(groups: &[Group], launches: &mut [Launch]) {
    for (index, group) in groups.iter().enumerate() {
        let scatters = group.stages.iter().filter(|stage| stage.nest.scatters());
        let outputs = scatters.flat_map(Stage::writes).collect_vec();
        for neighbour in [index.checked_sub(1), Some(index + 1)].into_iter().flatten() {
            let Some([stage]) = groups.get(neighbour).map(|group| &group.stages[..]) else { continue };
            let touches_output = stage.reads().chain(stage.writes()).any(|buffer| outputs.contains(&buffer));
            if touches_output && only_moves(stage) {
                launches[neighbour].threads = launches[neighbour].threads.least(&launches[index].threads);
            }
        }
    }
}

fn only_moves(Stage { nest, .. }: &Stage) -> bool {
    !nest.scatters() && nest.terms() == 1.into() && !nest.body.ops().any(Opcode::is_slow)
}
