#pragma once

#include <google/protobuf/message_lite.h>

#include <chrono>

#include "core/base/file.h"

namespace oned {

/// One end of a stream socket that carries protobuf messages, each after its length.
class MessageSocket {
 public:
  explicit MessageSocket(Descriptor socket = Descriptor()) : socket_(std::move(socket)) {}

  /// These block, and return false if the other end has closed or sends nonsense.
  bool send(const google::protobuf::MessageLite& message);
  bool receive(google::protobuf::MessageLite& message);

  /// Whether a message or the end has arrived, after waiting at most `patience` for that.
  bool is_readable(std::chrono::milliseconds patience) const;
  bool has_hung_up() const;
  /// Returns once the other end has closed. Another thread may go on receiving.
  void wait_for_hangup() const;

 private:
  bool receive_bytes(void* target, size_t size);

  Descriptor socket_;
};

}  // namespace oned
