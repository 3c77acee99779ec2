// Checks a use of a named op: attributes, then operands, then types, then sizes.

#ifndef RLINALG_VERIFY_H
#define RLINALG_VERIFY_H

#include "Body.h"
#include "Maps.h"

#include "llvm/Support/CheckedArithmetic.h"

namespace rlinalg {

inline mlir::LogicalResult verifyAttributes(const Definition &definition, mlir::Operation *op) {
  for (const AttributeSpec &spec : definition.attributes) {
    llvm::StringRef fault = attributeFault(spec, op->getAttr(spec.name));
    if (!fault.empty())
      return op->emitOpError() << fault << " '" << spec.name << "'";
  }
  return mlir::success();
}

inline mlir::LogicalResult verifyOperands(const Definition &definition, mlir::Operation *op,
                                          size_t numInputs) {
  size_t wantedInputs = definition.numInputs(), wantedOutputs = definition.operands.size() - wantedInputs;
  if (numInputs != wantedInputs || op->getNumOperands() != definition.operands.size())
    return op->emitOpError() << "expects " << wantedInputs << " input(s) and " << wantedOutputs
                             << " output(s), but has " << numInputs << " and "
                             << op->getNumOperands() - numInputs;
  for (auto [spec, operand] : llvm::zip(definition.operands, op->getOperands())) {
    mlir::Type type = operand.getType();
    bool isArray = llvm::isa<mlir::RankedTensorType, mlir::MemRefType>(type);
    if (!isArray && (llvm::isa<mlir::ShapedType>(type) || spec.kind == OperandKind::Output))
      return op->emitOpError() << "expects '" << spec.name << "' to be a ranked tensor or memref, not "
                               << type;
    bool takesAnyRank = definition.isRankPolymorphic() && spec.kind != OperandKind::Scalar;
    bool broadcasts = takesAnyRank && spec.kind == OperandKind::Input && rankOf(operand) == 0;
    unsigned rank = takesAnyRank ? numLoops(definition, op) : spec.rank;
    if (rankOf(operand) != rank && !broadcasts)
      return op->emitOpError() << "expects '" << spec.name << "' to have rank " << rank << ", but it is "
                               << type;
    for (auto [dimension, declared] : spec.literalSizes) {
      int64_t size = llvm::cast<mlir::ShapedType>(type).getDimSize(dimension);
      if (!mlir::ShapedType::isDynamic(size) && size != declared)
        return op->emitOpError() << "dimension " << dimension << " of '" << spec.name << "' has size " << size
                                 << ", but is declared with size " << declared;
    }
  }
  return mlir::success();
}

/// The value of a subscript at one point. None if it overflows.
inline std::optional<int64_t> evaluate(mlir::AffineExpr subscript, llvm::ArrayRef<int64_t> point) {
  if (auto loop = llvm::dyn_cast<mlir::AffineDimExpr>(subscript))
    return point[loop.getPosition()];
  if (auto constant = llvm::dyn_cast<mlir::AffineConstantExpr>(subscript))
    return constant.getValue();
  auto binary = llvm::cast<mlir::AffineBinaryOpExpr>(subscript);
  std::optional<int64_t> lhs = evaluate(binary.getLHS(), point), rhs = evaluate(binary.getRHS(), point);
  if (!lhs || !rhs)
    return std::nullopt;
  switch (binary.getKind()) {
  case mlir::AffineExprKind::Add:
    return llvm::checkedAdd(*lhs, *rhs);
  case mlir::AffineExprKind::Mul:
    return llvm::checkedMul(*lhs, *rhs);
  case mlir::AffineExprKind::Mod:
    return llvm::mod(*lhs, *rhs);
  case mlir::AffineExprKind::FloorDiv:
    return llvm::divideFloorSigned(*lhs, *rhs);
  default:
    return llvm::divideCeilSigned(*lhs, *rhs);
  }
}

/// The corners of the iteration space at which a linear subscript is least and greatest, and the last
/// one. MLIR looks only at the first and the last, which misses `i - k`.
inline std::array<llvm::SmallVector<int64_t>, 3> extremeCorners(mlir::AffineExpr subscript,
                                                                llvm::ArrayRef<int64_t> last) {
  llvm::SmallVector<int64_t> origin(last.size(), 0), least = origin, greatest = origin;
  for (auto [loop, counter] : llvm::enumerate(last)) {
    llvm::SmallVector<int64_t> step = origin;
    step[loop] = counter;
    (evaluate(subscript, step) < evaluate(subscript, origin) ? least : greatest)[loop] = counter;
  }
  return {least, greatest, llvm::to_vector(last)};
}

/// Checks what is known before run time: a loop of dynamic size is taken to run once.
inline mlir::LogicalResult verifySizes(const Definition &definition, mlir::Operation *op,
                                       llvm::ArrayRef<mlir::AffineMap> maps) {
  struct Axis {
    llvm::StringRef operand;
    size_t dimension;
    int64_t size;
    mlir::AffineExpr subscript;
  };
  llvm::SmallVector<Axis> axes;
  for (auto [spec, type, map] : llvm::zip(definition.operands, op->getOperandTypes(), maps))
    for (auto [dimension, subscript] : llvm::enumerate(map.getResults()))
      axes.push_back(
          {spec.name, dimension, llvm::cast<mlir::ShapedType>(type).getDimSize(dimension), subscript});

  llvm::SmallVector<const Axis *> sizeOfLoop(maps.front().getNumDims());
  for (const Axis &axis : axes) {
    auto loop = llvm::dyn_cast<mlir::AffineDimExpr>(axis.subscript);
    if (!loop || mlir::ShapedType::isDynamic(axis.size))
      continue;
    const Axis *&first = sizeOfLoop[loop.getPosition()];
    if (!first)
      first = &axis;
    if (first->size != axis.size)
      return op->emitOpError() << "runs one loop over dimension " << first->dimension << " of '"
                               << first->operand << "', of size " << first->size << ", and dimension "
                               << axis.dimension << " of '" << axis.operand << "', of size " << axis.size;
  }

  auto last =
      llvm::map_to_vector(sizeOfLoop, [](const Axis *axis) -> int64_t { return axis ? axis->size - 1 : 0; });
  if (llvm::is_contained(last, -1))
    return mlir::success();
  for (const Axis &axis : axes) {
    for (const auto &corner : extremeCorners(axis.subscript, last)) {
      std::optional<int64_t> index = evaluate(axis.subscript, corner);
      if (!index)
        return op->emitOpError() << "overflows 64 bits in subscript " << axis.dimension << " of '"
                                 << axis.operand << "'";
      if (*index < 0 || (!mlir::ShapedType::isDynamic(axis.size) && *index >= axis.size))
        return op->emitOpError() << "reaches index " << *index << ", outside dimension " << axis.dimension
                                 << " of '" << axis.operand << "'";
    }
  }
  return mlir::success();
}

inline llvm::SmallVector<mlir::Type> elementTypes(mlir::ValueRange operands) {
  return llvm::map_to_vector(operands,
                             [](mlir::Value operand) { return mlir::getElementTypeOrSelf(operand); });
}

inline mlir::LogicalResult verifyUse(const Definition &definition, mlir::Operation *op, size_t numInputs) {
  if (mlir::failed(verifyAttributes(definition, op)) ||
      mlir::failed(verifyOperands(definition, op, numInputs)))
    return mlir::failure();
  std::string fault = Body::check(definition, Attributes(definition, op), elementTypes(op->getOperands()));
  if (!fault.empty())
    return op->emitOpError() << fault;
  if (definition.isRankPolymorphic())
    return verifySizes(definition, op, indexingMaps(definition, op));
  Subscripts subscripts(definition, op);
  if (subscripts.badDivisor)
    return op->emitOpError() << describe("divides by ", subscripts.badDivisor,
                                         " in a subscript; a divisor must be positive");
  return verifySizes(definition, op, subscripts.maps);
}

} // namespace rlinalg

#endif // RLINALG_VERIFY_H
