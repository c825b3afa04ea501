#include "server/message_screen.h"

#include <gtest/gtest.h>

#include "core/base/error.h"

namespace oned {
namespace {

constexpr size_t kLimit = 3000;
constexpr char kData = 0, kHeaders = 1;
constexpr std::string_view kPreface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

std::string big_endian(size_t number, int bytes) {
  std::string text;
  while (bytes-- > 0) text += static_cast<char>(number >> 8 * bytes);
  return text;
}

std::string frame(char type, uint32_t stream, const std::string& payload) {
  return concat(big_endian(payload.size(), 3), type, '\0', big_endian(stream, 4), payload);
}

std::string prefix(size_t size, bool is_compressed = false) {
  return concat(static_cast<char>(is_compressed), big_endian(size, 4));
}

/// What gRPC gets if it reads that many bytes at a time.
std::string screened(const std::string& frames, size_t piece = SIZE_MAX) {
  std::string bytes = concat(kPreface, frames);
  MessageScreen screen(kLimit);
  for (std::span rest(reinterpret_cast<uint8_t*>(bytes.data()), bytes.size()); !rest.empty();) {
    const size_t count = std::min(piece, rest.size());
    screen.pass(rest.first(count));
    rest = rest.subspan(count);
  }
  return bytes.substr(kPreface.size());
}

TEST(MessageScreen, LeavesInterleavedMessagesAloneHoweverTheyAreCut) {
  std::string unsent[3], frames;
  for (std::string& messages : unsent) {
    for (const size_t size : {size_t{0}, kLimit, size_t{7}, size_t{0}, size_t{600}})
      messages += prefix(size) + std::string(size, '\xff');
  }
  for (int turn = 0; turn < 2000; ++turn) {
    const uint32_t stream = turn % 3;
    const std::string payload = unsent[stream].substr(0, turn * 7 % 41);
    unsent[stream].erase(0, payload.size());
    frames += frame(kData, 2 * stream + 1, payload) + frame(kHeaders, 7, prefix(1 << 30));
  }
  for (const size_t piece : {1, 2, 7, 100, 1 << 20}) EXPECT_EQ(screened(frames, piece), frames);
}

TEST(MessageScreen, PutsAStandInForOnlyTheMessageThatIsTooLarge) {
  const std::string before = prefix(2) + "ok", other = frame(kData, 3, before);
  const std::string stand_in = '\0' + big_endian(kLimit + 1, 4);
  EXPECT_EQ(screened(frame(kData, 1, before + prefix(kLimit + 1, true) + "ab") + other +
                     frame(kData, 1, "cdefg")),
            frame(kData, 1, before + prefix(5) + stand_in.substr(0, 2)) + other +
                frame(kData, 1, stand_in.substr(2) + "\xff\xff"));
  EXPECT_EQ(MessageScreen::size_behind({reinterpret_cast<const uint8_t*>(stand_in.data()), 5}),
            kLimit + 1);
}

TEST(MessageScreen, FailsIfAPartOfTheSizeHasGoneThrough) {
  EXPECT_THROW(screened(frame(kData, 1, prefix(kLimit + 1)), 1), Error);
}

TEST(MessageScreen, FailsIfAMessageExpandsPastTheLimit) {
  const auto zeros = [](size_t count, bool as_gzip) {
    const std::string data = compressed(std::string(count, '\0'), as_gzip);
    return frame(kData, 1, prefix(data.size(), true) + data);
  };
  for (const bool as_gzip : {false, true}) {
    EXPECT_EQ(screened(zeros(kLimit, as_gzip), 3), zeros(kLimit, as_gzip));
    EXPECT_THROW(screened(zeros(kLimit + 1, as_gzip), 3), Error);
  }
}

}  // namespace
}  // namespace oned
