// The loops and indexing maps of one use of a named op.

#ifndef RLINALG_MAPS_H
#define RLINALG_MAPS_H

#include "Definition.h"

namespace rlinalg {

/// What a definition's `addSubscripts` is written in. Attributes enter as constants.
class Subscripts {
public:
  Subscripts(const Definition &definition, mlir::Operation *op)
      : attributes(definition, op), context(op->getContext()), numLoops(definition.loops.size()) {
    definition.addSubscripts(*this);
  }

  mlir::AffineExpr loop(unsigned position) const { return mlir::getAffineDimExpr(position, context); }
  mlir::AffineExpr number(int64_t value) const { return mlir::getAffineConstantExpr(value, context); }
  mlir::AffineExpr element(unsigned attribute, size_t index) const {
    return number(attributes.element(attribute, index));
  }

  /// Lets through only the divisors for which MLIR defines division.
  mlir::AffineExpr divisor(mlir::AffineExpr value) {
    auto constant = llvm::dyn_cast<mlir::AffineConstantExpr>(value);
    if (constant && constant.getValue() > 0)
      return value;
    badDivisor = value;
    return number(1);
  }

  /// Gives the next operand its subscripts.
  void add(llvm::ArrayRef<mlir::AffineExpr> subscripts) {
    maps.push_back(mlir::AffineMap::get(numLoops, /*symbolCount=*/0, subscripts, context));
  }

  llvm::SmallVector<mlir::AffineMap> maps;
  mlir::AffineExpr badDivisor;

private:
  Attributes attributes;
  mlir::MLIRContext *context;
  unsigned numLoops;
};

/// 0 for a scalar.
inline unsigned rankOf(mlir::Value operand) {
  auto shaped = llvm::dyn_cast<mlir::ShapedType>(operand.getType());
  return shaped && shaped.hasRank() ? shaped.getRank() : 0;
}

inline unsigned numLoops(const Definition &definition, mlir::Operation *op) {
  if (!definition.isRankPolymorphic())
    return definition.loops.size();
  unsigned firstOutput = definition.numInputs();
  return firstOutput < op->getNumOperands() ? rankOf(op->getOperand(firstOutput)) : 0;
}

inline llvm::SmallVector<mlir::utils::IteratorType> iteratorTypes(const Definition &definition,
                                                                  mlir::Operation *op) {
  if (!definition.isRankPolymorphic())
    return llvm::to_vector(definition.loops);
  return llvm::SmallVector<mlir::utils::IteratorType>(numLoops(definition, op),
                                                      mlir::utils::IteratorType::parallel);
}

/// Built on each call, since a cache on the op would outlive a change to its attributes.
inline llvm::SmallVector<mlir::AffineMap> indexingMaps(const Definition &definition, mlir::Operation *op) {
  if (!definition.isRankPolymorphic())
    return Subscripts(definition, op).maps;
  auto identity = mlir::AffineMap::getMultiDimIdentityMap(numLoops(definition, op), op->getContext());
  auto broadcast = mlir::AffineMap::get(identity.getNumDims(), /*symbolCount=*/0, op->getContext());
  llvm::SmallVector<mlir::AffineMap> maps;
  for (mlir::Value operand : op->getOperands())
    maps.push_back(rankOf(operand) == 0 ? broadcast : identity);
  return maps;
}

} // namespace rlinalg

#endif // RLINALG_MAPS_H
