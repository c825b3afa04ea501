#include "server/compression.h"

#define ZLIB_CONST
#include <zlib.h>

#include <memory>
#include <vector>

#include "server/refusal.h"

namespace oned {
namespace {

/// What zlib adds to its window's bits for these.
constexpr int kGzipHeader = 16, kEitherHeader = 32;

z_stream stream_of(std::string_view data) {
  return {.next_in = reinterpret_cast<const Bytef*>(data.data()),
          .avail_in = static_cast<uInt>(data.size())};
}

void aim_at_rest(z_stream& stream, std::string& output) {
  stream.next_out = reinterpret_cast<Bytef*>(output.data()) + stream.total_out;
  stream.avail_out = output.size() - stream.total_out;
}

}  // namespace

std::string decompressed(std::string_view data, size_t max_bytes) {
  z_stream stream = stream_of(data);
  if (inflateInit2(&stream, MAX_WBITS + kEitherHeader) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ending(&stream, inflateEnd);
  std::string output;
  for (int status = Z_OK; status != Z_STREAM_END;) {
    output.resize(std::min(2 * output.size() + data.size(), max_bytes + 1));
    aim_at_rest(stream, output);
    status = inflate(&stream, Z_NO_FLUSH);
    if (stream.total_out > max_bytes) {
      refuse(Code::kExhausted, "the body expands past the daemon's --request_megabytes of ",
             max_bytes >> 20);
    }
    require_valid(status == Z_STREAM_END || (status == Z_OK && stream.avail_out == 0),
                  "the compressed body is damaged or cut short");
  }
  output.resize(stream.total_out);
  return output;
}

std::string compressed(std::string_view data, bool as_gzip) {
  z_stream stream = stream_of(data);
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + (as_gzip ? kGzipHeader : 0),
                   MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ending(&stream, deflateEnd);
  std::string output(deflateBound(&stream, data.size()), '\0');
  aim_at_rest(stream, output);
  deflate(&stream, Z_FINISH);
  output.resize(stream.total_out);
  return output;
}

ExpansionGauge::ExpansionGauge() : stream_(std::make_unique<z_stream>()) {
  if (inflateInit2(stream_.get(), MAX_WBITS + kEitherHeader) != Z_OK) throw std::bad_alloc();
  inflateValidate(stream_.get(), 0);
}

ExpansionGauge::~ExpansionGauge() { inflateEnd(stream_.get()); }

bool ExpansionGauge::stays_within(size_t max_bytes, std::span<const uint8_t> piece) {
  std::vector<Bytef> discarded(256 << 10);
  stream_->next_in = piece.data();
  stream_->avail_in = piece.size();
  for (int status = Z_OK; status == Z_OK && stream_->total_out <= max_bytes;) {
    stream_->next_out = discarded.data();
    stream_->avail_out = discarded.size();
    status = inflate(stream_.get(), Z_NO_FLUSH);
  }
  return stream_->total_out <= max_bytes;
}

}  // namespace oned
