#pragma once

#include <span>
#include <string_view>

#include "core/rewrite/match.h"

namespace oned {

class Rewriter;

/// What came of trying a rule. Only the Rewriter says that one fired.
struct [[nodiscard]] Outcome {
  bool fired = false;
  /// Why a near match was left alone: a literal.
  std::string_view reason;
};

inline constexpr Outcome kNoMatch;
constexpr Outcome declined(std::string_view reason) { return {.reason = reason}; }

struct Rule {
  /// The last operator of the pattern, or null for any.
  const OpDef* root;
  Outcome (*apply)(Rewriter&, Node& root);
};

/// Whether `--auto` runs a pass.
enum class Selection { kAuto, kByNameOnly };

/// Rules under one option name.
struct Pass {
  std::string_view name;
  Selection selection;
  std::span<const Rule> rules;
};

namespace detail {

template <auto kFunction, class Root>
constexpr Rule to_rule(Outcome (*)(Rewriter&, Op<Root>)) {
  return {&Root::def, [](Rewriter& rw, Node& root) { return kFunction(rw, Op<Root>(root)); }};
}

template <auto kFunction>
constexpr Rule to_rule(Outcome (*)(Rewriter&, Node&)) {
  return {nullptr, kFunction};
}

template <auto... kFunctions>
inline constexpr Rule kRules[] = {to_rule<kFunctions>(kFunctions)...};

}  // namespace detail

/// Each function is `Outcome(Rewriter&, Op<Root>)`, or `Outcome(Rewriter&, Node&)` for any root.
template <auto... kFunctions>
constexpr Pass pass(std::string_view name, Selection selection = Selection::kAuto) {
  return {name, selection, detail::kRules<kFunctions...>};
}

}  // namespace oned
