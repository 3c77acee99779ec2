include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "RLinalg/AttrBase.td"

def Dsp_Dialect : Dialect {
  let name = "dsp";
  let cppNamespace = "::dsp";
  let useDefaultAttributePrinterParser = 1;
}

def Dsp_SettingAttr : RLinalg_AttrDef<Dsp_Dialect, "Setting"> {
  let summary = "A number that the host supplies, as in `#dsp.setting<\"volume\"> : i32`.";
  let mnemonic = "setting";
  let parameters = (ins AttributeSelfTypeParameter<"">:$type, StringRefParameter<>:$key);
  let assemblyFormat = "`<` $key `>`";
}

def Dsp_TunableAttr : RLinalg_AttrDef<Dsp_Dialect, "Tunable"> {
  let summary = "A number that a tuner may change, as in `#dsp.tunable<10 : i16>`.";
  let mnemonic = "tunable";
  let parameters = (ins "::mlir::TypedAttr":$initial);
  let typeBuilder = "$_initial.getType()";
  let assemblyFormat = "`<` $initial `>`";
}

def Dsp_ValueOp : Op<Dsp_Dialect, "value", [Pure, AllTypesMatch<["attr", "result"]>]> {
  let summary = "The number that an attribute stands for.";
  let arguments = (ins TypedAttrInterface:$attr);
  let results = (outs AnyType:$result);
  let assemblyFormat = "`(` $attr `)` attr-dict `:` type($result)";
}
