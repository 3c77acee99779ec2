// A plugin with two dialects: `probe`, which gen-ops writes whole, and `attrs`.

#include "ProbeNamedOps.h"

#include "mlir/IR/PatternMatch.h"
#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "llvm/Config/llvm-config.h"

#define GET_ATTRDEF_CLASSES
#include "ProbeAttrs.h.inc"

namespace probe {
struct ProbeDialect : mlir::Dialect {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ProbeDialect)

  explicit ProbeDialect(mlir::MLIRContext *context);
  static llvm::StringRef getDialectNamespace() { return "attrs"; }
  mlir::Attribute parseAttribute(mlir::DialectAsmParser &parser, mlir::Type type) const override;
  void printAttribute(mlir::Attribute value, mlir::DialectAsmPrinter &printer) const override;
};
} // namespace probe

#define GET_ATTRDEF_CLASSES
#include "ProbeAttrs.cpp.inc"

probe::ProbeDialect::ProbeDialect(mlir::MLIRContext *context)
    : Dialect(getDialectNamespace(), context, mlir::TypeID::get<ProbeDialect>()) {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "ProbeAttrs.cpp.inc"
      >();
}

llvm::LogicalResult probe::RangeAttr::verify(llvm::function_ref<mlir::InFlightDiagnostic()> emitError,
                                             int64_t low, int64_t high, unsigned, mlir::StringAttr) {
  return low <= high ? llvm::success() : emitError() << "the range is empty";
}

/// Gives a range, a list whose strings are overwritten once it is made, and whether the list is uniqued.
mlir::Attribute probe::MakeAttr::parse(mlir::AsmParser &parser, mlir::Type) {
  mlir::Builder builder(parser.getContext());
  std::string name = "kept";
  auto list = ListsAttr::get(parser.getContext(), {llvm::StringRef(name)}, {0.0}, 1);
  name.replace(0, 4, "lost");
  return builder.getArrayAttr(
      {RangeAttr::get(builder.getStringAttr("dB")), list,
       builder.getBoolAttr(list == ListsAttr::get(parser.getContext(), {"kept"}, {0.0}, 1)),
       builder.getBoolAttr(list == ListsAttr::get(parser.getContext(), {"kept"}, {-0.0}, 1))});
}

void probe::MakeAttr::print(mlir::AsmPrinter &) const {}

void mlir::probe::OldPoolOp::getCanonicalizationPatterns(RewritePatternSet &patterns, MLIRContext *) {
  patterns.add(+[](OldPoolOp op, PatternRewriter &rewriter) {
    auto fold = linalg::BinaryFnAttr::get(op.getContext(), op.getFold());
    rewriter.replaceOpWithNewOp<PoolOp>(op, op.getInputs(), op.getOutputs(), op.getSteps(), fold);
    return success();
  });
}

extern "C" mlir::DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "Probe", LLVM_VERSION_STRING, [](mlir::DialectRegistry *registry) {
            registry->insert<mlir::probe::ProbeDialect, ::probe::ProbeDialect>();
          }};
}
