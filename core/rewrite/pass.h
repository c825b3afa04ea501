#pragma once

#include <span>
#include <string_view>

#include "core/rewrite/match.h"

namespace oned {

class Rewriter;
struct Model;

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
  bool takes_effects = false;
};

/// The root of a rule that is also offered nodes with effects, which no other rule is.
template <class T>
struct WithEffects : Op<T> {
  using Op<T>::Op;
};

/// When a pass joins in. It stays in through the later phases.
enum class Phase {
  kFirst,
  kMain,
  /// For those that would hide patterns from the others.
  kLast,
};

/// Whether `--auto` may run these rules. A pass can have a part that it leaves out.
enum class Selection { kAuto, kByNameOnly };

/// Rules under one option name.
struct Pass {
  std::string_view name;
  Selection selection;
  std::span<const Rule> rules;
  /// For a pass that needs to see the whole model. Returns how many changes it made. In the first
  /// phase it runs once, and in the others until it returns 0.
  int64_t (*on_model)(Model&) = nullptr;
  Phase phase = Phase::kMain;
  /// Whether it changes the values or the interface on purpose.
  bool alters = false;
  /// False where only `--auto` chose it.
  bool may_grow = true;

  constexpr Pass in(Phase when) const { return {name, selection, rules, on_model, when, alters}; }
  /// Such a pass goes first, so that a verified build can check the rest in one piece.
  constexpr Pass altering() const {
    return {name, selection, rules, on_model, Phase::kFirst, true};
  }
};

namespace detail {

template <auto kFunction, class Root>
constexpr Rule to_rule(Outcome (*)(Rewriter&, Op<Root>)) {
  return {&Root::def, [](Rewriter& rw, Node& root) { return kFunction(rw, Op<Root>(root)); }};
}

template <auto kFunction, class Root>
constexpr Rule to_rule(Outcome (*)(Rewriter&, WithEffects<Root>)) {
  return {&Root::def,
          [](Rewriter& rw, Node& root) { return kFunction(rw, WithEffects<Root>(root)); }, true};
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

constexpr Pass model_pass(std::string_view name, int64_t (*on_model)(Model&)) {
  return {name, Selection::kAuto, {}, on_model};
}

}  // namespace oned
