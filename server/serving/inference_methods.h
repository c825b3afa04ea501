#pragma once

// The methods of inference.proto, which gRPC and REST both call.

#include <google/protobuf/message.h>

#include <functional>
#include <memory>
#include <span>

#include "server/caller.h"
#include "server/refusal.h"

namespace oned {

class Serving;

using MessagePtr = std::shared_ptr<google::protobuf::Message>;
/// Ends a call early, with that code. It does nothing once the call has ended.
using Canceller = std::function<void(Code)>;

struct InferenceMethod {
  struct Answer {
    /// Null if there is a refusal.
    MessagePtr response;
    std::optional<Refusal> refusal;
  };
  /// Called once, from any thread, perhaps before call() returns.
  using Done = std::function<void(Answer)>;

  /// Null if there is none.
  static const InferenceMethod* find(std::string_view name);

  /// For a caller who has the role. It neither blocks nor throws.
  Canceller call(Serving& serving, const Caller& caller, const MessagePtr& request,
                 const Done& done) const;

  std::string_view name;
  /// The least that may call it.
  Role role;
  MessagePtr (*new_request)();
  /// If it throws, `done` is not called.
  Canceller (*start)(Serving&, const Caller&, const MessagePtr& request, const Done& done);
};

}  // namespace oned
