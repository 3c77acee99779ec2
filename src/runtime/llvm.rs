//! LLVM's optimizer and back end, for output that the `ExecutionEngine` cannot give: text, and objects for
//! other CPUs.
//!
//! Each `unsafe` block calls LLVM's C API on handles that this file made and has not yet disposed of.

use crate::{
    diagnostic::{Diagnostic, Result},
    mlir::{self, ir},
};
use melior::{Context, ir::Module};
use mlir_sys as sys;
use rustc_hash::FxHashMap;
use std::{
    ffi::{CStr, CString, c_char, c_int, c_void},
    iter::successors,
    ptr, slice,
    sync::Once,
};

type Handle = *mut c_void;

// mlir-sys links these, but binds only `llvm-c/Core.h`.
unsafe extern "C" {
    safe fn LLVMGetHostCPUName() -> *mut c_char;
    safe fn LLVMGetDefaultTargetTriple() -> *mut c_char;
    fn LLVMGetTargetFromTriple(triple: *const c_char, target: *mut Handle, error: *mut *mut c_char) -> c_int;
    fn LLVMCreateTargetMachine(
        target: Handle,
        triple: *const c_char,
        cpu: *const c_char,
        features: *const c_char,
        level: c_int,
        relocation: c_int,
        code_model: c_int,
    ) -> Handle;
    fn LLVMDisposeTargetMachine(machine: Handle);
    fn LLVMCreateTargetDataLayout(machine: Handle) -> Handle;
    fn LLVMSetModuleDataLayout(module: sys::LLVMModuleRef, layout: Handle);
    fn LLVMDisposeTargetData(layout: Handle);
    fn LLVMTargetMachineEmitToMemoryBuffer(
        machine: Handle,
        module: sys::LLVMModuleRef,
        format: c_int,
        error: *mut *mut c_char,
        buffer: *mut sys::LLVMMemoryBufferRef,
    ) -> c_int;
    fn LLVMCreatePassBuilderOptions() -> Handle;
    fn LLVMPassBuilderOptionsSetLoopVectorization(options: Handle, enabled: c_int);
    fn LLVMPassBuilderOptionsSetSLPVectorization(options: Handle, enabled: c_int);
    fn LLVMDisposePassBuilderOptions(options: Handle);
    fn LLVMRunPasses(module: sys::LLVMModuleRef, passes: *const c_char, on: Handle, how: Handle) -> Handle;
}

macro_rules! initialize_target {
    ($($part:ident),*) => {{
        unsafe extern "C" { $(safe fn $part();)* }
        $($part();)*
    }};
}

/// LLVM's target registry has no lock, so it is filled before any thread reads it.
pub fn initialize() {
    static DONE: Once = Once::new();
    DONE.call_once(|| {
        #[cfg(target_arch = "x86_64")]
        initialize_target!(
            LLVMInitializeX86TargetInfo,
            LLVMInitializeX86Target,
            LLVMInitializeX86TargetMC,
            LLVMInitializeX86AsmPrinter,
            LLVMInitializeX86AsmParser
        );
        #[cfg(target_arch = "aarch64")]
        initialize_target!(
            LLVMInitializeAArch64TargetInfo,
            LLVMInitializeAArch64Target,
            LLVMInitializeAArch64TargetMC,
            LLVMInitializeAArch64AsmPrinter,
            LLVMInitializeAArch64AsmParser
        );
    });
}

/// By LLVM's names: the CPU whose instructions may be used, and the one to schedule them for.
pub struct CpuNames {
    pub features: String,
    pub tuning: String,
}

pub fn host_cpu_name() -> String {
    unsafe { take_message(LLVMGetHostCPUName()) }
}

/// # Safety
/// `message` is a string that LLVM allocated for its caller.
unsafe fn take_message(message: *mut c_char) -> String {
    unsafe {
        let text = CStr::from_ptr(message).to_string_lossy().into_owned();
        sys::LLVMDisposeMessage(message);
        text
    }
}

fn list(
    first: sys::LLVMValueRef,
    next: unsafe extern "C" fn(sys::LLVMValueRef) -> sys::LLVMValueRef,
) -> impl Iterator<Item = sys::LLVMValueRef> {
    let live = |value: sys::LLVMValueRef| (!value.is_null()).then_some(value);
    successors(live(first), move |&value| live(unsafe { next(value) }))
}

fn c_string(text: String) -> CString {
    CString::new(text).expect("LLVM's names hold no NUL")
}

#[derive(Clone, Copy)]
pub enum Format {
    Assembly,
    Object,
}

/// An optimized module of LLVM IR, for one CPU.
pub struct Optimized {
    context: sys::LLVMContextRef,
    module: sys::LLVMModuleRef,
    machine: Handle,
}

impl Optimized {
    /// Translates a module of the LLVM dialect, and optimizes it as the `ExecutionEngine` does.
    pub fn new(context: &Context, module: &Module, cpu: &CpuNames, level: u32) -> Result<Self> {
        let triple = c_string(unsafe { take_message(LLVMGetDefaultTargetTriple()) });
        let machine = target_machine(&triple, cpu)?;
        let mut this =
            Self { context: unsafe { sys::LLVMContextCreate() }, module: ptr::null_mut(), machine };
        this.module = mlir::capture(context, || {
            let translated =
                unsafe { sys::mlirTranslateModuleToLLVMIR(ir::root(module).to_raw(), this.context) };
            (!translated.is_null()).then_some(translated)
        })?;
        unsafe {
            sys::LLVMSetTarget(this.module, triple.as_ptr());
            let layout = LLVMCreateTargetDataLayout(machine);
            LLVMSetModuleDataLayout(this.module, layout);
            LLVMDisposeTargetData(layout);
        }
        this.tune(cpu);
        this.optimize(level);
        Ok(this)
    }

    fn functions(&self) -> impl Iterator<Item = sys::LLVMValueRef> {
        list(unsafe { sys::LLVMGetFirstFunction(self.module) }, sys::LLVMGetNextFunction)
    }

    fn tune(&self, cpu: &CpuNames) {
        let name = c_string(cpu.tuning.clone());
        for function in self.functions() {
            unsafe { sys::LLVMAddTargetDependentFunctionAttr(function, c"tune-cpu".as_ptr(), name.as_ptr()) };
        }
    }

    /// Renames the keys of `symbols`, hides them from the dynamic linker, and makes all else private.
    pub fn export_only(&self, symbols: &FxHashMap<String, String>) {
        let variables = list(unsafe { sys::LLVMGetFirstGlobal(self.module) }, sys::LLVMGetNextGlobal);
        for global in self.functions().chain(variables) {
            unsafe {
                match symbols.get(&*CStr::from_ptr(sys::LLVMGetValueName(global)).to_string_lossy()) {
                    Some(name) => {
                        sys::LLVMSetValueName2(global, name.as_ptr().cast(), name.len());
                        sys::LLVMSetVisibility(global, sys::LLVMVisibility_LLVMHiddenVisibility);
                    }
                    None if sys::LLVMIsDeclaration(global) == 0 => {
                        sys::LLVMSetLinkage(global, sys::LLVMLinkage_LLVMPrivateLinkage);
                    }
                    None => {}
                }
            }
        }
    }

    fn optimize(&self, level: u32) {
        let passes = c_string(format!("default<O{level}>"));
        unsafe {
            let options = LLVMCreatePassBuilderOptions();
            LLVMPassBuilderOptionsSetLoopVectorization(options, 1);
            LLVMPassBuilderOptionsSetSLPVectorization(options, 1);
            let error = LLVMRunPasses(self.module, passes.as_ptr(), self.machine, options);
            LLVMDisposePassBuilderOptions(options);
            assert!(error.is_null(), "LLVM knows its default pipelines");
        }
    }

    pub fn text(&self) -> String {
        unsafe { take_message(sys::LLVMPrintModuleToString(self.module)) }
    }

    pub fn emit(self, format: Format) -> Result<Vec<u8>> {
        let (mut error, mut buffer) = (ptr::null_mut(), ptr::null_mut());
        let Self { machine, module, .. } = self;
        unsafe {
            if LLVMTargetMachineEmitToMemoryBuffer(machine, module, format as c_int, &mut error, &mut buffer)
                != 0
            {
                return Err(Diagnostic::error(take_message(error)).into());
            }
            let (start, size) = (sys::LLVMGetBufferStart(buffer), sys::LLVMGetBufferSize(buffer));
            let bytes = slice::from_raw_parts(start.cast::<u8>(), size).to_vec();
            sys::LLVMDisposeMemoryBuffer(buffer);
            Ok(bytes)
        }
    }
}

impl Drop for Optimized {
    fn drop(&mut self) {
        // The context owns the module.
        unsafe {
            sys::LLVMContextDispose(self.context);
            LLVMDisposeTargetMachine(self.machine);
        }
    }
}

fn target_machine(triple: &CStr, cpu: &CpuNames) -> Result<Handle> {
    const DEFAULT_LEVEL: c_int = 2;
    const POSITION_INDEPENDENT: c_int = 2;
    initialize();
    let (mut target, mut error) = (ptr::null_mut(), ptr::null_mut());
    let (triple, baseline) = (triple.as_ptr(), c_string(cpu.features.clone()));
    unsafe {
        if LLVMGetTargetFromTriple(triple, &mut target, &mut error) != 0 {
            return Err(Diagnostic::error(take_message(error)).into());
        }
        let (cpu, features) = (baseline.as_ptr(), c"".as_ptr());
        Ok(LLVMCreateTargetMachine(target, triple, cpu, features, DEFAULT_LEVEL, POSITION_INDEPENDENT, 0))
    }
}
