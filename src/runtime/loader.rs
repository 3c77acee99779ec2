//! Loads the objects of kernels into this process with LLVM's ORC. The `ExecutionEngine` cannot take one.
//!
//! Each `unsafe` block calls LLVM's C API on handles that this file made and has not yet disposed of.

use super::{
    Object,
    data::Addresses,
    engine,
    llvm::{self, c_string, check},
    perf,
};
use crate::diagnostic::Result;
use llvm_sys::{
    core::LLVMCreateMemoryBufferWithMemoryRangeCopy,
    error::LLVMConsumeError,
    execution_engine::LLVMCreateGDBRegistrationListener,
    orc2::{ee::*, lljit::*, *},
};
use std::{
    ffi::{c_char, c_void},
    ptr,
};

/// Owns the machine code of some objects.
pub struct Loader(LLVMOrcLLJITRef);

// SAFETY: once built, the loader is only destroyed, which any thread may do.
unsafe impl Send for Loader {}
// SAFETY: a shared loader is never touched.
unsafe impl Sync for Loader {}

impl Loader {
    /// Adds the functions of the objects to `addresses`.
    pub fn new(objects: &[Object], addresses: &mut Addresses) -> Result<Self> {
        llvm::initialize();
        engine::expose_system_libraries();
        let mut raw = ptr::null_mut();
        unsafe {
            let builder = LLVMOrcCreateLLJITBuilder();
            LLVMOrcLLJITBuilderSetObjectLinkingLayerCreator(builder, linking_layer, ptr::null_mut());
            check(LLVMOrcCreateLLJIT(&mut raw, builder))?;
        }
        let loader = Self(raw);
        engine::runtime_symbols().into_iter().try_for_each(|(name, address)| loader.define(name, address))?;
        // They call each other, so all are added before any is linked.
        objects.iter().try_for_each(|object| loader.add(&object.bytes))?;
        for symbol in objects.iter().flat_map(|object| &object.symbols) {
            addresses.push((symbol.clone(), loader.find(symbol)?));
        }
        perf::announce(objects, addresses);
        Ok(loader)
    }

    fn define(&self, name: &str, address: *mut c_void) -> Result<()> {
        let exported = LLVMJITSymbolGenericFlags::LLVMJITSymbolGenericFlagsExported as u8;
        let flags = LLVMJITSymbolFlags { GenericFlags: exported, TargetFlags: 0 };
        unsafe {
            let mut symbol = LLVMOrcCSymbolMapPair {
                Name: LLVMOrcLLJITMangleAndIntern(self.0, c_string(name).as_ptr()),
                Sym: LLVMJITEvaluatedSymbol { Address: address.expose_provenance() as u64, Flags: flags },
            };
            check(LLVMOrcJITDylibDefine(
                LLVMOrcLLJITGetMainJITDylib(self.0),
                LLVMOrcAbsoluteSymbols(&mut symbol, 1),
            ))
        }
    }

    fn add(&self, object: &[u8]) -> Result<()> {
        let (start, name) = (object.as_ptr().cast(), c"kernel".as_ptr());
        unsafe {
            let buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(start, object.len(), name);
            check(LLVMOrcLLJITAddObjectFile(self.0, LLVMOrcLLJITGetMainJITDylib(self.0), buffer))
        }
    }

    /// The first look-up in an object links it.
    fn find(&self, symbol: &str) -> Result<*mut c_void> {
        let mut address = 0;
        unsafe { check(LLVMOrcLLJITLookup(self.0, &mut address, c_string(symbol).as_ptr()))? };
        Ok(ptr::with_exposed_provenance_mut(address as usize))
    }
}

impl Drop for Loader {
    fn drop(&mut self) {
        // The functions that call into the loader are dropped with it.
        unsafe { LLVMConsumeError(LLVMOrcDisposeLLJIT(self.0)) }
    }
}

/// It keeps the sections of an object together, as its code expects, and tells `gdb` of each.
extern "C" fn linking_layer(
    _: *mut c_void,
    session: LLVMOrcExecutionSessionRef,
    _triple: *const c_char,
) -> LLVMOrcObjectLayerRef {
    unsafe {
        let layer = LLVMOrcCreateRTDyldObjectLinkingLayerWithSectionMemoryManagerReserveAlloc(session, 1);
        LLVMOrcRTDyldObjectLinkingLayerRegisterJITEventListener(layer, LLVMCreateGDBRegistrationListener());
        layer
    }
}
