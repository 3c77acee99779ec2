//! Cuts long blocks short. MLIR lowers a loop or a branch by moving all the ops after it to a new block, which
//! takes quadratic time and memory where thousands of checks stand in a row.

use super::lowering::Lowering;
use crate::mlir::{builder::Builder, inspect, ir};
use itertools::Itertools;
use melior::ir::{Block, BlockLike, RegionLike, operation::OperationLike};

const LONGEST_BLOCK: usize = 128;

/// Only a function's blocks are cut, because a loop or a branch may have no more than one.
pub fn shorten(lowering: &Lowering) {
    for block in lowering.functions().flat_map(ir::blocks).collect_vec() {
        let ops = ir::ops(block).collect_vec();
        let mut starts = vec![0];
        // Where there is no loop and no branch, a block stays whole, and the stack memory at its start stays there.
        for after in ops.iter().positions(|&op| ir::name(op).starts_with("scf.")).map(|position| position + 1)
        {
            if after - starts[starts.len() - 1] >= LONGEST_BLOCK && after < ops.len() {
                starts.push(after);
            }
        }
        for &start in starts[1..].iter().rev() {
            let location = ops[start].location();
            let region = BlockLike::parent_region(&block).expect("the block is in an op");
            let rest = RegionLike::insert_block_after(&region, block, Block::new(&[]));
            // The ops go before a stand-in, since the C API cannot move one to the end of a block.
            let stand_in =
                Builder::at_end(lowering.context, rest, location).op("llvm.unreachable", &[]).build(&[]);
            let moved = inspect::following(ops[start - 1]).collect_vec();
            moved.into_iter().for_each(|op| inspect::move_before(op, stand_in));
            ir::erase(stand_in);
            Builder::at_end(lowering.context, block, location).op("cf.br", &[]).successor(rest).build(&[]);
        }
    }
}
