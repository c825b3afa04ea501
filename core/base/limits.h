#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace oned {

/// A bound on what this process takes. `oned --<flag> N` sets it, and passes it on to its workers.
class Limit {
 public:
  struct Definition {
    std::string_view flag;
    /// What is counted, in the plural.
    std::string_view unit;
    int64_t usual = 0;
    int64_t highest = 0;
    std::string_view help;
    /// Units per step of the flag's value.
    int64_t scale = 1;
  };

  constexpr explicit Limit(const Definition& definition)
      : definition(definition), setting_(definition.usual) {}

  /// As the flag has it.
  int64_t setting() const { return setting_; }
  /// Only before a second thread starts.
  void set(int64_t setting) { setting_ = setting; }

  /// In units.
  int64_t value() const { return setting_ * definition.scale; }
  bool allows(uint64_t amount) const { return amount <= static_cast<uint64_t>(value()); }
  /// Fails with "`subject` `amount` units, past the limit of ...", and names the flag.
  void check(std::string_view subject, uint64_t amount) const {
    if (!allows(amount)) refuse(subject, amount);
  }
  [[noreturn]] void refuse(std::string_view subject, uint64_t amount) const;

  const Definition definition;

 private:
  int64_t setting_;
};

namespace limits {

extern Limit file_bytes;
/// What the members of one zip expand to, together.
extern Limit archive_bytes;
extern Limit tensor_bytes;
extern Limit rank;
/// Of one model, with its functions inlined.
extern Limit operators;
/// Of subgraphs, functions and models within each other.
extern Limit nesting;

std::span<Limit* const> all();

}  // namespace limits
}  // namespace oned
