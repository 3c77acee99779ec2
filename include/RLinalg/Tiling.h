// Tiling and fusion of generated named ops. MLIR attaches its own model only to Linalg's ops.

#ifndef RLINALG_TILING_H
#define RLINALG_TILING_H

#include "Maps.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Linalg/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace rlinalg {

using Indices = llvm::SmallVector<mlir::OpFoldResult>;
using IndicesRef = llvm::ArrayRef<mlir::OpFoldResult>;

/// The terms of a subscript that are a loop counter times a positive number. A tile starts where they do.
inline mlir::AffineExpr risingTerms(mlir::AffineExpr subscript, mlir::AffineExpr &rest) {
  auto binary = llvm::dyn_cast<mlir::AffineBinaryOpExpr>(subscript);
  if (subscript.getKind() == mlir::AffineExprKind::Add) {
    mlir::AffineExpr first = risingTerms(binary.getLHS(), rest);
    return first + risingTerms(binary.getRHS(), rest);
  }
  if (subscript.getKind() == mlir::AffineExprKind::DimId)
    return subscript;
  if (subscript.getKind() == mlir::AffineExprKind::Mul) {
    auto factor = llvm::dyn_cast<mlir::AffineConstantExpr>(binary.getRHS());
    mlir::AffineExpr inner = mlir::getAffineConstantExpr(0, subscript.getContext());
    if (factor && factor.getValue() > 0) {
      mlir::AffineExpr rising = risingTerms(binary.getLHS(), inner) * factor;
      rest = rest + inner * factor;
      return rising;
    }
  }
  rest = rest + subscript;
  return mlir::getAffineConstantExpr(0, subscript.getContext());
}

/// The part of `operand` that the op, with its subscripts unchanged, needs for a tile of its loops.
inline mlir::LogicalResult operandTile(mlir::OpBuilder &builder, mlir::linalg::LinalgOp op,
                                       mlir::OpOperand &operand, IndicesRef offsets, IndicesRef sizes,
                                       Indices &tileOffsets, Indices &tileSizes) {
  mlir::Location location = op.getLoc();
  auto apply = [&](mlir::AffineExpr expression, IndicesRef values) {
    auto map = mlir::AffineMap::get(values.size(), /*symbolCount=*/0, expression);
    return mlir::affine::makeComposedFoldedAffineApply(builder, location, map, values);
  };
  llvm::SmallVector<mlir::AffineExpr> lastCounters;
  for (unsigned loop = 0; loop < sizes.size(); ++loop)
    lastCounters.push_back(builder.getAffineDimExpr(loop) - 1);

  tileOffsets.clear();
  tileSizes.clear();
  for (auto [dimension, result] : llvm::enumerate(op.getMatchingIndexingMap(&operand).getResults())) {
    mlir::AffineExpr subscript = withoutOpaqueZero(result), rest = builder.getAffineConstantExpr(0);
    mlir::AffineExpr rising = risingTerms(subscript, rest);
    for (auto [loop, offset] : llvm::enumerate(offsets))
      if (rest.isFunctionOfDim(loop) && !mlir::isZeroInteger(offset))
        return op.emitOpError() << "cannot be tiled along loop " << loop << ", because subscript "
                                << dimension << " of operand " << operand.getOperandNumber()
                                << " does not rise evenly with it";
    tileOffsets.push_back(apply(rising, offsets));
    if (llvm::isa<mlir::AffineConstantExpr>(rest)) {
      tileSizes.push_back(apply(subscript.replaceDims(lastCounters) + 1, sizes));
    } else {
      mlir::OpFoldResult whole = mlir::linalg::createFoldedDimOp(builder, location, operand.get(), dimension);
      tileSizes.push_back(
          apply(builder.getAffineDimExpr(0) - builder.getAffineDimExpr(1), {whole, tileOffsets.back()}));
    }
  }
  return mlir::success();
}

/// A copy of `op` on the operands of a tile. A body that reads loop counters must add the tile's offsets
/// to them, and a named op would lose that when printed, so such a copy is a `linalg.generic`. So is
/// that of an op with a literal size, which a tile need not have.
inline mlir::Operation *copyForTile(mlir::OpBuilder &builder, mlir::linalg::LinalgOp op,
                                    mlir::ValueRange operands, IndicesRef offsets) {
  llvm::SmallVector<mlir::Type> results = mlir::linalg::getTensorOutputTypes(op, operands);
  if (!op.hasIndexSemantics() && !op->hasTrait<LiteralSizes>())
    return mlir::clone(builder, op.getOperation(), results, operands);
  auto generic = mlir::linalg::GenericOp::create(
      builder, op.getLoc(), results, operands.take_front(op.getNumDpsInputs()),
      operands.take_back(op.getNumDpsInits()), op.getIndexingMapsArray(), op.getIteratorTypesArray());
  builder.cloneRegionBefore(op->getRegion(0), generic.getRegion(), generic.getRegion().end());
  mlir::linalg::offsetIndices(builder, generic, offsets);
  return generic;
}

struct TilingModel : mlir::TilingInterface::ExternalModel<TilingModel, mlir::linalg::LinalgOp> {
  static mlir::linalg::LinalgOp named(mlir::Operation *op) { return llvm::cast<mlir::linalg::LinalgOp>(op); }

  llvm::SmallVector<mlir::utils::IteratorType> getLoopIteratorTypes(mlir::Operation *op) const {
    return named(op).getIteratorTypesArray();
  }

  llvm::SmallVector<mlir::Range> getIterationDomain(mlir::Operation *op, mlir::OpBuilder &builder) const {
    mlir::OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPoint(op);
    return llvm::SmallVector<mlir::Range>(named(op).createLoopRanges(builder, op->getLoc()));
  }

  mlir::FailureOr<mlir::TilingResult> getTiledImplementation(mlir::Operation *op, mlir::OpBuilder &builder,
                                                             IndicesRef offsets, IndicesRef sizes) const {
    llvm::SmallVector<mlir::Value> operands(op->getOperands());
    llvm::SmallVector<mlir::Operation *> slices;
    for (auto [operand, value] : llvm::zip(op->getOpOperands(), operands)) {
      Indices starts, lengths;
      if (mlir::failed(operandTile(builder, named(op), operand, offsets, sizes, starts, lengths)))
        return mlir::failure();
      if (!llvm::isa<mlir::ShapedType>(value.getType()))
        continue;
      Indices strides(starts.size(), builder.getIndexAttr(1));
      if (llvm::isa<mlir::MemRefType>(value.getType()))
        value = mlir::memref::SubViewOp::create(builder, op->getLoc(), value, starts, lengths, strides);
      else
        value = mlir::tensor::ExtractSliceOp::create(builder, op->getLoc(), value, starts, lengths, strides);
      slices.push_back(value.getDefiningOp());
    }
    mlir::Operation *tile = copyForTile(builder, named(op), operands, offsets);
    return mlir::TilingResult{{tile}, llvm::SmallVector<mlir::Value>(tile->getResults()), slices};
  }

  mlir::LogicalResult getResultTilePosition(mlir::Operation *op, mlir::OpBuilder &builder, unsigned result,
                                            IndicesRef offsets, IndicesRef sizes, Indices &resultOffsets,
                                            Indices &resultSizes) const {
    mlir::OpOperand &output = *named(op).getDpsInitOperand(result);
    return operandTile(builder, named(op), output, offsets, sizes, resultOffsets, resultSizes);
  }

  /// Loops that none of the operands runs over stay whole.
  mlir::LogicalResult
  getIterationDomainTileFromOperandTiles(mlir::Operation *op, mlir::OpBuilder &builder,
                                         llvm::ArrayRef<unsigned> operands,
                                         llvm::ArrayRef<Indices> allOffsets, llvm::ArrayRef<Indices> allSizes,
                                         llvm::SmallVectorImpl<mlir::OpFoldResult> &offsets,
                                         llvm::SmallVectorImpl<mlir::OpFoldResult> &sizes) const {
    if (mlir::failed(loopTile(op, operands, allOffsets, allSizes, offsets, sizes)))
      return mlir::failure();
    for (auto [range, offset, size] : llvm::zip(getIterationDomain(op, builder), offsets, sizes)) {
      if (!offset)
        std::tie(offset, size) = std::pair(range.offset, range.size);
    }
    return mlir::success();
  }

  mlir::LogicalResult
  getIterationDomainTileFromResultTile(mlir::Operation *op, mlir::OpBuilder &builder, unsigned result,
                                       IndicesRef resultOffsets, IndicesRef resultSizes,
                                       llvm::SmallVectorImpl<mlir::OpFoldResult> &offsets,
                                       llvm::SmallVectorImpl<mlir::OpFoldResult> &sizes) const {
    return getIterationDomainTileFromOperandTiles(
        op, builder, outputOperand(op, result), Indices(resultOffsets), Indices(resultSizes), offsets, sizes);
  }

  mlir::FailureOr<mlir::TilingResult> getTiledImplementationFromOperandTiles(
      mlir::Operation *op, mlir::OpBuilder &builder, llvm::ArrayRef<unsigned> operands,
      llvm::ArrayRef<Indices> allOffsets, llvm::ArrayRef<Indices> allSizes) const {
    Indices offsets, sizes;
    if (mlir::failed(getIterationDomainTileFromOperandTiles(op, builder, operands, allOffsets, allSizes,
                                                            offsets, sizes)))
      return mlir::failure();
    return getTiledImplementation(op, builder, offsets, sizes);
  }

  mlir::FailureOr<mlir::TilingResult> generateResultTileValue(mlir::Operation *op, mlir::OpBuilder &builder,
                                                              unsigned result, IndicesRef offsets,
                                                              IndicesRef sizes) const {
    auto tile = getTiledImplementationFromOperandTiles(op, builder, outputOperand(op, result),
                                                       Indices(offsets), Indices(sizes));
    if (mlir::succeeded(tile))
      tile->tiledValues = {mlir::Value(tile->tiledValues[result])};
    return tile;
  }

  bool isOpFusableWithProducerSlices(mlir::Operation *op, llvm::ArrayRef<unsigned> operands,
                                     llvm::ArrayRef<Indices> allOffsets,
                                     llvm::ArrayRef<Indices> allSizes) const {
    Indices offsets, sizes;
    return mlir::succeeded(loopTile(op, operands, allOffsets, allSizes, offsets, sizes));
  }

  bool isOpFusableWithConsumerSlice(mlir::Operation *op, unsigned result, IndicesRef offsets,
                                    IndicesRef sizes) const {
    return isOpFusableWithProducerSlices(op, outputOperand(op, result), Indices(offsets), Indices(sizes));
  }

private:
  static unsigned outputOperand(mlir::Operation *op, unsigned result) {
    return named(op).getNumDpsInputs() + result;
  }

  /// The tile of each loop that the operands' tiles imply, or null. Fails unless their subscripts are
  /// plain loops and they agree.
  static mlir::LogicalResult loopTile(mlir::Operation *op, llvm::ArrayRef<unsigned> operands,
                                      llvm::ArrayRef<Indices> allOffsets, llvm::ArrayRef<Indices> allSizes,
                                      llvm::SmallVectorImpl<mlir::OpFoldResult> &offsets,
                                      llvm::SmallVectorImpl<mlir::OpFoldResult> &sizes) {
    offsets.assign(named(op).getNumLoops(), mlir::OpFoldResult());
    sizes.assign(offsets);
    for (auto [operand, starts, lengths] : llvm::zip_equal(operands, allOffsets, allSizes)) {
      mlir::AffineMap map = named(op).getMatchingIndexingMap(&op->getOpOperand(operand));
      if (!map.isProjectedPermutation())
        return mlir::failure();
      for (unsigned dimension = 0; dimension < map.getNumResults(); ++dimension) {
        unsigned loop = map.getDimPosition(dimension);
        if (offsets[loop] && (offsets[loop] != starts[dimension] || sizes[loop] != lengths[dimension]))
          return mlir::failure();
        offsets[loop] = starts[dimension];
        sizes[loop] = lengths[dimension];
      }
    }
    return mlir::success();
  }
};

} // namespace rlinalg

#endif // RLINALG_TILING_H
