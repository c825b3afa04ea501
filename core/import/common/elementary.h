#pragma once

#include "core/import/common/term.h"

namespace oned {

// The elementary functions that circle lacks, in forms that keep their precision near 0 and do not
// overflow early.

Term log1p(Term x);
Term expm1(Term x);
Term reciprocal(Term x);
Term softsign(Term x);
Term is_nan(Term x);

Term tangent(Term x);
Term arc_sine(Term x);
Term arc_cosine(Term x);
Term arc_tangent(Term x);

Term hyperbolic_sine(Term x);
Term hyperbolic_cosine(Term x);
Term area_sine(Term x);
Term area_cosine(Term x);
Term area_tangent(Term x);

}  // namespace oned
