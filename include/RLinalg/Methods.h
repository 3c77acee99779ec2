// The builders, parser, printer and effects that all generated named ops share.

#ifndef RLINALG_METHODS_H
#define RLINALG_METHODS_H

#include "Verify.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace rlinalg {

inline constexpr llvm::StringLiteral segmentSizesName = "operandSegmentSizes";

/// If the body cannot take the block's types, reports that through `emitError`, if there is one, and
/// builds nothing.
inline mlir::LogicalResult buildBody(const Definition &definition, mlir::ImplicitLocOpBuilder &builder,
                                     mlir::Block &block, llvm::ArrayRef<mlir::NamedAttribute> given,
                                     llvm::function_ref<mlir::InFlightDiagnostic()> emitError) {
  mlir::NamedAttrList list(given);
  Attributes attributes(definition, [&](llvm::StringRef name) { return list.get(name); });
  std::string fault = Body::check(definition, attributes, mlir::ValueRange(block.getArguments()));
  if (fault.empty())
    Body::build(definition, attributes, builder, block);
  else if (emitError)
    emitError() << fault;
  return mlir::success(fault.empty());
}

inline auto regionBuilder(const Definition &definition) {
  return [&definition](mlir::ImplicitLocOpBuilder &builder, mlir::Block &block,
                       llvm::ArrayRef<mlir::NamedAttribute> given,
                       llvm::function_ref<mlir::InFlightDiagnostic()> emitError) {
    (void)buildBody(definition, builder, block, given, emitError);
  };
}

/// Completes `state`, which has its attributes. A faulty use gets an empty body, and the verifier says why.
inline void build(const Definition &definition, mlir::OperationState &state, mlir::TypeRange results,
                  mlir::ValueRange inputs, mlir::ValueRange outputs) {
  mlir::ImplicitLocOpBuilder builder(state.location, state.getContext());
  state.addTypes(results);
  state.addOperands(inputs);
  state.addOperands(outputs);
  state.attributes.set(segmentSizesName,
                       builder.getDenseI32ArrayAttr({int32_t(inputs.size()), int32_t(outputs.size())}));
  llvm::SmallVector<mlir::Location> locations(state.operands.size(), state.location);
  mlir::Block *block = builder.createBlock(state.addRegion(), {}, elementTypes(state.operands), locations);
  if (mlir::failed(buildBody(definition, builder, *block, state.attributes.getAttrs(), nullptr)))
    mlir::linalg::YieldOp::create(builder, mlir::ValueRange());
}

/// One result for each output that is a tensor.
inline llvm::SmallVector<mlir::Type> resultTypes(mlir::ValueRange outputs) {
  return llvm::filter_to_vector(mlir::TypeRange(outputs), llvm::IsaPred<mlir::RankedTensorType>);
}

/// `attributes`, and the given values under the names of the definition's attributes. Nulls are left out.
inline llvm::SmallVector<mlir::NamedAttribute>
withAttributes(const Definition &definition, llvm::ArrayRef<mlir::Attribute> values,
               llvm::ArrayRef<mlir::NamedAttribute> attributes) {
  mlir::NamedAttrList list(attributes);
  for (auto [spec, value] : llvm::zip_equal(definition.attributes, values))
    if (value)
      list.set(spec.name, value);
  return llvm::to_vector(list.getAttrs());
}

/// `keyword(%a, %b : type, type)`, or nothing.
inline mlir::ParseResult parseOperands(mlir::OpAsmParser &parser, llvm::StringRef keyword,
                                       llvm::SmallVectorImpl<mlir::Value> &values) {
  if (parser.parseOptionalKeyword(keyword))
    return mlir::success();
  llvm::SMLoc start = parser.getCurrentLocation();
  llvm::SmallVector<mlir::OpAsmParser::UnresolvedOperand> operands;
  llvm::SmallVector<mlir::Type> types;
  return mlir::failure(parser.parseLParen() || parser.parseOperandList(operands) ||
                       parser.parseOptionalColonTypeList(types) || parser.parseRParen() ||
                       parser.resolveOperands(operands, types, start, values));
}

/// `{attributes} ins(...) outs(...) -> types`. As in Linalg, attributes may also follow `outs`.
inline mlir::ParseResult parse(const Definition &definition, mlir::OpAsmParser &parser,
                               mlir::OperationState &state) {
  llvm::SmallVector<mlir::Value> inputs, outputs;
  llvm::SmallVector<mlir::Type> results;
  if (parser.parseOptionalAttrDict(state.attributes) || parseOperands(parser, "ins", inputs) ||
      parseOperands(parser, "outs", outputs) || parser.parseOptionalAttrDict(state.attributes) ||
      parser.parseOptionalArrowTypeList(results))
    return mlir::failure();
  build(definition, state, results, inputs, outputs);
  return mlir::success();
}

inline void print(mlir::OpAsmPrinter &printer, mlir::Operation *op, mlir::ValueRange inputs,
                  mlir::ValueRange outputs) {
  printer.printOptionalAttrDict(op->getAttrDictionary().getValue(), {segmentSizesName});
  if (!inputs.empty())
    printer << " ins(" << inputs << " : " << inputs.getTypes() << ")";
  printer << " outs(" << outputs << " : " << outputs.getTypes() << ")";
  printer.printOptionalArrowTypeList(op->getResultTypes());
}

/// A buffer that only lends its shape is not read.
inline void addEffects(mlir::linalg::LinalgOp op,
                       llvm::SmallVectorImpl<mlir::MemoryEffects::EffectInstance> &effects) {
  for (mlir::OpOperand &operand : op->getOpOperands()) {
    if (!llvm::isa<mlir::MemRefType>(operand.get().getType()))
      continue;
    if (op.payloadUsesValueFromOperand(&operand))
      effects.emplace_back(mlir::MemoryEffects::Read::get(), &operand);
    if (op.isDpsInit(&operand))
      effects.emplace_back(mlir::MemoryEffects::Write::get(), &operand);
  }
}

} // namespace rlinalg

#endif // RLINALG_METHODS_H
