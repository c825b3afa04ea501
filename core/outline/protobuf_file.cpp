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
  require_protobuf_size(file);
  return CodedInputStream(file.as<uint8_t>().data(), static_cast<int>(file.size()));
}

uint64_t count_messages(const Bytes& message, std::span<const int> fields) {
  if (fields.empty()) return 1;
  uint64_t count = 0;
  visit_field(message, fields[0],
              [&](const Bytes& inner) { count += count_messages(inner, fields.subspan(1)); });
  return count;
}

}  // namespace

void require_protobuf_size(const Bytes& file) {
  require(file.size() <= INT_MAX, "it has ", file.size(), " bytes, past protobuf's limit of 2 GiB");
}

void visit_field(const Bytes& message, int field, const std::function<void(const Bytes&)>& visit) {
  CodedInputStream in = stream_of(message);
  const uint32_t wanted = WireFormatLite::MakeTag(field, WireFormatLite::WIRETYPE_LENGTH_DELIMITED);
  for (uint32_t tag = 0; (tag = in.ReadTag()) != 0;) {
    int size = 0;
    if (tag != wanted ? !WireFormatLite::SkipField(&in, tag)
                      : !in.ReadVarintSizeAsInt(&size) || !in.Skip(size))
      return;
    if (tag == wanted) visit({nullptr, message.span().subspan(in.CurrentPosition() - size, size)});
  }
}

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
