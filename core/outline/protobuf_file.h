#pragma once

#include <functional>
#include <initializer_list>

#include "core/base/bytes.h"

namespace google::protobuf {
class MessageLite;
}

namespace oned {

/// Fails past 2 GiB, which holds for protobuf's text form too.
void require_protobuf_size(const Bytes& file);

/// Gives each message in that field as it lies in the file. Stops at damage, for a parser to
/// report.
void visit_field(const Bytes& message, int field, const std::function<void(const Bytes&)>& visit);

/// Counts the messages that these field numbers lead to, and fails if they are more than a model
/// may have operators. It comes before parsing, which takes a hundred times an empty one's bytes.
void require_few_operators(const Bytes& file, std::initializer_list<int> fields);

/// False if the file is malformed. Fails past protobuf's 2 GiB. Unlike protobuf's default, it takes
/// subgraphs as deep as any setting of the limit on nesting does.
bool parse_protobuf(const Bytes& file, google::protobuf::MessageLite& message);

}  // namespace oned
