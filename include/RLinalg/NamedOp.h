// What the declarations of generated named ops need.

#ifndef RLINALG_NAMEDOP_H
#define RLINALG_NAMEDOP_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace rlinalg {

/// Checks a use against its op's definition. It comes first among the traits, because MLIR's own
/// verifiers read the indexing maps, which are built from the attributes.
template <typename ConcreteOp> struct FitsDefinition : mlir::OpTrait::TraitBase<ConcreteOp, FitsDefinition> {
  static mlir::LogicalResult verifyTrait(mlir::Operation *op) {
    return llvm::cast<ConcreteOp>(op).verifyAgainstDefinition();
  }
};

/// The fill interface for an op that casts its value, which MLIR's verifier would refuse.
template <typename ConcreteOp> struct CastingFill : mlir::linalg::FillOpInterface::Trait<ConcreteOp> {
  static mlir::LogicalResult verifyTrait(mlir::Operation *) { return mlir::success(); }
};

/// Marks an op whose definition gives a size as a number.
template <typename ConcreteOp> struct LiteralSizes : mlir::OpTrait::TraitBase<ConcreteOp, LiteralSizes> {};

struct Definition;

} // namespace rlinalg

#endif // RLINALG_NAMEDOP_H
