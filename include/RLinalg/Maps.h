// The loops and indexing maps of one use of a named op.

#ifndef RLINALG_MAPS_H
#define RLINALG_MAPS_H

#include "Definition.h"

namespace rlinalg {

/// A term that is 0 for any value of `loop`, and that MLIR does not fold away.
inline mlir::AffineExpr opaqueZero(mlir::AffineExpr loop) { return (loop % 2).floorDiv(2); }

/// The loop that `subscript` stands for, if it is that loop plus its `opaqueZero`. If not, `subscript`.
inline mlir::AffineExpr withoutOpaqueZero(mlir::AffineExpr subscript) {
  auto sum = llvm::dyn_cast<mlir::AffineBinaryOpExpr>(subscript);
  bool hasOne = subscript.getKind() == mlir::AffineExprKind::Add && sum.getRHS() == opaqueZero(sum.getLHS());
  return hasOne ? sum.getLHS() : subscript;
}

/// What a definition's `addSubscripts` is written in. Attributes enter as constants.
class Subscripts {
public:
  struct Subscript {
    mlir::AffineExpr value;
    /// Whether it is written as a loop alone, so that its dimension has the loop's size.
    bool isLoop;
  };

  Subscripts(const Definition &definition, mlir::Operation *op)
      : attributes(definition, op), context(op->getContext()), numLoops(definition.loops.size()) {
    definition.addSubscripts(*this);
    buildMaps(op);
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
  void add(llvm::ArrayRef<Subscript> subscripts) { operands.emplace_back(subscripts); }

  llvm::SmallVector<mlir::AffineMap> maps;
  mlir::AffineExpr badDivisor;

private:
  /// Dynamic if the op lacks that dimension, as a faulty one may.
  static int64_t sizeOf(mlir::Operation *op, size_t operand, size_t dimension) {
    mlir::Type type = operand < op->getNumOperands() ? op->getOperand(operand).getType() : mlir::Type();
    auto shaped = llvm::dyn_cast_if_present<mlir::ShapedType>(type);
    bool hasIt = shaped && shaped.hasRank() && dimension < shaped.getShape().size();
    return hasIt ? shaped.getDimSize(dimension) : mlir::ShapedType::kDynamic;
  }

  /// A stride of 1 leaves a bare loop, and MLIR would take that loop's size from a dimension that may be
  /// longer. So the loop stays bare only where the two sizes are known to be equal.
  void buildMaps(mlir::Operation *op) {
    llvm::SmallDenseMap<mlir::AffineExpr, int64_t> loopSizes;
    for (auto [operand, subscripts] : llvm::enumerate(operands))
      for (auto [dimension, subscript] : llvm::enumerate(subscripts))
        if (int64_t size = sizeOf(op, operand, dimension);
            subscript.isLoop && !mlir::ShapedType::isDynamic(size))
          loopSizes.try_emplace(subscript.value, size);
    for (auto [operand, subscripts] : llvm::enumerate(operands)) {
      llvm::SmallVector<mlir::AffineExpr> results;
      for (auto [dimension, subscript] : llvm::enumerate(subscripts)) {
        auto [value, isLoop] = subscript;
        bool fits = loopSizes.contains(value) && loopSizes.at(value) == sizeOf(op, operand, dimension);
        results.push_back(
            isLoop || fits || !llvm::isa<mlir::AffineDimExpr>(value) ? value : value + opaqueZero(value));
      }
      maps.push_back(mlir::AffineMap::get(numLoops, /*symbolCount=*/0, results, context));
    }
  }

  llvm::SmallVector<llvm::SmallVector<Subscript>> operands;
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

/// MLIR's verifier evaluates each subscript at the last trip of every loop whose size it knows, even of one
/// that has no trips. So it is not told of a size of 0, unless all subscripts are bare loops.
inline llvm::SmallVector<int64_t> staticShape(mlir::linalg::LinalgOp op, mlir::OpOperand *operand) {
  llvm::SmallVector<int64_t> shape(op.getShape(operand));
  if (llvm::is_contained(shape, 0) &&
      !llvm::all_of(op.getLoopsToShapesMap().getResults(), llvm::IsaPred<mlir::AffineDimExpr>))
    std::replace(shape.begin(), shape.end(), int64_t{0}, mlir::ShapedType::kDynamic);
  return shape;
}

} // namespace rlinalg

#endif // RLINALG_MAPS_H
