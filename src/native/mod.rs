//! What compiled code calls: threads, memory, failure and a few helpers.
//!
//! This folder needs only `core` and the C library. It is a module of this crate, which serves the JIT,
//! and `build.rs` also compiles it, from `standalone.rs`, to the object that `compile` links in.

pub mod call;
pub mod cpu;
pub mod float_mode;
pub mod half;
pub mod memory;
pub mod print;
pub mod sys;
pub mod threads;

/// Hands `$then!` the table of what compiled code may call, as `symbol => function` pairs.
macro_rules! with_symbols {
    ($then:ident) => {
        $then! {
            "rlinalg_parallel_for" => native::threads::parallel_for,
            "rlinalg_allocate" => native::call::allocate,
            "rlinalg_release" => native::call::release,
            "rlinalg_has_stack" => native::call::has_stack,
            "rlinalg_note" => native::call::note,
            "rlinalg_fail" => native::call::fail,
            "rlinalg_return" => native::call::deliver,
            // The names by which MLIR's lowerings call its runner library.
            "memrefCopy" => native::call::copy_unranked,
            "printI64" => native::print::signed,
            "printU64" => native::print::unsigned,
            "printF16" => native::print::f16,
            "printBF16" => native::print::bf16,
            "printF32" => native::print::f32,
            "printF64" => native::print::f64,
            "printString" => native::print::string,
            "printOpen" => native::print::open,
            "printClose" => native::print::close,
            "printComma" => native::print::comma,
            "printNewline" => native::print::newline,
            // LLVM calls these where a CPU has no instruction, and older C runtimes lack them.
            "__extendhfsf2" => native::half::f16_to_f32,
            "__truncsfhf2" => native::half::f32_to_f16,
            "__truncdfhf2" => native::half::f64_to_f16,
            "__truncsfbf2" => native::half::f32_to_bf16,
            "__truncdfbf2" => native::half::f64_to_bf16,
        }
    };
}
pub(crate) use with_symbols;
