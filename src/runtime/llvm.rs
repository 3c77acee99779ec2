//! LLVM's optimizer and back end, for all that the `ExecutionEngine` cannot give: the object of one kernel,
//! text, and code for other CPUs.
//!
//! Each `unsafe` block calls LLVM's C API on handles that this file made and has not yet disposed of.

use crate::{
    diagnostic::{Diagnostic, Result},
    mlir::{self, ir},
};
use itertools::Itertools;
use llvm_sys::{
    LLVMAttributeFunctionIndex, LLVMLinkage, LLVMModuleFlagBehavior, LLVMVisibility,
    core::*,
    error::{LLVMDisposeErrorMessage, LLVMErrorRef, LLVMGetErrorMessage},
    linker::LLVMLinkModules2,
    prelude::*,
    support::LLVMParseCommandLineOptions,
    target::*,
    target_machine::*,
    transforms::pass_builder::*,
};
use melior::{
    Context,
    ir::{Module, attribute::StringAttribute},
};
use rustc_hash::FxHashMap;
use std::{
    ffi::{CStr, CString, c_char},
    iter::successors,
    mem, ptr, slice,
    sync::{LazyLock, Once},
};

const SETTINGS: [&CStr; 3] = [
    c"rlinalg",
    // Where LLVM 22's loop vectorizer turns a branch into masks, it may run an op that all lanes share only if
    // lane 0 is active. So it is given only loops without branches. Our kernels are vectors already.
    c"-enable-if-conversion=false",
    // Ordering instructions a second time, once they have registers, makes no kernel faster.
    c"-disable-post-ra",
];

/// LLVM's settings and its target registry have no lock, so they are filled before any thread reads them.
pub fn initialize() {
    static DONE: Once = Once::new();
    DONE.call_once(|| unsafe {
        LLVMParseCommandLineOptions(SETTINGS.len() as i32, SETTINGS.map(CStr::as_ptr).as_ptr(), c"".as_ptr());
        #[cfg(target_arch = "x86_64")]
        {
            LLVMInitializeX86TargetInfo();
            LLVMInitializeX86Target();
            LLVMInitializeX86TargetMC();
            LLVMInitializeX86AsmPrinter();
            LLVMInitializeX86AsmParser();
        }
        #[cfg(target_arch = "aarch64")]
        {
            LLVMInitializeAArch64TargetInfo();
            LLVMInitializeAArch64Target();
            LLVMInitializeAArch64TargetMC();
            LLVMInitializeAArch64AsmPrinter();
            LLVMInitializeAArch64AsmParser();
        }
    });
}

/// What code is compiled for, by LLVM's names.
#[derive(Clone, Hash)]
pub struct Machine {
    /// The CPU whose instructions may be used.
    pub cpu: String,
    /// Instructions that it has or lacks besides, as in `+avx2,-sse4a`.
    pub features: String,
    /// The CPU to schedule them for.
    pub tuning: String,
}

impl Machine {
    /// This very processor, which is also what the `ExecutionEngine` compiles for.
    pub fn host() -> Self {
        // Asking the processor is slow in a virtual machine.
        static HOST: LazyLock<Machine> = LazyLock::new(|| {
            let (cpu, features) = (host_cpu_name(), unsafe { take_message(LLVMGetHostCPUFeatures()) });
            Machine { tuning: cpu.clone(), cpu, features }
        });
        HOST.clone()
    }
}

pub fn host_cpu_name() -> String {
    unsafe { take_message(LLVMGetHostCPUName()) }
}

pub fn version() -> [u32; 3] {
    let [mut major, mut minor, mut patch] = [0; 3];
    unsafe { LLVMGetVersion(&mut major, &mut minor, &mut patch) };
    [major, minor, patch]
}

/// # Safety
/// `message` is a string that LLVM allocated for its caller.
unsafe fn take_message(message: *mut c_char) -> String {
    unsafe {
        let text = CStr::from_ptr(message).to_string_lossy().into_owned();
        LLVMDisposeMessage(message);
        text
    }
}

/// # Safety
/// `error` is null, or LLVM has just returned it.
pub(super) unsafe fn check(error: LLVMErrorRef) -> Result<()> {
    if error.is_null() {
        return Ok(());
    }
    unsafe {
        let message = LLVMGetErrorMessage(error);
        let fault = Diagnostic::error(format!("LLVM failed: {}", CStr::from_ptr(message).to_string_lossy()));
        LLVMDisposeErrorMessage(message);
        Err(fault.into())
    }
}

pub(super) fn c_string(text: &str) -> CString {
    CString::new(text).expect("LLVM's names hold no NUL")
}

fn list(
    first: LLVMValueRef,
    next: unsafe extern "C" fn(LLVMValueRef) -> LLVMValueRef,
) -> impl Iterator<Item = LLVMValueRef> {
    let live = |value: LLVMValueRef| (!value.is_null()).then_some(value);
    successors(live(first), move |&value| live(unsafe { next(value) }))
}

/// All that one thread needs to compile modules for one machine.
pub struct Backend {
    context: LLVMContextRef,
    machine: LLVMTargetMachineRef,
    triple: CString,
    tuning: CString,
    data_layout: String,
}

impl Backend {
    pub fn new(machine: &Machine) -> Result<Self> {
        initialize();
        let (mut target, mut error) = (ptr::null_mut(), ptr::null_mut());
        // LLVM avoids AMD's gathers. Since Zen 3 they are quicker than moving each subscript out of its vector.
        let has_quick_gathers =
            machine.tuning.strip_prefix("znver").is_some_and(|generation| generation >= "3");
        let features = [machine.features.as_str(), if has_quick_gathers { "+fast-gather" } else { "" }];
        let features = features.iter().filter(|list| !list.is_empty()).join(",");
        let [cpu, features, tuning] = [&machine.cpu, &features, &machine.tuning].map(|it| c_string(it));
        unsafe {
            let triple = c_string(&take_message(LLVMGetDefaultTargetTriple()));
            if LLVMGetTargetFromTriple(triple.as_ptr(), &mut target, &mut error) != 0 {
                return Err(Diagnostic::error(take_message(error)).into());
            }
            let machine = LLVMCreateTargetMachine(
                target,
                triple.as_ptr(),
                cpu.as_ptr(),
                features.as_ptr(),
                LLVMCodeGenOptLevel::LLVMCodeGenLevelDefault,
                LLVMRelocMode::LLVMRelocPIC,
                LLVMCodeModel::LLVMCodeModelDefault,
            );
            let layout = LLVMCreateTargetDataLayout(machine);
            let data_layout = take_message(LLVMCopyStringRepOfTargetData(layout));
            LLVMDisposeTargetData(layout);
            Ok(Self { context: LLVMContextCreate(), machine, triple, tuning, data_layout })
        }
    }

    /// Says how large and how aligned each type is. The translation folds addresses, and would otherwise
    /// take an `i96` for 12 bytes where the machine has 16.
    pub fn state_data_layout(&self, context: &Context, module: &Module) {
        ir::set_attribute(
            ir::root(module),
            "llvm.data_layout",
            StringAttribute::new(context, &self.data_layout),
        );
    }

    /// `module` holds only the LLVM dialect.
    pub fn translate(&self, context: &Context, module: &Module) -> Result<Ir<'_>> {
        self.state_data_layout(context, module);
        let module = mlir::capture(context, || {
            let root = ir::root(module).to_raw();
            let translated = unsafe { mlir_sys::mlirTranslateModuleToLLVMIR(root, self.context.cast()) };
            (!translated.is_null()).then_some(translated.cast())
        })?;
        let translated = Ir { backend: self, module };
        unsafe {
            LLVMSetTarget(module, self.triple.as_ptr());
            for function in translated.functions() {
                LLVMAddTargetDependentFunctionAttr(function, c"tune-cpu".as_ptr(), self.tuning.as_ptr());
                // LLVM would spill vectors unaligned. One that straddles two pages makes its loop three times slower.
                LLVMAddTargetDependentFunctionAttr(function, c"stackrealign".as_ptr(), c"".as_ptr());
            }
        }
        Ok(translated)
    }
}

impl Drop for Backend {
    fn drop(&mut self) {
        unsafe {
            LLVMContextDispose(self.context);
            LLVMDisposeTargetMachine(self.machine);
        }
    }
}

#[derive(Clone, Copy)]
pub enum Format {
    Assembly,
    Object,
}

/// A module of LLVM IR.
pub struct Ir<'b> {
    backend: &'b Backend,
    module: LLVMModuleRef,
}

impl Ir<'_> {
    fn functions(&self) -> impl Iterator<Item = LLVMValueRef> {
        list(unsafe { LLVMGetFirstFunction(self.module) }, LLVMGetNextFunction)
    }

    /// Renames the keys of `symbols`, hides them from the dynamic linker, and makes all else private.
    pub fn export_only(&mut self, symbols: &FxHashMap<String, String>) {
        let variables = list(unsafe { LLVMGetFirstGlobal(self.module) }, LLVMGetNextGlobal);
        for global in self.functions().chain(variables) {
            unsafe {
                let name = CStr::from_ptr(LLVMGetValueName2(global, &mut 0)).to_string_lossy();
                match symbols.get(&*name) {
                    Some(name) => {
                        LLVMSetValueName2(global, name.as_ptr().cast(), name.len());
                        LLVMSetVisibility(global, LLVMVisibility::LLVMHiddenVisibility);
                    }
                    None if LLVMIsDeclaration(global) == 0 => {
                        LLVMSetLinkage(global, LLVMLinkage::LLVMPrivateLinkage);
                    }
                    None => {}
                }
            }
        }
    }

    /// Runs passes in the syntax of LLVM's `opt`, with the settings of the `ExecutionEngine`.
    pub fn optimize(&mut self, passes: &str) -> Result<()> {
        let passes = c_string(passes);
        unsafe {
            let options = LLVMCreatePassBuilderOptions();
            LLVMPassBuilderOptionsSetLoopVectorization(options, 1);
            LLVMPassBuilderOptionsSetSLPVectorization(options, 1);
            let error = LLVMRunPasses(self.module, passes.as_ptr(), self.backend.machine, options);
            LLVMDisposePassBuilderOptions(options);
            check(error)
        }
    }

    /// Makes each call to another object go through the table of addresses, and not through a stub. LLVM's loader
    /// reserves no room for a stub's entry beside the code, and may then put it further away than a jump can reach.
    pub fn call_without_stubs(&mut self) {
        let (context, attribute, flag) = (self.backend.context, c"nonlazybind", c"RtLibUseGOT");
        unsafe {
            let kind = LLVMGetEnumAttributeKindForName(attribute.as_ptr(), attribute.count_bytes());
            for function in self.functions().filter(|&function| LLVMIsDeclaration(function) != 0) {
                LLVMAddAttributeAtIndex(
                    function,
                    LLVMAttributeFunctionIndex,
                    LLVMCreateEnumAttribute(context, kind, 0),
                );
            }
            // This is for the calls that the back end adds, such as of `memset`.
            let one = LLVMValueAsMetadata(LLVMConstInt(LLVMInt32TypeInContext(context), 1, 0));
            let behavior = LLVMModuleFlagBehavior::LLVMModuleFlagBehaviorOverride;
            LLVMAddModuleFlag(self.module, behavior, flag.as_ptr(), flag.count_bytes(), one);
        }
    }

    /// One module of two, which come from one backend and define no symbol twice.
    pub fn join(self, other: Self) -> Self {
        assert!(ptr::eq(self.backend, other.backend));
        // Linking destroys the second module.
        let failed = unsafe { LLVMLinkModules2(self.module, mem::ManuallyDrop::new(other).module) };
        assert_eq!(failed, 0, "no symbol is defined twice");
        self
    }

    pub fn text(&self) -> String {
        unsafe { take_message(LLVMPrintModuleToString(self.module)) }
    }

    pub fn emit(self, format: Format) -> Result<Vec<u8>> {
        let (mut error, mut buffer) = (ptr::null_mut(), ptr::null_mut());
        let format = match format {
            Format::Assembly => LLVMCodeGenFileType::LLVMAssemblyFile,
            Format::Object => LLVMCodeGenFileType::LLVMObjectFile,
        };
        let (machine, module) = (self.backend.machine, self.module);
        unsafe {
            if LLVMTargetMachineEmitToMemoryBuffer(machine, module, format, &mut error, &mut buffer) != 0 {
                return Err(Diagnostic::error(take_message(error)).into());
            }
            let bytes =
                slice::from_raw_parts(LLVMGetBufferStart(buffer).cast(), LLVMGetBufferSize(buffer)).to_vec();
            LLVMDisposeMemoryBuffer(buffer);
            Ok(bytes)
        }
    }
}

impl Drop for Ir<'_> {
    fn drop(&mut self) {
        unsafe { LLVMDisposeModule(self.module) }
    }
}
