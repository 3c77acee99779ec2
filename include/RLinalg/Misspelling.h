// Finds an attribute that was meant as a declared one, by the rule of rlinalg-opt.

#ifndef RLINALG_MISSPELLING_H
#define RLINALG_MISSPELLING_H

#include "Definition.h"

#include <numeric>

namespace rlinalg {

/// The fewest insertions, deletions, replacements and swaps of neighbours that make one text the other.
inline size_t editDistance(llvm::StringRef from, llvm::StringRef to) {
  // The distances to each start of `to`, from the start of `from` that is read and from the two before it.
  std::vector<size_t> row(to.size() + 1), last, older;
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= from.size(); ++i) {
    older = std::exchange(last, row);
    row[0] = i;
    for (size_t j = 1; j <= to.size(); ++j) {
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + (from[i - 1] != to[j - 1])});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1])
        row[j] = std::min(row[j], older[j - 2] + 1);
    }
  }
  return row.back();
}

/// The name of an absent attribute that is near that of `given` and could take its value. Empty if there is
/// none, or if `given` has a dialect's prefix. `given` is not itself declared.
inline llvm::StringRef misspellingOf(mlir::NamedAttribute given, const Definition &definition,
                                     mlir::Operation *op) {
  llvm::StringRef name = given.getName();
  if (name.contains('.'))
    return {};
  std::vector<std::pair<size_t, llvm::StringRef>> near;
  for (AttributeSpec spec : definition.attributes) {
    size_t longer = std::max(name.size(), spec.name.size()),
           shorter = std::min(name.size(), spec.name.size());
    if (op->getAttr(spec.name) || longer - shorter > spec.name.size() / 3 + 1)
      continue;
    // An array of any length is of the right form.
    if (spec.kind == AttributeKind::Array)
      spec.shape = {0};
    size_t distance = editDistance(name.lower(), spec.name.lower());
    if (distance <= longer / 3 && attributeFault(spec, given.getValue()).empty())
      near.emplace_back(distance, spec.name);
  }
  return near.empty() ? llvm::StringRef() : llvm::min_element(near)->second;
}

} // namespace rlinalg

#endif // RLINALG_MISSPELLING_H
