#pragma once

#include <concepts>

#include "core/import/common/emitter.h"

namespace oned {

/// A number stands for a scalar of the other operand's type.
template <class T>
concept Operand = std::is_arithmetic_v<T> || std::convertible_to<T, Value*>;

/// A value with its emitter, so that a lowering reads like its formula.
class Term {
 public:
  Term(Emitter& emitter, Value* value) : emitter_(&emitter), value_(value) {}

  operator Value*() const { return value_; }
  Value* operator->() const { return value_; }
  Emitter& emitter() const { return *emitter_; }

  template <Operand T>
  Term like(T other) const {
    if constexpr (std::is_arithmetic_v<T>) {
      return {*emitter_, emitter_->number(static_cast<double>(other), value_)};
    } else {
      return {*emitter_, other};
    }
  }
  /// The operator on this alone.
  Term then(std::string_view op, const Attributes& attributes = {}) const {
    return like(emitter_->emit(op, {value_}, attributes));
  }
  template <Operand T>
  Term with(std::string_view op, T other, const Attributes& attributes = {}) const {
    return like(emitter_->emit(op, {value_, like(other)}, attributes));
  }

  // clang-format off
  template <Operand T> Term operator+(T other) const { return with("ADD", other); }
  template <Operand T> Term operator-(T other) const { return with("SUB", other); }
  template <Operand T> Term operator*(T other) const { return with("MUL", other); }
  template <Operand T> Term operator/(T other) const { return with("DIV", other); }
  template <Operand T> Term operator<(T other) const { return with("LESS", other); }
  template <Operand T> Term operator<=(T other) const { return with("LESS_EQUAL", other); }
  template <Operand T> Term operator>(T other) const { return with("GREATER", other); }
  template <Operand T> Term operator>=(T other) const { return with("GREATER_EQUAL", other); }
  template <Operand T> Term operator==(T other) const { return with("EQUAL", other); }
  template <Operand T> Term operator!=(T other) const { return with("NOT_EQUAL", other); }
  template <Operand T> Term operator%(T other) const { return with("FLOOR_MOD", other); }
  template <Operand T> Term operator&(T other) const { return with("LOGICAL_AND", other); }
  template <Operand T> Term operator|(T other) const { return with("LOGICAL_OR", other); }
  template <Operand T> Term at_least(T other) const { return with("MAXIMUM", other); }
  template <Operand T> Term at_most(T other) const { return with("MINIMUM", other); }
  // clang-format on
  Term operator-() const { return then("NEG"); }
  Term operator!() const { return then("LOGICAL_NOT"); }
  /// This where `condition` holds, and else `other`.
  template <Operand T>
  Term where(Value* condition, T other) const {
    return like(emitter_->emit("SELECT_V2", {condition, value_, like(other)}));
  }

  Term as(DType type) const { return like(emitter_->cast(value_, type)); }
  Term reshape(const Dims& sizes) const { return like(emitter_->reshape(value_, sizes)); }
  /// To the sizes that these vectors list, one after another.
  Term reshape_to(const Values& sizes) const {
    return like(emitter_->reshape(value_, emitter_->join(sizes)));
  }
  Term broadcast_to(const Values& sizes) const {
    return with("BROADCAST_TO", emitter_->join(sizes));
  }
  /// The one element, as a scalar.
  Term scalar() const { return value_->shape().same_as({}) ? *this : reshape({}); }
  Term transpose(const Dims& order) const { return like(emitter_->transpose(value_, order)); }
  Term swap_axes(int a, int b) const { return like(emitter_->swap_axes(value_, a, b)); }
  Term unsqueeze(int axis) const { return like(emitter_->unsqueeze(value_, axis)); }
  Term squeeze(int axis) const { return like(emitter_->squeeze(value_, axis)); }
  Term slice(int axis, int64_t begin, int64_t end = INT32_MAX) const {
    return like(emitter_->slice(value_, axis, begin, end));
  }
  /// Without that axis.
  Term at(int64_t index, int axis = 0) const { return slice(axis, index, index + 1).squeeze(axis); }
  Term gather(Value* indices, int axis = 0) const {
    return with("GATHER", indices, {{"axis", axis}});
  }
  Term reduce(std::string_view op, const Dims& axes, bool keeps_dims = true) const {
    return like(emitter_->reduce(op, value_, axes, keeps_dims));
  }

  Term sizes(int first = 0, int end = kMaxRank) const {
    return like(emitter_->sizes(value_, first, end));
  }
  /// An int32 scalar.
  Term size(int axis) const {
    if (axis < 0 || value_->shape().has_rank()) axis = normalize_axis(axis, rank_of(value_));
    return sizes(axis, axis + 1).scalar();
  }
  /// 0, 1, ... below this scalar.
  Term range() const { return like(emitter_->emit("RANGE", {like(0), value_, like(1)})); }

 private:
  Emitter* emitter_;
  Value* value_;
};

}  // namespace oned
