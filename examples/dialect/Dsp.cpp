// The dsp dialect and its opt tool.

#include "DspNamedOps.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

#include "DspDialect.h.inc"
#define GET_ATTRDEF_CLASSES
#include "Dsp.h.inc"
#define GET_OP_CLASSES
#include "DspOps.h.inc"

#include "DspDialect.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "Dsp.cpp.inc"
#define GET_OP_CLASSES
#include "DspOps.cpp.inc"

using namespace mlir;

void dsp::DspDialect::initialize() {
  addNamedOps(*this);
  addOperations<ValueOp>();
  addAttributes<
#define GET_ATTRDEF_LIST
#include "Dsp.cpp.inc"
      >();
}

static LogicalResult removeUnitGain(dsp::GainOp op, PatternRewriter &rewriter) {
  Value signal = op.getInputs()[0], factor = op.getInputs()[1];
  if (!op.hasPureTensorSemantics() || signal.getType() != op->getResult(0).getType() ||
      !matchPattern(factor, m_OneFloat()))
    return failure();
  rewriter.replaceOp(op, signal);
  return success();
}

void dsp::GainOp::getCanonicalizationPatterns(RewritePatternSet &patterns, MLIRContext *) {
  patterns.add(removeUnitGain);
}

int main(int argc, char **argv) {
  DialectRegistry registry;
  registry.insert<dsp::DspDialect>();
  registerAllDialects(registry);
  registerAllExtensions(registry);
  registerAllPasses();
  return asMainReturnCode(MlirOptMain(argc, argv, "dsp-opt", registry));
}
