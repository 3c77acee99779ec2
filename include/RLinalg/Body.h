// Checks and builds the scalar body of a named op.

#ifndef RLINALG_BODY_H
#define RLINALG_BODY_H

#include "Definition.h"

#include "llvm/Support/Format.h"

#include <cmath>

namespace rlinalg {

inline unsigned classOf(mlir::Type type) {
  if (type.isSignlessInteger())
    return type.isInteger(1) ? TypeClass::Bool : TypeClass::Integer;
  if (type.isIndex())
    return TypeClass::Index;
  if (llvm::isa<mlir::FloatType>(type))
    return TypeClass::Float;
  auto complex = llvm::dyn_cast<mlir::ComplexType>(type);
  return complex && llvm::isa<mlir::FloatType>(complex.getElementType()) ? unsigned(TypeClass::Complex) : 0;
}

/// For a type that has a class.
inline unsigned widthOf(mlir::Type type) {
  if (auto complex = llvm::dyn_cast<mlir::ComplexType>(type))
    return 2 * widthOf(complex.getElementType());
  return type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
}

/// A value of the body. It has only a type while the body is being checked.
struct Scalar {
  mlir::Type type;
  mlir::Value value;
};

/// What a definition's `computeBody` is written in. One pass checks the types and a second builds the
/// ops, so the verifier and the region builder cannot disagree.
class Body {
public:
  /// Why the body cannot take operands of these element types. Empty if it can.
  static std::string check(const Definition &definition, const Attributes &attributes,
                           mlir::TypeRange types) {
    if (types.size() != definition.operands.size())
      return describe("expects ", definition.operands.size(), " operands, but has ", types.size());
    Body body(definition, attributes, types);
    body.checkTypeVariables();
    definition.computeBody(body);
    return body.fault;
  }

  /// Fills `block`, whose argument types have passed `check`.
  static void build(const Definition &definition, const Attributes &attributes,
                    mlir::ImplicitLocOpBuilder &builder, mlir::Block &block) {
    Body body(definition, attributes, mlir::ValueRange(block.getArguments()));
    body.builder = &builder;
    body.block = &block;
    definition.computeBody(body);
  }

  /// Makes the fixed types.
  mlir::Builder types;

  mlir::Type typeOf(unsigned operand) const { return operandTypes[operand]; }

  /// The function that an attribute selects.
  llvm::StringRef chosen(unsigned attribute) const { return attributes.function(attribute); }

  Scalar read(unsigned operand) const {
    return {typeOf(operand), block ? block->getArgument(operand) : mlir::Value()};
  }

  Scalar index(unsigned loop) {
    return emit("linalg.index", {}, types.getIndexType(),
                types.getNamedAttr("dim", types.getI64IntegerAttr(loop)));
  }

  Scalar integer(int64_t number, mlir::Type type) {
    if (classOf(type) & (TypeClass::Float | TypeClass::Complex))
      return real(static_cast<double>(number), type);
    // It may fit as a signed or as an unsigned number.
    if (!classOf(type) || !(llvm::isIntN(widthOf(type), number) || llvm::isUIntN(widthOf(type), number)))
      return fail(type, "cannot hold the constant ", number, " in ", type);
    llvm::APInt bits(widthOf(type), number, /*isSigned=*/number < 0);
    return constant(types.getIntegerAttr(type, bits));
  }

  Scalar real(double number, mlir::Type type) {
    if (classOf(type) == TypeClass::Float)
      return constant(types.getFloatAttr(type, number));
    if (classOf(type) == TypeClass::Complex)
      return withZeroImaginaryPart(real(number, partOf(type)), type);
    if (number != std::trunc(number) || number < -0x1p63 || number >= 0x1p63)
      return fail(type, "cannot hold the constant ", llvm::format("%g", number), " in ", type);
    return integer(static_cast<int64_t>(number), type);
  }

  Scalar call(llvm::StringRef function, llvm::SmallVector<Scalar, 3> arguments) {
    mlir::Type type = arguments.back().type;
    bool hasCondition = arguments.size() == 3;
    if (hasCondition && classOf(arguments.front().type) != TypeClass::Bool)
      return fail(type, "needs an i1 condition for '", function, "', not ", arguments.front().type);
    if (arguments[hasCondition].type != type)
      return fail(type, "cannot apply '", function, "' to ", arguments[hasCondition].type, " and ", type);
    const FunctionRule *rule = llvm::find_if(functionRules, [&](const FunctionRule &each) {
      return (each.classes & classOf(type)) && each.function == function;
    });
    if (rule == std::end(functionRules))
      return fail(type, "cannot apply '", function, "' to ", type);

    if (rule->operands == Operands::Twice)
      arguments.push_back(arguments.front());
    if (rule->operands == Operands::AfterConstant)
      arguments.insert(arguments.begin(), integer(rule->constant, type));
    mlir::NamedAttrList properties;
    if (rule->predicate)
      properties.set("predicate", types.getI64IntegerAttr(*rule->predicate));
    return emit(rule->op, arguments, rule->givesBool ? types.getI1Type() : type, properties.getAttrs());
  }

  Scalar cast(llvm::StringRef function, mlir::Type to, Scalar from) {
    if (from.type == to)
      return from;
    const CastRule *rule = findCast(from.type, to);
    if (!rule)
      return fail(to, "cannot cast ", from.type, " to ", to);
    if (rule->method == CastMethod::Op)
      return emit(function == "cast_unsigned" ? rule->unsignedOp : rule->signedOp, from, to);
    if (rule->method == CastMethod::Through)
      return cast(function, to, cast(function, rule->through(types), from));
    if (rule->method == CastMethod::RealPart)
      return withZeroImaginaryPart(cast(function, partOf(to), from), to);
    Scalar parts[] = {emit("complex.re", from, partOf(from.type)),
                      emit("complex.im", from, partOf(from.type))};
    for (Scalar &part : parts)
      part = cast(function, partOf(to), part);
    return emit("complex.create", parts, to);
  }

  /// Ends the body with one value for each output.
  void store(llvm::ArrayRef<Scalar> values) {
    unsigned operand = definition.numInputs();
    for (Scalar value : values) {
      if (value.type != typeOf(operand))
        fail({}, "computes ", value.type, " for '", definition.operands[operand].name, "', which holds ",
             typeOf(operand));
      ++operand;
    }
    if (builder)
      mlir::linalg::YieldOp::create(*builder, valuesOf(values));
  }

private:
  Body(const Definition &definition, const Attributes &attributes, mlir::TypeRange operandTypes)
      : types(operandTypes.front().getContext()), definition(definition), attributes(attributes),
        operandTypes(operandTypes) {}

  void checkTypeVariables() {
    for (auto [position, spec] : llvm::enumerate(definition.operands)) {
      mlir::Type type = typeOf(position);
      if (spec.fixedType) {
        if (type != spec.fixedType(types))
          fail({}, "expects '", spec.name, "' to hold ", spec.fixedType(types), ", not ", type);
        continue;
      }
      unsigned first = 0;
      while (definition.operands[first].typeVariable != spec.typeVariable)
        ++first;
      if (type != typeOf(first))
        fail({}, "binds ", spec.typeVariable, " to ", typeOf(first), " in '", definition.operands[first].name,
             "' and to ", type, " in '", spec.name, "'");
    }
  }

  static const CastRule *findCast(mlir::Type from, mlir::Type to) {
    for (const CastRule &rule : castRules) {
      if (!(rule.from & classOf(from)) || !(rule.to & classOf(to)))
        continue;
      unsigned source = widthOf(from), target = widthOf(to);
      Width width = source < target ? Width::Less : source == target ? Width::Equal : Width::Greater;
      if (rule.width == Width::Any || rule.width == width)
        return &rule;
    }
    return nullptr;
  }

  static mlir::Type partOf(mlir::Type complex) {
    return llvm::cast<mlir::ComplexType>(complex).getElementType();
  }

  static llvm::SmallVector<mlir::Value> valuesOf(llvm::ArrayRef<Scalar> scalars) {
    return llvm::map_to_vector(scalars, [](Scalar scalar) { return scalar.value; });
  }

  Scalar withZeroImaginaryPart(Scalar part, mlir::Type complex) {
    return emit("complex.create", {part, real(0, part.type)}, complex);
  }

  Scalar constant(mlir::TypedAttr value) {
    return emit("arith.constant", {}, value.getType(), types.getNamedAttr("value", value));
  }

  Scalar emit(llvm::StringRef op, llvm::ArrayRef<Scalar> operands, mlir::Type result,
              llvm::ArrayRef<mlir::NamedAttribute> properties = {}) {
    if (!builder)
      return {result, {}};
    mlir::OperationState state(builder->getLoc(), op, valuesOf(operands), result, properties);
    return {result, builder->OpBuilder::create(state)->getResult(0)};
  }

  /// Keeps the first fault, and lets the check go on with a value of `type`.
  template <typename... Pieces> Scalar fail(mlir::Type type, const Pieces &...pieces) {
    if (fault.empty())
      fault = describe(pieces...);
    return {type, {}};
  }

  const Definition &definition;
  const Attributes &attributes;
  mlir::TypeRange operandTypes;
  /// Both are null while checking.
  mlir::ImplicitLocOpBuilder *builder = nullptr;
  mlir::Block *block = nullptr;
  std::string fault;
};

} // namespace rlinalg

#endif // RLINALG_BODY_H
