#pragma once

#include <initializer_list>
#include <vector>

#include "core/rewrite/match.h"

namespace oned {

/// Float arithmetic multiplied out, so that a rule can recognize a formula however a framework
/// ordered and bracketed it. Constants of one element are numbers. Its variables are all other
/// tensors that do not come from ADD, SUB, MUL, NEG, a division by a number or a small power, or
/// that have several uses.
class Polynomial {
 public:
  struct Term {
    double scale;
    std::vector<Value*> factors;
  };

  /// What `value` holds.
  static Polynomial of(Value* value);
  /// What `node` computes ahead of its fused activation. Without terms if it is no such operator.
  static Polynomial of(const Node& node);

  const std::vector<Term>& terms() const { return terms_; }
  /// 0 if there is no such term.
  double scale_of(std::initializer_list<Value*> factors) const;
  /// Whether it has just these terms, with nearly these scales.
  bool is(std::initializer_list<Term> terms) const;
  /// Each once.
  std::vector<Value*> variables() const;

  /// The first variable that a `T` writes.
  template <class T>
  Op<T> find() const {
    for (const Value* variable : variables()) {
      if (const Op<T> op = producer<T>(variable)) return op;
    }
    return {};
  }

 private:
  static Polynomial expand(Value* value, int depth);
  static Polynomial expand(const Node& node, int depth);
  void add(Term term);
  Polynomial plus(const Polynomial& other, double scale) const;
  Polynomial times(const Polynomial& other) const;

  std::vector<Term> terms_;
};

}  // namespace oned
