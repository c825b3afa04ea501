#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <unordered_map>

#include "server/compression.h"

namespace oned {

/// Keeps messages that are too large from gRPC, which buffers and expands a whole one before it
/// looks at its own limit. It follows a client's HTTP/2 frames, and rewrites such a message into a
/// stand-in that is no valid protobuf, so that only its own call fails.
class MessageScreen {
 public:
  /// A zero, and then the size that was announced.
  static constexpr size_t kStandInBytes = 5;
  /// None unless the message is a stand-in.
  static std::optional<uint32_t> size_behind(std::span<const uint8_t> message);

  explicit MessageScreen(size_t max_bytes) : max_bytes_(max_bytes) {}

  /// Takes the connection's next bytes. Fails if it is too late for a stand-in.
  void pass(std::span<uint8_t> bytes);

 private:
  /// Of a fixed size, and perhaps in pieces.
  template <size_t kSize>
  struct Header {
    /// Takes what it lacks from `input`. True once it is whole.
    bool fill(std::span<uint8_t>& input);

    std::array<uint8_t, kSize> bytes{};
    size_t filled = 0;
  };
  struct Message {
    /// Whether it is compressed, and its size.
    Header<5> prefix;
    size_t passed = 0;
    /// Only if it could expand past the limit.
    std::unique_ptr<ExpansionGauge> gauge;
  };

  void pass_data(uint32_t stream, std::span<uint8_t> data);

  const size_t max_bytes_;
  size_t preface_left_ = 24;
  Header<9> frame_;
  size_t frame_passed_ = 0;
  /// By stream, those that have begun and not ended.
  std::unordered_map<uint32_t, Message> messages_;
};

}  // namespace oned
