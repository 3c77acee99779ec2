// Checks a use of a named op: attributes, then operands, then types, then sizes.

#ifndef RLINALG_VERIFY_H
#define RLINALG_VERIFY_H

#include "Body.h"
#include "Maps.h"
#include "Misspelling.h"
#include "Range.h"

namespace rlinalg {

inline mlir::LogicalResult verifyAttributes(const Definition &definition, mlir::Operation *op) {
  for (mlir::NamedAttribute given : op->getDiscardableAttrs())
    if (llvm::StringRef meant = misspellingOf(given, definition, op); !meant.empty())
      return op->emitOpError() << "has no attribute '" << given.getName().getValue() << "'; did you mean '"
                               << meant << "'?";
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

  auto sizes =
      llvm::map_to_vector(sizeOfLoop, [](const Axis *axis) -> int64_t { return axis ? axis->size : 1; });
  if (llvm::is_contained(sizes, 0))
    return mlir::success();
  for (const Axis &axis : axes) {
    std::optional<SubscriptRange> range = RangeAnalysis(axis.subscript).over(sizes);
    if (!range)
      return op->emitOpError() << "overflows 64 bits in subscript " << axis.dimension << " of '"
                               << axis.operand << "'";
    if (range->least < 0 || (!mlir::ShapedType::isDynamic(axis.size) && range->greatest >= axis.size))
      return op->emitOpError() << (range->isExact ? "reaches index " : "may reach index ")
                               << (range->least < 0 ? range->least : range->greatest)
                               << ", outside dimension " << axis.dimension << " of '" << axis.operand << "'";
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
