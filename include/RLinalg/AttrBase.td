// The base class for attributes that `rlinalg-opt gen-attrs` turns into C++.

#ifndef RLINALG_ATTRBASE_TD
#define RLINALG_ATTRBASE_TD

include "mlir/IR/AttrTypeBase.td"

// An attribute with a value type, which `getType()` returns. The type is that of the
// `AttributeSelfTypeParameter`; failing that, `typeBuilder`; failing that, `NoneType`.
class RLinalg_AttrDef<Dialect dialect, string name, list<Trait> traits = [],
                      string baseCppClass = "::mlir::Attribute">
    : AttrDef<dialect, name, traits, baseCppClass> {
  // A C++ expression for the value type. `$_name` stands for the parameter `name`, and `$_ctxt`
  // for the context.
  code typeBuilder = ?;
}

#endif // RLINALG_ATTRBASE_TD
