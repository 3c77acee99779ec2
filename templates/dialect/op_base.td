#ifndef RLINALG_NAMED_OP_BASE
#define RLINALG_NAMED_OP_BASE

include "mlir/Dialect/Linalg/IR/LinalgInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

// The traits of RLinalg/NamedOp.h.
let cppNamespace = "::rlinalg" in {
  def RLinalg_FitsDefinition : NativeOpTrait<"FitsDefinition">;
  def RLinalg_CastingFill : NativeOpTrait<"CastingFill">;
  def RLinalg_LiteralSizes : NativeOpTrait<"LiteralSizes">;
}

// To ODS an attribute is optional and of any type, so that the op's own check reports its faults.
class RLinalg_Attr<string cppClass, string summary> : Attr<CPred<"true">, summary> {
  let storageType = "::mlir::Attribute";
  let returnType = cppClass;
  let convertFromStorage = "::llvm::dyn_cast_if_present<" # cppClass # ">($_self)";
  let isOptional = 1;
}

class RLinalg_IndexAttr<string elements, string summary> : RLinalg_Attr<"::mlir::DenseIntElementsAttr", summary> {
  let constBuilderCall = "::mlir::Attribute($0)";
  let defaultValue = "$_builder.getI64TensorAttr(std::initializer_list<int64_t>{" # elements # "})";
}

class RLinalg_FunctionAttr<string kind, string function, string summary>
    : RLinalg_Attr<"::mlir::linalg::" # kind, summary> {
  let convertFromStorage = "::llvm::cast<" # returnType # "Attr>($_self).getValue()";
  let constBuilderCall = returnType # "Attr::get($_builder.getContext(), $0)";
  let defaultValue = returnType # "::" # function;
}

class RLinalg_NamedOp<Dialect dialect, string mnemonic, list<Trait> interfaces, dag attributes,
                      bit hasDynamicMaps, list<OpBuilder> attributeBuilders>
    : Op<dialect, mnemonic, [
        AttrSizedOperandSegments,
        SingleBlockImplicitTerminator<"::mlir::linalg::YieldOp">,
        RLinalg_FitsDefinition,
        DeclareOpInterfaceMethods<MemoryEffectsOpInterface>,
        DeclareOpInterfaceMethods<ConditionallySpeculatable>,
        RecursiveMemoryEffects,
        DestinationStyleOpInterface,
        LinalgStructuredInterface,
        ReifyRankedShapedTypeOpInterface] # interfaces> {
  let arguments = !con((ins Variadic<AnyType>:$inputs, Variadic<AnyType>:$outputs), attributes);
  let results = (outs Variadic<AnyRankedTensor>:$result_tensors);
  let regions = (region SizedRegion<1>:$region);

  let skipDefaultBuilders = 1;
  let builders = [
    OpBuilder<(ins "::mlir::ValueRange":$inputs, "::mlir::ValueRange":$outputs,
                   CArg<"::llvm::ArrayRef<::mlir::NamedAttribute>", "{}">:$attributes), [{
      build($_builder, $_state, ::rlinalg::resultTypes(outputs), inputs, outputs, attributes);
    }]>,
    OpBuilder<(ins "::mlir::TypeRange":$resultTypes, "::mlir::ValueRange":$inputs, "::mlir::ValueRange":$outputs,
                   CArg<"::llvm::ArrayRef<::mlir::NamedAttribute>", "{}">:$attributes), [{
      $_state.addAttributes(attributes);
      ::rlinalg::build(getDefinition(), $_state, resultTypes, inputs, outputs);
    }]>] # attributeBuilders;

  let hasCustomAssemblyFormat = 1;
  let hasFolder = 1;

  let extraClassDeclaration = [{
    using RegionBuilder = std::function<void(::mlir::ImplicitLocOpBuilder &, ::mlir::Block &,
                                             ::llvm::ArrayRef<::mlir::NamedAttribute>,
                                             ::llvm::function_ref<::mlir::InFlightDiagnostic()>)>;

    static const ::rlinalg::Definition &getDefinition();
    static RegionBuilder getRegionBuilder();
    ::llvm::LogicalResult verifyAgainstDefinition();
    ::llvm::LogicalResult verifyIndexingMapRequiredAttributes();
    ::mlir::ArrayAttr getIndexingMaps();
    ::llvm::SmallVector<::mlir::utils::IteratorType> getIteratorTypesArray();
    ::llvm::SmallVector<int64_t> getStaticOperandShape(::mlir::OpOperand *operand);
    ::llvm::LogicalResult reifyResultShapes(::mlir::OpBuilder &builder, ::mlir::ReifiedRankedShapedTypeDims &shapes);

    bool hasDynamicIndexingMaps() { return }] # !if(hasDynamicMaps, "true", "false") # [{; }
    bool hasIndexSemantics() { return !getBody()->getOps<::mlir::linalg::IndexOp>().empty(); }
    ::mlir::MutableOperandRange getDpsInitsMutable() { return getOutputsMutable(); }
    std::string getLibraryCallName() { return ::mlir::linalg::generateLibraryCallName(*this); }
  }];

  let extraClassDefinition = [{
    $cppClass::RegionBuilder $cppClass::getRegionBuilder() {
      return ::rlinalg::regionBuilder(getDefinition());
    }
    ::llvm::LogicalResult $cppClass::verifyAgainstDefinition() {
      return ::rlinalg::verifyUse(getDefinition(), *this, getInputs().size());
    }
    ::llvm::LogicalResult $cppClass::verifyIndexingMapRequiredAttributes() {
      return ::rlinalg::verifyAttributes(getDefinition(), *this);
    }
    ::mlir::ArrayAttr $cppClass::getIndexingMaps() {
      return ::mlir::Builder(getContext()).getAffineMapArrayAttr(::rlinalg::indexingMaps(getDefinition(), *this));
    }
    ::llvm::SmallVector<::mlir::utils::IteratorType> $cppClass::getIteratorTypesArray() {
      return ::rlinalg::iteratorTypes(getDefinition(), *this);
    }
    ::llvm::SmallVector<int64_t> $cppClass::getStaticOperandShape(::mlir::OpOperand *operand) {
      return ::rlinalg::staticShape(*this, operand);
    }
    ::llvm::LogicalResult $cppClass::reifyResultShapes(::mlir::OpBuilder &builder, ::mlir::ReifiedRankedShapedTypeDims &shapes) {
      return ::mlir::linalg::LinalgOp(*this).reifyResultShapes(builder, shapes);
    }
    ::mlir::ParseResult $cppClass::parse(::mlir::OpAsmParser &parser, ::mlir::OperationState &state) {
      return ::rlinalg::parse(getDefinition(), parser, state);
    }
    void $cppClass::print(::mlir::OpAsmPrinter &printer) {
      ::rlinalg::print(printer, *this, getInputs(), getOutputs());
    }
    ::llvm::LogicalResult $cppClass::fold(FoldAdaptor, ::llvm::SmallVectorImpl<::mlir::OpFoldResult> &) {
      return ::mlir::memref::foldMemRefCast(*this);
    }
    void $cppClass::getEffects(::llvm::SmallVectorImpl<::mlir::MemoryEffects::EffectInstance> &effects) {
      ::rlinalg::addEffects(*this, effects);
    }
    ::mlir::Speculation::Speculatability $cppClass::getSpeculatability() {
      return hasPureTensorSemantics() ? ::mlir::Speculation::RecursivelySpeculatable : ::mlir::Speculation::NotSpeculatable;
    }
  }];
}

#endif // RLINALG_NAMED_OP_BASE
