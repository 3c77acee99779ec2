// How generated attributes store, compare, parse and print a parameter of each C++ type.

#ifndef RLINALG_ATTRSUPPORT_H
#define RLINALG_ATTRSUPPORT_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinAttributeInterfaces.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/STLExtras.h"

#include <optional>
#include <tuple>
#include <type_traits>

namespace rlinalg::attr {

template <typename T> constexpr bool isView = false;
template <typename T> constexpr bool isView<llvm::ArrayRef<T>> = true;

template <typename T> constexpr bool isVector = false;
template <typename T, unsigned N> constexpr bool isVector<llvm::SmallVector<T, N>> = true;

template <typename T> constexpr bool isOptional = false;
template <typename T> constexpr bool isOptional<std::optional<T>> = true;

/// Lets a type of several words, such as `unsigned long`, stand in front of a value in parentheses.
template <typename T> using Named = T;

/// A copy of `value` that lives as long as the context, down to the strings in an array.
template <typename T> T own(mlir::AttributeStorageAllocator &allocator, T value) {
  if constexpr (std::is_same_v<T, llvm::StringRef>) {
    return allocator.copyInto(value);
  } else if constexpr (isView<T>) {
    llvm::SmallVector<typename T::value_type, 4> items;
    for (const auto &item : value)
      items.push_back(own(allocator, item));
    return allocator.copyInto(T(items));
  } else {
    return value;
  }
}

/// Equality for uniquing: floats go by their bits, so that -0.0 is not 0.0 and NaN is itself.
template <typename T> bool same(const T &lhs, const T &rhs) {
  if constexpr (std::is_floating_point_v<T>)
    return llvm::APFloat(lhs).bitwiseIsEqual(llvm::APFloat(rhs));
  else if constexpr (std::is_same_v<T, llvm::APFloat>)
    return lhs.bitwiseIsEqual(rhs);
  else if constexpr (std::is_same_v<T, llvm::APInt>)
    return lhs.getBitWidth() == rhs.getBitWidth() && lhs == rhs;
  else if constexpr (isView<T>)
    return std::equal(lhs.begin(), lhs.end(), rhs.begin(), rhs.end(), same<typename T::value_type>);
  else
    return lhs == rhs;
}

template <typename T> llvm::hash_code hash(const T &value) {
  if constexpr (std::is_floating_point_v<T>) {
    return llvm::hash_value(llvm::APFloat(value));
  } else if constexpr (isView<T>) {
    llvm::hash_code code = llvm::hash_value(value.size());
    for (const auto &item : value)
      code = llvm::hash_combine(code, hash(item));
    return code;
  } else {
    return llvm::hash_combine(value);
  }
}

/// Whether the next token ends a list or an item, so that no value can start here.
inline bool atEnd(mlir::AsmParser &parser) {
  return llvm::StringRef(">)]},").contains(*parser.getCurrentLocation().getPointer());
}

template <typename T> mlir::FailureOr<T> read(mlir::AsmParser &parser) {
  if constexpr (std::is_same_v<T, llvm::StringRef>) {
    std::string text;
    if (parser.parseString(&text))
      return mlir::failure();
    return parser.getBuilder().getStringAttr(text).getValue();
  } else if constexpr (std::is_floating_point_v<T>) {
    llvm::APFloat value(T{});
    if (parser.parseFloat(value.getSemantics(), value))
      return mlir::failure();
    // A decimal literal is parsed as a double whatever the semantics.
    return static_cast<T>(value.convertToDouble());
  } else if constexpr (isVector<T>) {
    T items;
    auto readItem = [&]() -> mlir::ParseResult {
      auto item = read<typename T::value_type>(parser);
      if (mlir::succeeded(item))
        items.push_back(std::move(*item));
      return mlir::failure(mlir::failed(item));
    };
    if (!atEnd(parser) && parser.parseCommaSeparatedList(readItem))
      return mlir::failure();
    return items;
  } else {
    return mlir::FieldParser<T>::parse(parser);
  }
}

template <typename T> void write(mlir::AsmPrinter &printer, const T &value) {
  if constexpr (std::is_same_v<T, llvm::StringRef> || std::is_same_v<T, std::string>)
    printer.printString(value);
  else if constexpr (std::is_floating_point_v<T>)
    printer.printFloat(llvm::APFloat(value));
  else if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>)
    printer << +value; // An int8_t is a number here, not a character.
  else if constexpr (isView<T> || isVector<T>)
    llvm::interleaveComma(value, printer, [&](const auto &item) { write(printer, item); });
  else
    printer.printStrippedAttrOrType(value);
}

/// Whether anything could be written for `value` and read back.
template <typename T> bool hasText(const T &value) {
  if constexpr (isView<T> || isVector<T>)
    return !value.empty();
  else if constexpr (isOptional<T> || std::is_base_of_v<mlir::Attribute, T> ||
                     std::is_base_of_v<mlir::Type, T>)
    return static_cast<bool>(value);
  else
    return true;
}

/// Where a `custom` directive's parser puts a parameter: in a new value, or in `parsed` itself if there can
/// be no value without arguments.
template <typename T> auto &slot(mlir::FailureOr<T> &parsed) {
  if constexpr (std::is_default_constructible_v<T>)
    return parsed.emplace();
  else
    return parsed;
}

/// Reports a parameter that a `custom` directive's parser has left without a value.
inline bool isSet(mlir::AsmParser &parser, mlir::LogicalResult parsed, llvm::StringRef name) {
  if (mlir::failed(parsed))
    parser.emitError(parser.getCurrentLocation())
        << "custom parser failed to parse parameter '" << name << "'";
  return mlir::succeeded(parsed);
}

/// One parameter of a `struct(...)` or `params` directive.
struct Field {
  llvm::StringRef key;
  bool required;
  llvm::function_ref<mlir::LogicalResult()> read;
};

/// Reads fields in any order, each at most once.
inline mlir::ParseResult readFields(mlir::AsmParser &parser, llvm::ArrayRef<Field> fields) {
  llvm::SMLoc start = parser.getCurrentLocation();
  llvm::SmallVector<llvm::StringRef> seen;
  auto readField = [&]() -> mlir::ParseResult {
    llvm::SMLoc location = parser.getCurrentLocation();
    llvm::StringRef key;
    if (parser.parseKeyword(&key) || parser.parseEqual())
      return mlir::failure();
    const Field *field = llvm::find_if(fields, [&](const Field &each) { return each.key == key; });
    if (field == fields.end())
      return parser.emitError(location) << "unknown parameter '" << key << "'";
    if (llvm::is_contained(seen, key))
      return parser.emitError(location) << "parameter '" << key << "' is given twice";
    seen.push_back(key);
    return field->read();
  };
  if (!atEnd(parser) && parser.parseCommaSeparatedList(readField))
    return mlir::failure();
  for (const Field &field : fields)
    if (field.required && !llvm::is_contained(seen, field.key))
      return parser.emitError(start) << "missing parameter '" << field.key << "'";
  return mlir::success();
}

/// Reads fields in their order, without keys. One whose parser takes no text takes no comma.
inline mlir::ParseResult readInOrder(mlir::AsmParser &parser, llvm::ArrayRef<Field> fields) {
  bool isOver = atEnd(parser), followsComma = false;
  for (const Field &field : fields) {
    llvm::SMLoc start = parser.getCurrentLocation();
    if (isOver && field.required)
      return parser.emitError(start) << "missing parameter '" << field.key << "'";
    if (!isOver && mlir::failed(field.read()))
      return mlir::failure();
    if (parser.getCurrentLocation() != start) {
      followsComma = &field != &fields.back() && mlir::succeeded(parser.parseOptionalComma());
      isOver = !followsComma;
    }
  }
  return followsComma ? parser.emitError(parser.getCurrentLocation(), "expected a value") : mlir::success();
}

template <typename AttrT, typename... Args> using Get = decltype(AttrT::get(std::declval<Args>()...));

/// Makes an `AttrT` of its parameters, with its own builder if it has one for them.
template <typename AttrT, typename... Args>
mlir::Attribute build(mlir::MLIRContext *context, Args... parameters) {
  if constexpr (llvm::is_detected<Get, AttrT, mlir::MLIRContext *, Args...>::value)
    return AttrT::get(context, std::move(parameters)...);
  else
    return AttrT::Base::get(context, std::move(parameters)...);
}

/// Parses an `AttrT` into `value`. `type` is what followed the attribute after a colon, if anything.
template <typename AttrT>
mlir::ParseResult readAttribute(mlir::AsmParser &parser, mlir::Type type, mlir::Attribute &value) {
  value = AttrT::parse(parser, type);
  auto typed = llvm::dyn_cast_if_present<mlir::TypedAttr>(value);
  if (!typed || !type || typed.getType() == type)
    return mlir::success(!!value);
  value = {};
  return parser.emitError(parser.getNameLoc())
         << "this attribute has type " << typed.getType() << ", not " << type;
}

} // namespace rlinalg::attr

#endif // RLINALG_ATTRSUPPORT_H
