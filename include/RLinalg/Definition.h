// The definition of a named op as data, and the attributes that one use gives it.

#ifndef RLINALG_DEFINITION_H
#define RLINALG_DEFINITION_H

#include "NamedOp.h"
#include "Rules.h"

#include "llvm/ADT/TypeSwitch.h"

#include <vector>

namespace rlinalg {

class Body;
class Subscripts;

enum class OperandKind { Scalar, Input, Output };

struct OperandSpec {
  llvm::StringRef name;
  OperandKind kind;
  unsigned rank;
  /// Null if the element type is `typeVariable`.
  MakeType fixedType;
  llvm::StringRef typeVariable;
  /// Each dimension that is declared with a number, and that number.
  std::vector<std::pair<unsigned, int64_t>> literalSizes;
};

enum class AttributeKind { Scalar, Dense, Array, UnaryFn, BinaryFn, TernaryFn, TypeFn };

struct AttributeSpec {
  llvm::StringRef name;
  AttributeKind kind;
  bool required;
  /// Null for a function.
  MakeType elementType;
  /// For an array, the least length that the subscripts need.
  std::vector<int64_t> shape;
  std::vector<int64_t> defaultElements;
  llvm::StringRef defaultFunction;
};

struct Definition {
  /// The inputs, then the outputs.
  std::vector<OperandSpec> operands;
  std::vector<AttributeSpec> attributes;
  std::vector<mlir::utils::IteratorType> loops;
  /// Null for an op that takes the rank of its first output.
  void (*addSubscripts)(Subscripts &);
  void (*computeBody)(Body &);

  unsigned numInputs() const {
    return llvm::count_if(operands, [](const OperandSpec &spec) { return spec.kind != OperandKind::Output; });
  }

  bool isRankPolymorphic() const { return !addSubscripts; }
};

/// The name of the function that `value` selects. Empty if it is not an attribute of this kind.
inline llvm::StringRef functionName(AttributeKind kind, mlir::Attribute value) {
  using namespace mlir::linalg;
  auto nameIf = [kind](AttributeKind wanted) {
    return [=](auto attr) { return kind == wanted ? stringifyEnum(attr.getValue()) : llvm::StringRef(); };
  };
  return llvm::TypeSwitch<mlir::Attribute, llvm::StringRef>(value)
      .Case<UnaryFnAttr>(nameIf(AttributeKind::UnaryFn))
      .Case<BinaryFnAttr>(nameIf(AttributeKind::BinaryFn))
      .Case<TernaryFnAttr>(nameIf(AttributeKind::TernaryFn))
      .Case<TypeFnAttr>(nameIf(AttributeKind::TypeFn))
      .Default(llvm::StringRef());
}

/// The type of a number. Null for any other attribute.
inline mlir::Type numberType(mlir::Attribute value) {
  if (!llvm::isa<mlir::IntegerAttr, mlir::FloatAttr>(value))
    return {};
  return llvm::cast<mlir::TypedAttr>(value).getType();
}

/// What is wrong with `value`, which is null if the use lacks it. Empty if nothing is.
inline llvm::StringRef attributeFault(const AttributeSpec &spec, mlir::Attribute value) {
  if (!value)
    return spec.required ? fault::Missing : "";
  if (!spec.elementType)
    return functionName(spec.kind, value).empty() ? fault::Function : "";
  mlir::Builder builder(value.getContext());
  mlir::Type element = spec.elementType(builder);
  if (spec.kind == AttributeKind::Scalar)
    return numberType(value) != element ? fault::Type : "";
  if (spec.kind == AttributeKind::Array) {
    auto array = llvm::dyn_cast<mlir::ArrayAttr>(value);
    if (!array)
      return fault::Type;
    if (llvm::any_of(array, [&](mlir::Attribute item) { return numberType(item) != element; }))
      return fault::ElementType;
    return static_cast<int64_t>(array.size()) < spec.shape.front() ? fault::Shape : "";
  }
  auto dense = llvm::dyn_cast<mlir::DenseElementsAttr>(value);
  if (!dense)
    return fault::Type;
  if (dense.getElementType() != element)
    return fault::ElementType;
  return dense.getType().getShape() != llvm::ArrayRef(spec.shape) ? fault::Shape : "";
}

/// The attributes of one use, by their position in the definition. One that is absent or faulty reads as
/// its default, so that an op which has not been verified yet can be built and printed.
class Attributes {
public:
  Attributes(const Definition &definition, llvm::function_ref<mlir::Attribute(llvm::StringRef)> lookup)
      : specs(definition.attributes) {
    for (const AttributeSpec &spec : specs) {
      mlir::Attribute value = lookup(spec.name);
      values.push_back(attributeFault(spec, value).empty() ? value : mlir::Attribute());
    }
  }

  Attributes(const Definition &definition, mlir::Operation *op)
      : Attributes(definition, [op](llvm::StringRef name) { return op->getAttr(name); }) {}

  /// An element of an integer attribute, in row-major order.
  int64_t element(unsigned attribute, size_t index) const {
    mlir::Attribute value = values[attribute];
    if (!value) {
      const std::vector<int64_t> &defaults = specs[attribute].defaultElements;
      return defaults.empty() ? 1 : defaults[index];
    }
    if (auto dense = llvm::dyn_cast<mlir::DenseIntElementsAttr>(value))
      return dense.getValues<llvm::APInt>()[index].getSExtValue();
    if (auto array = llvm::dyn_cast<mlir::ArrayAttr>(value))
      value = array[index];
    return llvm::cast<mlir::IntegerAttr>(value).getInt();
  }

  llvm::StringRef function(unsigned attribute) const {
    const AttributeSpec &spec = specs[attribute];
    return values[attribute] ? functionName(spec.kind, values[attribute]) : spec.defaultFunction;
  }

private:
  llvm::ArrayRef<AttributeSpec> specs;
  llvm::SmallVector<mlir::Attribute, 4> values;
};

/// The pieces one after another. Types and affine expressions print as in MLIR.
template <typename... Pieces> std::string describe(const Pieces &...pieces) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  (stream << ... << pieces);
  return text;
}

} // namespace rlinalg

#endif // RLINALG_DEFINITION_H
