#pragma once

#include <string>
#include <vector>

#include "core/ir/graph.h"

namespace oned::keras {

/// A Python value in a layer's configuration or among its arguments. Asking for what it does not
/// hold fails, naming its key.
struct Item {
  enum Kind { kNone, kBool, kInteger, kReal, kText, kList, kDict, kReference, kTensor };

  Kind kind = kNone;
  double number = 0;
  /// Of a reference: the layer. Its items are the number of the call and of the output.
  std::string text;
  /// A dict's are sorted by key, as Keras flattens them.
  std::vector<Item> items;
  /// Its own in a dict, or that of the list around it.
  std::string key;
  Value* value = nullptr;
  /// The steps of a sequence that count, if not all do.
  Value* mask = nullptr;

  static Item tensor(Value* value, Value* mask = nullptr) {
    return {.kind = kTensor, .value = value, .mask = mask};
  }
  static Item list(std::vector<Item> items) { return {.kind = kList, .items = std::move(items)}; }

  explicit operator bool() const { return kind != kNone; }
  bool is_number() const { return kind == kBool || kind == kInteger || kind == kReal; }
  /// Null if the dict lacks the key.
  const Item* find(std::string_view name) const;
  /// None if it does.
  const Item& operator[](std::string_view name) const;
  const Item& at(size_t index) const;
  void set(const std::string& name, Item item);

  // Those with a parameter give that for None.
  bool flag(bool otherwise = false) const;
  /// Saturates at int32.
  int64_t integer() const;
  int64_t integer(int64_t otherwise) const { return *this ? integer() : otherwise; }
  double real() const;
  double real(double otherwise) const { return *this ? real() : otherwise; }
  std::string word(std::string_view otherwise = "") const;
  /// One integer counts as a list of one.
  Dims integers() const;
  /// One integer counts for each of `count`.
  Dims integers(int count, int64_t otherwise) const;
  /// Sizes, where None is unknown. None has no rank.
  Shape shape() const;
  /// What its lists and dicts hold, in order.
  std::vector<const Item*> leaves() const;

  [[noreturn]] void refuse() const;
};
using Items = std::vector<Item>;

/// As in Python, cut short.
std::ostream& operator<<(std::ostream& out, const Item& item);

/// Reads what Python's json module wrote. Keras's tuples and arrays become lists.
Item parse_json(std::string_view text);

}  // namespace oned::keras
