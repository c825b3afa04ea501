#include "core/passes/polynomial.h"

#include <algorithm>

#include "core/ops/binary.h"
#include "core/ops/unary.h"
#include "core/passes/patterns.h"

namespace oned {
namespace {

// Enough for every formula that is looked for. They bound the work at each node.
constexpr int kMaxDepth = 6;
constexpr size_t kMaxTerms = 4;

bool has_activation(const Node& node) {
  const Arithmetic* const forms[] = {node.as<Add>(), node.as<Sub>(), node.as<Mul>(),
                                     node.as<Div>()};
  return std::ranges::any_of(
      forms, [](const Arithmetic* op) { return op && op->activation != Activation::kNone; });
}

}  // namespace

Polynomial Polynomial::of(Value* value) { return expand(value, kMaxDepth); }

Polynomial Polynomial::of(const Node& node) {
  return is_float32(node.output()) ? expand(node, kMaxDepth) : Polynomial();
}

Polynomial Polynomial::expand(Value* value, int depth) {
  Polynomial result;
  const Node* node = pure_producer(value);
  if (node && depth > 0 && value->has_one_use() && !has_activation(*node)) {
    result = expand(*node, depth - 1);
    if (!result.terms_.empty() && result.terms_.size() <= kMaxTerms) return result;
  }
  const std::optional<float> number = scalar_of(value);
  result.terms_ = {number ? Term{*number} : Term{1, {value}}};
  return result;
}

Polynomial Polynomial::expand(const Node& node, int depth) {
  const auto operand = [&](int i) { return expand(node.input(i), depth); };
  if (node.as<Add>()) return operand(0).plus(operand(1), 1);
  if (node.as<Sub>()) return operand(0).plus(operand(1), -1);
  if (node.as<Mul>()) return operand(0).times(operand(1));
  if (node.as<Neg>()) return Polynomial().plus(operand(0), -1);
  const float number = scalar_of(node.input(1)).value_or(0);
  if (node.as<Div>() && number != 0) return Polynomial().plus(operand(0), 1.0 / number);
  if (!node.as<Square>() && !(node.as<Pow>() && (number == 2 || number == 3))) return {};
  const Polynomial base = operand(0), square = base.times(base);
  return number == 3 ? square.times(base) : square;
}

void Polynomial::add(Term term) {
  const auto alike = std::ranges::find_if(terms_, [&](const Term& other) {
    return std::ranges::is_permutation(other.factors, term.factors);
  });
  if (alike == terms_.end()) return terms_.push_back(std::move(term));
  alike->scale += term.scale;
}

Polynomial Polynomial::plus(const Polynomial& other, double scale) const {
  Polynomial sum = *this;
  for (const Term& term : other.terms_) sum.add({term.scale * scale, term.factors});
  return sum;
}

Polynomial Polynomial::times(const Polynomial& other) const {
  Polynomial product;
  for (const Term& left : terms_) {
    for (Term right : other.terms_) {
      right.factors.insert(right.factors.end(), left.factors.begin(), left.factors.end());
      right.scale *= left.scale;
      product.add(std::move(right));
    }
  }
  return product;
}

double Polynomial::scale_of(std::initializer_list<Value*> factors) const {
  for (const Term& term : terms_) {
    if (std::ranges::is_permutation(term.factors, factors)) return term.scale;
  }
  return 0;
}

bool Polynomial::is(std::initializer_list<Term> terms) const {
  return std::is_permutation(
      terms_.begin(), terms_.end(), terms.begin(), terms.end(), [](const Term& a, const Term& b) {
        return is_near(a.scale, b.scale) && std::ranges::is_permutation(a.factors, b.factors);
      });
}

std::vector<Value*> Polynomial::variables() const {
  std::vector<Value*> all;
  for (const Term& term : terms_) {
    for (Value* factor : term.factors) {
      if (std::ranges::count(all, factor) == 0) all.push_back(factor);
    }
  }
  return all;
}

}  // namespace oned
