// The least and the greatest value of a subscript, found as rlinalg-opt finds them.
//
// Interval arithmetic is exact for a sum of distinct loops. Where `mod` or division leaves it too wide, a
// bounded search splits the iteration space until a point attains the bound.

#ifndef RLINALG_RANGE_H
#define RLINALG_RANGE_H

#include "mlir/IR/AffineExpr.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/MathExtras.h"

#include <numeric>
#include <optional>
#include <queue>
#include <tuple>

namespace rlinalg {

struct SubscriptRange {
  int64_t least, greatest;
  /// Whether both are attained. If not, they are safe but may be too wide.
  bool isExact;
};

class RangeAnalysis {
public:
  /// The subscript has no symbols, and its divisors are positive constants.
  explicit RangeAnalysis(mlir::AffineExpr subscript) : subscript(subscript) {}

  /// The range while each loop runs from 0 to below its size, which is positive. None if it overflows.
  std::optional<SubscriptRange> over(llvm::ArrayRef<int64_t> sizes) {
    Space space;
    for (int64_t size : sizes)
      space.emplace_back(0, size - 1);
    Sum sum = sumOf(subscript);
    auto [least, greatest] = intervalOf(sum, space);
    bool isExact = true;
    if (!llvm::all_of(llvm::make_first_range(sum.terms), llvm::IsaPred<mlir::AffineDimExpr>)) {
      // The complement reverses the order, and cannot overflow.
      least = ~search(space, isExact, [&](const Space &part) { return ~intervalOf(sum, part).first; });
      greatest = search(space, isExact, [&](const Space &part) { return intervalOf(sum, part).second; });
    }
    return overflows ? std::nullopt : std::optional(SubscriptRange{least, greatest, isExact});
  }

private:
  /// Bounds the search for one end of a range, in terms visited.
  static constexpr size_t searchBudget = 100000;

  using Interval = std::pair<int64_t, int64_t>;
  /// An interval for each loop.
  using Space = llvm::SmallVector<Interval>;

  /// A constant plus multiples of distinct loops, quotients and remainders.
  struct Sum {
    int64_t constant = 0;
    llvm::SmallMapVector<mlir::AffineExpr, int64_t, 4> terms;
  };

  int64_t multiplyAdd(int64_t a, int64_t b, int64_t c) {
    int64_t result;
    if (llvm::MulOverflow(a, b, result) || llvm::AddOverflow(result, c, result))
      overflows = true;
    return result;
  }

  /// MLIR keeps the constant of a product on the right.
  static int64_t constantOf(mlir::AffineBinaryOpExpr binary) {
    return llvm::cast<mlir::AffineConstantExpr>(binary.getRHS()).getValue();
  }

  void addMultiple(Sum &sum, mlir::AffineExpr expr, int64_t factor) {
    auto binary = llvm::dyn_cast<mlir::AffineBinaryOpExpr>(expr);
    if (auto constant = llvm::dyn_cast<mlir::AffineConstantExpr>(expr)) {
      sum.constant = multiplyAdd(constant.getValue(), factor, sum.constant);
    } else if (expr.getKind() == mlir::AffineExprKind::Add) {
      addMultiple(sum, binary.getLHS(), factor);
      addMultiple(sum, binary.getRHS(), factor);
    } else if (expr.getKind() == mlir::AffineExprKind::Mul) {
      // Only a product of constants that overflows is left with something else on the right.
      if (llvm::isa<mlir::AffineConstantExpr>(binary.getRHS()))
        addMultiple(sum, binary.getLHS(), multiplyAdd(constantOf(binary), factor, 0));
      else
        overflows = true;
    } else {
      int64_t &coefficient = sum.terms[expr];
      coefficient = multiplyAdd(1, factor, coefficient);
    }
  }

  Sum sumOf(mlir::AffineExpr expr) {
    Sum sum;
    addMultiple(sum, expr, 1);
    return sum;
  }

  Interval intervalOf(const Sum &sum, const Space &space) {
    Interval total(sum.constant, sum.constant);
    for (auto [term, coefficient] : sum.terms) {
      auto [low, high] = intervalOfTerm(term, space);
      if (coefficient < 0)
        std::swap(low, high);
      total = {multiplyAdd(low, coefficient, total.first), multiplyAdd(high, coefficient, total.second)};
    }
    return total;
  }

  Interval intervalOfTerm(mlir::AffineExpr term, const Space &space) {
    if (auto loop = llvm::dyn_cast<mlir::AffineDimExpr>(term))
      return space[loop.getPosition()];
    auto division = llvm::cast<mlir::AffineBinaryOpExpr>(term);
    Sum dividend = sumOf(division.getLHS());
    int64_t divisor = constantOf(division);
    auto [low, high] = intervalOf(dividend, space);
    if (term.getKind() == mlir::AffineExprKind::CeilDiv)
      return {llvm::divideCeilSigned(low, divisor), llvm::divideCeilSigned(high, divisor)};
    Interval quotients(llvm::divideFloorSigned(low, divisor), llvm::divideFloorSigned(high, divisor));
    if (term.getKind() == mlir::AffineExprKind::FloorDiv)
      return quotients;
    if (quotients.first == quotients.second)
      return {llvm::mod(low, divisor), llvm::mod(high, divisor)};
    // The dividend wraps around, in steps of the common factor of its coefficients and the divisor.
    int64_t step = divisor;
    for (int64_t coefficient : llvm::make_second_range(dividend.terms))
      step = std::gcd(step, llvm::mod(coefficient, step));
    int64_t least = llvm::mod(dividend.constant, step);
    return {least, divisor - step + least};
  }

  /// Of the loops in the subscript, the one with the most positions. None if each has only one.
  std::optional<size_t> widestLoop(const Space &space) const {
    std::optional<size_t> widest;
    int64_t most = 1;
    for (auto [loop, positions] : llvm::enumerate(space)) {
      int64_t width = positions.second - positions.first;
      if (width >= most && subscript.isFunctionOfDim(loop))
        std::tie(widest, most) = std::pair(loop, width);
    }
    return widest;
  }

  /// Tightens `boundOn(space)`, an upper bound. Clears `isExact` if no point is found that attains it.
  int64_t search(const Space &space, bool &isExact, llvm::function_ref<int64_t(const Space &)> boundOn) {
    size_t length = 0;
    subscript.walk([&](mlir::AffineExpr) { ++length; });
    // Among parts with one bound the deepest comes first, so that the search dives to a point.
    std::priority_queue<std::tuple<int64_t, size_t, Space>> parts;
    parts.emplace(boundOn(space), 0, space);
    for (size_t splits = searchBudget / length;; --splits) {
      auto [bound, depth, part] = parts.top();
      std::optional<size_t> loop = widestLoop(part);
      if (!loop || splits == 0 || overflows) {
        isExact &= !loop;
        return bound;
      }
      parts.pop();
      auto [low, high] = part[*loop];
      int64_t middle = low + (high - low) / 2;
      for (Interval half : {Interval(low, middle), Interval(middle + 1, high)}) {
        part[*loop] = half;
        parts.emplace(boundOn(part), depth + 1, part);
      }
    }
  }

  mlir::AffineExpr subscript;
  bool overflows = false;
};

} // namespace rlinalg

#endif // RLINALG_RANGE_H
