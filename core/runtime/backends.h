#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace oned {

class Backend;

/// The loaded backends, fastest first. The last is the fallback, which claims every operator.
class Backends {
 public:
  struct Entry {
    std::string name;
    std::shared_ptr<const Backend> backend;
    /// Its form whose floats are the same on every CPU, if it has one.
    std::shared_ptr<const Backend> exact;
  };
  explicit Backends(std::vector<Entry> entries) : entries_(std::move(entries)) {}

  const std::vector<Entry>& entries() const { return entries_; }

  /// The backends to try in order when the user asks for `name`: all for "auto", else that one and
  /// the fallback. Fails if there is no such backend.
  Backends preferring(std::string_view name) const;

  /// For numbers that reach an artifact: the exact forms, then the fallback.
  Backends exact() const;

 private:
  std::vector<Entry> entries_;
};

}  // namespace oned
