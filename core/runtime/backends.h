#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace oned {

class Backend;
class Node;
struct BackendOptions;

/// The loaded backends, fastest first. The last is the fallback, which claims every operator.
class Backends {
 public:
  struct Entry {
    std::string name;
    std::shared_ptr<const Backend> backend;
    /// Its form whose floats are the same on every CPU, if it has one.
    std::shared_ptr<const Backend> exact;
  };
  /// The `spare` ones run only what is placed on them, and the operators that they alone supply.
  explicit Backends(std::vector<Entry> entries, std::vector<Entry> spare = {})
      : entries_(std::move(entries)), spare_(std::move(spare)) {}

  /// The ones to try, in order.
  const std::vector<Entry>& entries() const { return entries_; }
  /// With the spare ones ahead of the fallback.
  std::vector<Entry> all() const;
  /// Null if there is none.
  const Entry* find(std::string_view name) const;
  /// The first that supplies a node without a reference kernel, or null.
  const Entry* supplier_of(const Node& node) const;

  /// The backends to try in order when the user asks for `name`: the same for "auto", a spare one
  /// ahead of them, or another with the fallback alone. Fails if there is no such backend.
  Backends preferring(std::string_view name) const;

  /// For numbers that reach an artifact: the exact forms, then the fallback.
  Backends exact() const;

  Backends configured(const BackendOptions& options) const;

 private:
  /// The others become spare.
  Backends choosing(std::vector<Entry> chosen) const;

  std::vector<Entry> entries_;
  std::vector<Entry> spare_;
};

}  // namespace oned
