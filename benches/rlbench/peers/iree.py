"""IREE on our own MLIR, with data tiling on and off."""

import os
import resource
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version

from iree import compiler, runtime

from ..workloads.base import Array, Value, Workload
from ..workloads.products import Contraction, DenseLayer
from ..workloads.programs import Attention, Separable
from ..workloads.windows import Conv
from . import Idiom, Setting

VERSION = version("iree-base-compiler")
FLAGS = [
    "--iree-llvmcpu-target-cpu=host",
    "--iree-opt-level=O3",
    "--iree-input-demote-f64-to-f32=false",
    "--mlir-disable-threading",
]


def idioms(workload: Workload, inputs: list[Array], setting: Setting) -> Iterator[Idiom]:
    has_product = isinstance(workload, Contraction | DenseLayer | Conv | Attention | Separable)
    for data_tiling in (False, True) if has_product else (False,):
        yield loaded(inputs, setting, data_tiling)


def child_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def compiled(setting: Setting, data_tiling: bool) -> tuple[bytes, float]:
    """The module, and the processor time that compiling it took."""
    module = setting.folder / f"iree-{VERSION}-{data_tiling}.vmfb"
    seconds = module.with_suffix(".seconds")
    if not seconds.exists():
        flags = [*FLAGS, f"--iree-opt-data-tiling={str(data_tiling).lower()}"]
        source, before = str(setting.folder / "stock.mlir"), child_seconds()
        module.write_bytes(compiler.compile_file(source, target_backends=["llvm-cpu"], extra_args=flags))
        seconds.write_text(str(child_seconds() - before))
    return module.read_bytes(), float(seconds.read_text())


@cache
def device(threads: int) -> Value:
    cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))))
    runtime.flags.parse_flags(f"--task_topology_cpu_ids={cpus}")
    driver = runtime.get_driver("local-task" if threads > 1 else "local-sync")
    return driver.create_default_device(allocators=["caching"])


def loaded(inputs: list[Array], setting: Setting, data_tiling: bool) -> Idiom:
    code, seconds = compiled(setting, data_tiling)
    cpu, instance = device(setting.threads), runtime.VmInstance()
    module = runtime.VmModule.copy_buffer(instance, code)
    context = runtime.VmContext(instance, [runtime.create_hal_module(instance, cpu), module])
    main, arguments = module.lookup_function("main"), runtime.VmVariantList(len(inputs))
    for x in inputs:
        arguments.push_ref(runtime.asdevicearray(cpu, x)._buffer_view)

    def call() -> Value:
        results = runtime.VmVariantList(1)
        context.invoke(main, arguments, results)
        return results

    def as_array(results: Value) -> Array:
        array: Array = runtime.DeviceArray(cpu, results.get_as_object(0, runtime.HalBufferView)).to_host()
        return array.copy()

    return Idiom("data tiling" if data_tiling else "default", call, as_array, seconds)
