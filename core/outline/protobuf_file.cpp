#include "core/outline/protobuf_file.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/message_lite.h>
#include <google/protobuf/wire_format_lite.h>

#include <climits>

#include "core/base/error.h"
#include "core/base/limits.h"

namespace oned {
namespace {

using google::protobuf::internal::WireFormatLite;
using google::protobuf::io::CodedInputStream;

CodedInputStream stream_of(const Bytes& file) {
  require(file.size() <= INT_MAX, "it has ", file.size(), " bytes, past protobuf's limit of 2 GiB");
  return CodedInputStream(file.as<uint8_t>().data(), static_cast<int>(file.size()));
}

/// Stops at damage, which the parser will report.
uint64_t count_messages(const Bytes& message, std::span<const int> fields) {
  if (fields.empty()) return 1;
  CodedInputStream in = stream_of(message);
  const uint32_t wanted =
      WireFormatLite::MakeTag(fields[0], WireFormatLite::WIRETYPE_LENGTH_DELIMITED);
  uint64_t count = 0;
  for (uint32_t tag = 0; (tag = in.ReadTag()) != 0;) {
    int size = 0;
    if (tag != wanted ? !WireFormatLite::SkipField(&in, tag)
                      : !in.ReadVarintSizeAsInt(&size) || !in.Skip(size))
      break;
    if (tag == wanted)
      count += count_messages({nullptr, message.span().subspan(in.CurrentPosition() - size, size)},
                              fields.subspan(1));
  }
  return count;
}

}  // namespace

void require_few_operators(const Bytes& file, std::initializer_list<int> fields) {
  limits::operators.check("it has", count_messages(file, fields));
}

bool parse_protobuf(const Bytes& file, google::protobuf::MessageLite& message) {
  constexpr int kMessagesPerLevel = 3, kAroundThem = 16;
  CodedInputStream in = stream_of(file);
  in.SetRecursionLimit(kMessagesPerLevel * limits::nesting.definition.highest + kAroundThem);
  return message.ParseFromCodedStream(&in) && in.ConsumedEntireMessage();
}

}  // namespace oned
