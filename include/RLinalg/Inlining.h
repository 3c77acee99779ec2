// Lets MLIR inline the functions that use named ops.

#ifndef RLINALG_INLINING_H
#define RLINALG_INLINING_H

#include "NamedOp.h"

#include "mlir/Transforms/InliningUtils.h"

namespace rlinalg {

/// The dialect's other ops may depend on the function that they are in.
struct InlinerModel : mlir::DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;
  using DialectInlinerInterface::isLegalToInline;

  bool isLegalToInline(mlir::Operation *op, mlir::Region *, bool, mlir::IRMapping &) const final {
    return op->hasTrait<FitsDefinition>();
  }
};

/// A dialect keeps the first inliner interface that it gets. As the last of its extensions, this runs after
/// `initialize` and after the others, so an interface of the user's own comes first.
struct InlinerExtension : mlir::DialectExtensionBase {
  explicit InlinerExtension(llvm::StringRef dialect) : DialectExtensionBase(dialect) {}

  void apply(mlir::MLIRContext *, llvm::MutableArrayRef<mlir::Dialect *> dialects) const final {
    mlir::Dialect &dialect = *dialects.front();
    if (!dialect.hasPromisedInterface(dialect.getTypeID(), InlinerModel::getInterfaceID()) &&
        !dialect.getRegisteredInterface<mlir::DialectInlinerInterface>())
      dialect.addInterface<InlinerModel>();
  }

  std::unique_ptr<DialectExtensionBase> clone() const final {
    return std::make_unique<InlinerExtension>(*this);
  }
};

inline void allowInlining(mlir::Dialect &dialect) {
  mlir::DialectRegistry registry;
  registry.addExtension(dialect.getTypeID(), std::make_unique<InlinerExtension>(dialect.getNamespace()));
  dialect.getContext()->appendDialectRegistry(registry);
}

} // namespace rlinalg

#endif // RLINALG_INLINING_H
