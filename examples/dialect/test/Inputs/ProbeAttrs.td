include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpAsmInterface.td"
include "mlir/Dialect/Linalg/IR/LinalgEnums.td"
include "RLinalg/AttrBase.td"

def Probe_Dialect : Dialect {
  let name = "attrs";
  let cppNamespace = "::probe";
  let useDefaultAttributePrinterParser = 1;
  let isExtensible = 1;
}

def FlagAttr : AttrDef<Probe_Dialect, "Flag"> {
  let mnemonic = "flag";
  let summary = "Ends }] and */ with \"quotes\" and a backslash \\";
  let description = "#error this is text ??/\nand so is this \\";
}

// Without a format, the parameters stand between angle brackets.
def PlainAttr : AttrDef<Probe_Dialect, "Plain"> {
  let mnemonic = "plain";
  let parameters = (ins "int8_t":$small, "float":$ratio, "bool":$on, "::llvm::StringRef":$label, FlagAttr:$flag);
}

def ListsAttr : AttrDef<Probe_Dialect, "Lists"> {
  let mnemonic = "lists";
  let parameters = (ins ArrayRefParameter<"::llvm::StringRef">:$names, "::llvm::ArrayRef<double>":$values,
                        DefaultValuedParameter<"int", "1">:$step);
  let assemblyFormat = "`<` `[` $names `]` `->` `(` $values `)` (`by` $step^)? `>`";
}

def RangeAttr : RLinalg_AttrDef<Probe_Dialect, "Range"> {
  let mnemonic = "range";
  let parameters = (ins "int64_t":$low, "int64_t":$high, DefaultValuedParameter<"unsigned", "32">:$bits,
                        OptionalParameter<"::mlir::StringAttr">:$unit);
  let assemblyFormat = "`<` struct(params) `>`";
  let typeBuilder = "::mlir::IntegerType::get($_ctxt, $_bits)";
  let genVerifyDecl = 1;
  let builders = [
    AttrBuilderWithInferredContext<(ins "::mlir::StringAttr":$unit, CArg<"int64_t", "9">:$high), [{
      return $_get(unit.getContext(), 0, high, 32, unit);
    }]>
  ];
}

def ShapedAttr : RLinalg_AttrDef<Probe_Dialect, "Shaped"> {
  let mnemonic = "shaped";
  let parameters = (ins AttributeSelfTypeParameter<"", "::mlir::ShapedType">:$shape);
}

// Parses to other attributes, which it makes with their builders.
def MakeAttr : AttrDef<Probe_Dialect, "Make"> {
  let mnemonic = "make";
  let hasCustomAssemblyFormat = 1;
}

def RoundingAttr : EnumAttr<Probe_Dialect, UnaryFn, "rounding"> {
  let assemblyFormat = "`<` $value `>`";
}

def SizesAttr : ArrayOfAttr<Probe_Dialect, "Sizes", "sizes", "int">;

def GridAttr : AttrDef<Probe_Dialect, "Grid"> {
  let mnemonic = "grid";
  let parameters = (ins "int":$side);
  let genMnemonicAlias = 1;
}

// A parameter named `type` is no value type, whatever it holds.
def HolderAttr : AttrDef<Probe_Dialect, "Holder"> {
  let mnemonic = "holder";
  let parameters = (ins "::mlir::Type":$type);
}

def KindAttr : AttrDef<Probe_Dialect, "Kind"> {
  let mnemonic = "kind";
  let parameters = (ins "KindAttr::Code":$type);
  let extraClassDeclaration = "using Code = unsigned long; private: int unused();";
}

// Probe.cpp defines `getAffineMap`, which has no default, and `getAlias`, which has one.
def ReversedAttr : AttrDef<Probe_Dialect, "Reversed", [
    DeclareAttrInterfaceMethods<MemRefLayoutAttrInterface>,
    DeclareAttrInterfaceMethods<OpAsmAttrInterface, ["getAlias"]>]> {
  let mnemonic = "reversed";
  let parameters = (ins "unsigned":$rank);
}

// The interface's method is the parameter's accessor.
def MappedAttr : AttrDef<Probe_Dialect, "Mapped", [DeclareAttrInterfaceMethods<MemRefLayoutAttrInterface>]> {
  let mnemonic = "mapped";
  let parameters = (ins "::mlir::AffineMap":$affine_map);
}

def BitsAttr : AttrDef<Probe_Dialect, "Bits", [DeclareAttrInterfaceMethods<TypedAttrInterface>]> {
  let mnemonic = "bits";
  let parameters = (ins "unsigned":$width);
}

// Its storage class packs both numbers into one.
def PackedAttr : RLinalg_AttrDef<Probe_Dialect, "Packed"> {
  let mnemonic = "packed";
  let parameters = (ins "uint16_t":$high, "uint16_t":$low);
  let typeBuilder = "::mlir::IntegerType::get($_ctxt, $_low)";
  let genStorageClass = 0;
  let skipDefaultBuilders = 1;
  let builders = [AttrBuilder<(ins "uint16_t":$high, "uint16_t":$low), "return $_get($_ctxt, high << 16 | low);">];
}

def NoteAttr : AttrDef<Probe_Dialect, "Note"> {
  let mnemonic = "note";
  let parameters = (ins StringRefParameter<>:$text, AttributeSelfTypeParameter<"">:$type);
  let hasStorageCustomConstructor = 1;
}

def NumbersAttr : AttrDef<Probe_Dialect, "Numbers"> {
  let mnemonic = "numbers";
  let parameters = (ins AnyTypeOf<[I32, F32]>:$scalar, TensorOf<[I8]>:$tensor, AnyInteger:$index);
}

// An APFloat has no default value, so its parser gets a FailureOr.
def ReadingAttr : AttrDef<Probe_Dialect, "Reading"> {
  let mnemonic = "reading";
  let parameters = (ins "::mlir::FloatType":$format, APFloatParameter<"">:$value,
                        DefaultValuedParameter<"unsigned long", "1">:$scale, OptionalParameter<"uint64_t">:$shift);
  let assemblyFormat = [{
    `<` $format custom<Number>(ref($format), $value) (custom<Tagged>("\"times\"", $scale)^) : (`unscaled`)?
    (`,` struct(custom<Doubled>($shift))^)? `>`
  }];
}

def WindowAttr : AttrDef<Probe_Dialect, "Window"> {
  let mnemonic = "window";
  let parameters = (ins "int":$size, DefaultValuedParameter<"int", "1">:$step,
                        OptionalParameter<"std::optional<int>">:$pad);
  let assemblyFormat = "`<` params `>`";
}

// The first parameter's parser takes nothing if there is no number.
def LimitAttr : AttrDef<Probe_Dialect, "Limit"> {
  let mnemonic = "limit";
  let parameters = (ins OptionalParameter<"std::optional<int>">:$count);
  let assemblyFormat = "`<` ($count^ `items`) : (`no$limit`)? `\\n` `>`";
}
