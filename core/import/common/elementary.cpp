#include "core/import/common/elementary.h"

#include <cmath>
#include <numbers>

namespace oned {

// Both divide the rounding error of `u` out again. Where the quotient is not used, its divisor is
// 1, since calibration refuses an infinity.

Term log1p(Term x) {
  const Term u = x + 1, corrected = u.then("LOG") * (x / (u - 1).where(u != 1, 1));
  return x.where((u == 1) | (u == INFINITY), corrected);
}

Term expm1(Term x) {
  const Term u = x.then("EXP"), corrected = (u - 1) * (x / u.then("LOG").where(u != 1, 1));
  return x.where(u == 1, corrected.where(x.then("ABS") < 1, u - 1));
}

Term softsign(Term x) { return x / (x.then("ABS") + 1); }
Term reciprocal(Term x) { return x.like(1) / x; }
Term tangent(Term x) { return x.then("SIN") / x.then("COS"); }
Term arc_tangent(Term x) { return x.with("ATAN2", 1); }
static Term other_side(Term x) { return ((-x + 1) * (x + 1)).then("SQRT"); }
Term arc_sine(Term x) { return x.with("ATAN2", other_side(x)); }
Term arc_cosine(Term x) { return other_side(x).with("ATAN2", x); }
// NOLINTNEXTLINE(misc-redundant-expression): only NaN differs from itself.
Term is_nan(Term x) { return x != x; }

Term hyperbolic_cosine(Term x) {
  const Term half = (x.then("ABS") - std::numbers::ln2).then("EXP");
  return half + half.like(0.25) / half;
}

Term hyperbolic_sine(Term x) { return x.then("TANH") * hyperbolic_cosine(x); }

Term area_cosine(Term x) { return log1p(x - 1 + (x - 1).then("SQRT") * (x + 1).then("SQRT")); }

Term area_sine(Term x) {
  const Term size = x.then("ABS"), square = x * x;
  // Past this the 1 is lost in any float, and the square may overflow.
  const Term far = size.then("LOG") + std::numbers::ln2;
  return x.then("SIGN") *
         far.where(size > 1e9, log1p(size + square / ((square + 1).then("SQRT") + 1)));
}

Term area_tangent(Term x) { return (log1p(x) - log1p(-x)) * 0.5; }

}  // namespace oned
