#pragma once

// HTTP's content codings.

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

struct z_stream_s;

namespace oned {

/// Takes gzip and deflate alike. Refuses what is damaged, or would exceed `max_bytes`.
std::string decompressed(std::string_view data, size_t max_bytes);
std::string compressed(std::string_view data, bool as_gzip);

/// Measures what gzip or zlib data expands to, and keeps none of it.
class ExpansionGauge {
 public:
  ExpansionGauge();
  ~ExpansionGauge();

  /// Takes the next piece. What follows the data's end, or damage, counts as nothing.
  bool stays_within(size_t max_bytes, std::span<const uint8_t> piece);

 private:
  std::unique_ptr<z_stream_s> stream_;
};

}  // namespace oned
