#include "server/message_screen.h"

#include <algorithm>

#include "core/base/error.h"
#include "server/log.h"

namespace oned {
namespace {

/// HTTP/2's types of frames, and a flag. gRPC takes no padded data.
constexpr uint8_t kData = 0, kResetStream = 3, kEndsStream = 1;
/// It starts no valid message.
constexpr uint8_t kFiller = 0xff;
/// Deflate's.
constexpr size_t kHighestRatio = 1032;
constexpr size_t kMaxUnfinished = 16384;

uint32_t big_endian(std::span<const uint8_t> bytes) {
  uint32_t number = 0;
  for (const uint8_t byte : bytes) number = number << 8 | byte;
  return number;
}

std::span<uint8_t> take(std::span<uint8_t>& bytes, size_t most) {
  const std::span<uint8_t> taken = bytes.first(std::min(most, bytes.size()));
  bytes = bytes.subspan(taken.size());
  return taken;
}

}  // namespace

std::optional<uint32_t> MessageScreen::size_behind(std::span<const uint8_t> message) {
  if (message.size() != kStandInBytes || message[0] != 0) return std::nullopt;
  return big_endian(message.subspan(1));
}

template <size_t kSize>
bool MessageScreen::Header<kSize>::fill(std::span<uint8_t>& input) {
  for (const uint8_t byte : take(input, kSize - filled)) bytes[filled++] = byte;
  return filled == kSize;
}

void MessageScreen::pass(std::span<uint8_t> bytes) {
  preface_left_ -= take(bytes, preface_left_).size();
  while (!bytes.empty() && frame_.fill(bytes)) {
    const std::span header(frame_.bytes);
    const size_t size = big_endian(header.first(3));
    const uint8_t type = header[3], flags = header[4];
    const uint32_t stream = big_endian(header.last(4)) & INT32_MAX;
    const std::span<uint8_t> payload = take(bytes, size - frame_passed_);
    if (type == kData) pass_data(stream, payload);
    frame_passed_ += payload.size();
    if (frame_passed_ < size) return;
    if (type == kResetStream || (type == kData && (flags & kEndsStream) != 0))
      messages_.erase(stream);
    frame_passed_ = frame_.filled = 0;
  }
}

void MessageScreen::pass_data(uint32_t stream, std::span<uint8_t> data) {
  while (!data.empty()) {
    Message& message = messages_[stream];
    require(messages_.size() <= kMaxUnfinished, "it has over ", kMaxUnfinished,
            " unfinished gRPC messages");
    const std::span<uint8_t> start = data;
    const size_t known = message.prefix.filled;
    if (!message.prefix.fill(data)) return;
    std::array<uint8_t, 5>& prefix = message.prefix.bytes;
    const size_t size = big_endian(std::span(prefix).last(4));
    if (size > max_bytes_) {
      if (known < prefix.size()) {
        const std::string problem =
            concat("a gRPC message has ", size, " bytes, past the limit of ", max_bytes_,
                   " that --request_megabytes sets");
        require(known == 0, problem);  // Else gRPC has a part of the prefix.
        log(Severity::kDetail, problem);
        std::ranges::copy(std::array<uint8_t, 5>{0, 0, 0, 0, kStandInBytes}, start.begin());
        prefix[0] = 0;
      }
      for (uint8_t& byte : take(data, kStandInBytes - message.passed))
        byte = prefix[message.passed++];
      std::ranges::fill(data, kFiller);
      return;
    }
    const std::span<uint8_t> piece = take(data, size - message.passed);
    if (prefix[0] != 0 && size * kHighestRatio > max_bytes_) {
      if (!message.gauge) message.gauge = std::make_unique<ExpansionGauge>();
      require(message.gauge->stays_within(max_bytes_, piece), "a gRPC message of ", size,
              " bytes expands past the limit of ", max_bytes_, " that --request_megabytes sets");
    }
    message.passed += piece.size();
    if (message.passed == size) messages_.erase(stream);
  }
}

}  // namespace oned
