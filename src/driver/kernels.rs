//! From planned kernels to objects: from the cache, or each compiled alone, on all cores.

use crate::{
    codegen::{Kernels, Unit},
    diagnostic::Result,
    lower, mlir,
    progress::{Progress, compiler_thread},
    runtime::{
        Object,
        cache::Cache,
        host,
        llvm::{Backend, Format, Ir, Machine},
    },
};
use itertools::Itertools;
use melior::Context;
use std::{
    panic,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    thread,
};

/// Kernels come vectorized and unrolled, and call nothing of their own. These are the passes of LLVM's level 1
/// that still change them, in its order. They take half of its time.
const PASSES: &str = "inferattrs,function(lower-expect,\
    simplifycfg,sroa,early-cse,sccp,instcombine<no-verify-fixpoint>,simplifycfg,early-cse<memssa>,reassociate,\
    loop-mssa(loop-instsimplify,loop-simplifycfg,licm<no-allowspeculation>,loop-rotate,licm,simple-loop-unswitch),\
    simplifycfg,instcombine<no-verify-fixpoint>,loop(loop-idiom,indvars,loop-deletion),sccp,\
    simplifycfg<no-keep-loops;hoist-common-insts;sink-common-insts>,vector-combine,\
    instcombine<no-verify-fixpoint>,loop-mssa(licm),instsimplify,div-rem-pairs,simplifycfg)";
/// A thread needs contexts of its own, which take as long to make as a few small units.
const UNITS_PER_THREAD: usize = 3;

/// The object of each unit. While other threads start on those, this one does `meanwhile`.
pub fn compile<T>(
    context: &Context,
    kernels: &Kernels,
    machine: &Machine,
    meanwhile: impl FnOnce() -> Result<T>,
) -> Result<(T, Vec<Object>)> {
    let units = kernels.units();
    let cache = (!units.is_empty()).then(Cache::from_environment).flatten();
    let mut objects = units.iter().map(|unit| cache.as_ref()?.load(unit.digest)).collect_vec();
    let missing = objects.iter().positions(Option::is_none).collect_vec();
    let progress = Progress::current().unwrap_or_default();
    progress.add_kernels(units.len() - missing.len(), missing.len());
    let queue = Queue { kernels, machine, cache, progress: &progress, missing, next: AtomicUsize::new(0) };

    let (outcome, compiled) = thread::scope(|scope| {
        let helpers = (host::cores() - 1).min(queue.missing.len() / UNITS_PER_THREAD);
        let help = || mlir::on_deep_stack(|| queue.work(&mlir::context()));
        // If the system has no thread to give, this one does it all.
        let start = |_| compiler_thread().spawn_scoped(scope, help).ok();
        let helpers = (0..helpers).map_while(start).collect_vec();
        let outcome = meanwhile().inspect_err(|_| queue.abandon());
        let mut compiled = queue.work(context);
        for helper in helpers {
            compiled.extend(helper.join().unwrap_or_else(|payload| panic::resume_unwind(payload)));
        }
        (outcome, compiled)
    });
    let outcome = outcome?;
    progress.go_on()?;
    for (index, bytes) in compiled.into_iter().sorted_by_key(|pair| pair.0) {
        objects[index] = Some(bytes?);
    }
    let object = |(unit, bytes): (&Unit, Option<_>)| Object {
        symbols: unit.symbols.clone(),
        bytes: bytes.expect("it was loaded or compiled"),
    };
    Ok((outcome, units.iter().zip(objects).map(object).collect()))
}

/// One unit as optimized LLVM IR.
pub fn optimized<'b>(
    context: &Context,
    backend: &'b Backend,
    kernels: &Kernels,
    unit: &Unit,
) -> Result<Ir<'b>> {
    let module = lower::kernel_in(lower::Form::LlvmDialect, context, kernels.emit(context, unit))?;
    let mut ir = backend.translate(context, &module)?;
    ir.export_only(&unit.symbols.iter().map(|symbol| (symbol.clone(), symbol.clone())).collect());
    ir.optimize(PASSES)?;
    ir.call_without_stubs();
    Ok(ir)
}

/// The units that the cache lacks, which threads take one at a time.
struct Queue<'a> {
    kernels: &'a Kernels,
    machine: &'a Machine,
    cache: Option<Cache>,
    progress: &'a Progress,
    missing: Vec<usize>,
    next: AtomicUsize,
}

impl Queue<'_> {
    /// The objects that this thread made, by the numbers of their units.
    fn work(&self, context: &Context) -> Vec<(usize, Result<Vec<u8>>)> {
        let mut backend = None;
        let indices = std::iter::from_fn(|| self.missing.get(self.next.fetch_add(1, Relaxed)).copied());
        let compile = |index| {
            let backend =
                backend.get_or_insert_with(|| Backend::new(self.machine)).as_ref().map_err(Clone::clone);
            let object =
                backend.and_then(|backend| self.compile(context, backend, &self.kernels.units()[index]));
            (index, object.inspect_err(|_| self.abandon()))
        };
        indices.map(compile).collect()
    }

    fn compile(&self, context: &Context, backend: &Backend, unit: &Unit) -> Result<Vec<u8>> {
        self.progress.go_on()?;
        let object = optimized(context, backend, self.kernels, unit)?.emit(Format::Object)?;
        self.cache.iter().for_each(|cache| cache.store(unit.digest, &object));
        self.progress.finish_kernel();
        Ok(object)
    }

    fn abandon(&self) {
        self.next.store(self.missing.len(), Relaxed);
    }
}
