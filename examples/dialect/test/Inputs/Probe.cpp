// A plugin with two dialects: `probe`, which gen-ops writes whole, and `attrs`.

#include "ProbeNamedOps.h"

#include "mlir/IR/ExtensibleDialect.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Transforms/InliningUtils.h"
#include "llvm/Config/llvm-config.h"

#define GET_ATTRDEF_CLASSES
#include "ProbeAttrs.h.inc"

namespace probe {
struct ProbeDialect : mlir::ExtensibleDialect {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ProbeDialect)

  explicit ProbeDialect(mlir::MLIRContext *context);
  static llvm::StringRef getDialectNamespace() { return "attrs"; }
  mlir::Attribute parseAttribute(mlir::DialectAsmParser &parser, mlir::Type type) const override;
  void printAttribute(mlir::Attribute value, mlir::DialectAsmPrinter &printer) const override;
};

namespace detail {
struct PackedAttrStorage : mlir::AttributeStorage {
  using KeyTy = uint32_t;

  explicit PackedAttrStorage(KeyTy both) : both(both) {}
  bool operator==(KeyTy key) const { return key == both; }
  static PackedAttrStorage *construct(mlir::AttributeStorageAllocator &allocator, KeyTy key) {
    return new (allocator.allocate<PackedAttrStorage>()) PackedAttrStorage(key);
  }

  KeyTy both;
};
} // namespace detail

/// A number, or `unknown`, which sets no value.
static mlir::ParseResult parseNumber(mlir::AsmParser &parser, mlir::FloatType format,
                                     mlir::FailureOr<llvm::APFloat> &value) {
  if (mlir::succeeded(parser.parseOptionalKeyword("unknown")))
    return mlir::success();
  return parser.parseFloat(format.getFloatSemantics(), value.emplace(format.getFloatSemantics()));
}

static void printNumber(mlir::AsmPrinter &printer, mlir::FloatType, const llvm::APFloat &value) {
  printer.printFloat(value);
}

static mlir::OptionalParseResult parseTagged(mlir::AsmParser &parser, llvm::StringRef tag,
                                             unsigned long &value) {
  if (parser.parseOptionalKeyword(tag))
    return std::nullopt;
  return parser.parseInteger(value);
}

static void printTagged(mlir::AsmPrinter &printer, llvm::StringRef tag, unsigned long value) {
  printer << tag << ' ' << value;
}

static mlir::ParseResult parseDoubled(mlir::AsmParser &parser, uint64_t &value) {
  return mlir::failure(parser.parseInteger(value) || parser.parseStar() || parser.parseKeyword("two"));
}

static void printDoubled(mlir::AsmPrinter &printer, uint64_t value) { printer << value << " * two"; }
} // namespace probe

#define GET_ATTRDEF_CLASSES
#include "ProbeAttrs.cpp.inc"

probe::ProbeDialect::ProbeDialect(mlir::MLIRContext *context)
    : ExtensibleDialect(getDialectNamespace(), context, mlir::TypeID::get<ProbeDialect>()) {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "ProbeAttrs.cpp.inc"
      >();
  auto anything = [](auto, llvm::ArrayRef<mlir::Attribute>) { return mlir::success(); };
  registerDynamicAttr(mlir::DynamicAttrDefinition::get("late", this, anything));
}

mlir::AffineMap probe::ReversedAttr::getAffineMap() const {
  auto order = llvm::to_vector(llvm::reverse(llvm::seq(getRank())));
  return mlir::AffineMap::getPermutationMap(order, getContext());
}

mlir::OpAsmAliasResult probe::ReversedAttr::getAlias(llvm::raw_ostream &alias) const {
  alias << "backwards";
  return mlir::OpAsmAliasResult::FinalAlias;
}

mlir::Type probe::BitsAttr::getType() const { return mlir::IntegerType::get(getContext(), getWidth()); }

uint16_t probe::PackedAttr::getHigh() const { return getImpl()->both >> 16; }

uint16_t probe::PackedAttr::getLow() const { return getImpl()->both; }

probe::detail::NoteAttrStorage *
probe::detail::NoteAttrStorage::construct(mlir::AttributeStorageAllocator &allocator, KeyTy &&key) {
  auto [text, type] = key;
  return new (allocator.allocate<NoteAttrStorage>()) NoteAttrStorage(allocator.copyInto(text), type);
}

llvm::LogicalResult probe::RangeAttr::verify(llvm::function_ref<mlir::InFlightDiagnostic()> emitError,
                                             int64_t low, int64_t high, unsigned, mlir::StringAttr) {
  return low <= high ? llvm::success() : emitError() << "the range is empty";
}

/// Gives a range, a list whose strings are overwritten once it is made, and whether the list is uniqued.
mlir::Attribute probe::MakeAttr::parse(mlir::AsmParser &parser, mlir::Type) {
  mlir::Builder builder(parser.getContext());
  std::string name = "kept";
  auto list = ListsAttr::get(parser.getContext(), {llvm::StringRef(name)}, {0.0}, 1);
  name.replace(0, 4, "lost");
  return builder.getArrayAttr(
      {RangeAttr::get(builder.getStringAttr("dB")), list,
       builder.getBoolAttr(list == ListsAttr::get(parser.getContext(), {"kept"}, {0.0}, 1)),
       builder.getBoolAttr(list == ListsAttr::get(parser.getContext(), {"kept"}, {-0.0}, 1))});
}

void probe::MakeAttr::print(mlir::AsmPrinter &) const {}

void mlir::probe::OldPoolOp::getCanonicalizationPatterns(RewritePatternSet &patterns, MLIRContext *) {
  patterns.add(+[](OldPoolOp op, PatternRewriter &rewriter) {
    auto fold = linalg::BinaryFnAttr::get(op.getContext(), op.getFold());
    rewriter.replaceOpWithNewOp<PoolOp>(op, op.getInputs(), op.getOutputs(), op.getSteps(), fold);
    return success();
  });
}

/// An interface of the user's own, which takes the place of the generated one.
struct PickyInliner : mlir::DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;

  bool isLegalToInline(mlir::Operation *op, mlir::Region *, bool, mlir::IRMapping &) const final {
    return !op->hasAttr("stays");
  }
};

extern "C" mlir::DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "Probe", LLVM_VERSION_STRING, [](mlir::DialectRegistry *registry) {
            registry->insert<mlir::probe::ProbeDialect, ::probe::ProbeDialect>();
            registry->addExtension(+[](mlir::MLIRContext *, mlir::probe::ProbeDialect *dialect) {
              dialect->addInterface<PickyInliner>();
            });
          }};
}
