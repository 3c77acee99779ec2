include "mlir/IR/EnumAttr.td"
include "mlir/Dialect/Linalg/IR/LinalgEnums.td"
include "RLinalg/AttrBase.td"

def Probe_Dialect : Dialect {
  let name = "attrs";
  let cppNamespace = "::probe";
  let useDefaultAttributePrinterParser = 1;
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
