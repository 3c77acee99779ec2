// One-shot bufferization of generated named ops. MLIR attaches its own model only to Linalg's ops.

#ifndef RLINALG_BUFFERIZATION_H
#define RLINALG_BUFFERIZATION_H

#include "NamedOp.h"

#include "mlir/Dialect/Bufferization/IR/DstBufferizableOpInterfaceImpl.h"

namespace rlinalg {

struct BufferizationModel
    : mlir::bufferization::DstBufferizableOpInterfaceExternalModel<BufferizationModel,
                                                                   mlir::linalg::LinalgOp> {
  using AnalysisState = mlir::bufferization::AnalysisState;

  /// An output that is written only in part, as in `O[2 * i]`, keeps its other elements.
  bool bufferizesToMemoryRead(mlir::Operation *op, mlir::OpOperand &operand, const AnalysisState &) const {
    auto named = llvm::cast<mlir::linalg::LinalgOp>(op);
    return named.payloadUsesValueFromOperand(&operand) ||
           (named.isDpsInit(&operand) && !named.getMatchingIndexingMap(&operand).isProjectedPermutation());
  }

  bool bufferizesToElementwiseAccess(mlir::Operation *op, const AnalysisState &,
                                     llvm::ArrayRef<mlir::OpOperand *> operands) const {
    auto named = llvm::cast<mlir::linalg::LinalgOp>(op);
    return named.isAllParallelLoops() && llvm::all_of(operands, [&](mlir::OpOperand *operand) {
             auto tensor = llvm::dyn_cast<mlir::RankedTensorType>(operand->get().getType());
             return !tensor || (!tensor.getEncoding() && named.getMatchingIndexingMap(operand).isIdentity());
           });
  }

  mlir::LogicalResult bufferize(mlir::Operation *op, mlir::RewriterBase &rewriter,
                                const mlir::bufferization::BufferizationOptions &options,
                                mlir::bufferization::BufferizationState &state) const {
    llvm::SmallVector<mlir::Value> operands(op->getOperands());
    for (mlir::Value &operand : operands) {
      if (!llvm::isa<mlir::TensorType>(operand.getType()))
        continue;
      mlir::FailureOr<mlir::Value> buffer = mlir::bufferization::getBuffer(rewriter, operand, options, state);
      if (mlir::failed(buffer))
        return mlir::failure();
      operand = *buffer;
    }
    rewriter.setInsertionPoint(op);
    mlir::clone(rewriter, op, mlir::TypeRange(), operands);
    mlir::bufferization::replaceOpWithBufferizedValues(
        rewriter, op, mlir::ValueRange(operands).take_back(op->getNumResults()));
    return mlir::success();
  }
};

} // namespace rlinalg

#endif // RLINALG_BUFFERIZATION_H
