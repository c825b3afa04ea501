#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "client/inputs.h"
#include "client/login.h"
#include "core/base/reporter.h"
#include "core/options/address.h"
#include "proto/oned/v1/daemon.pb.h"

namespace oned {

/// Calls to one daemon. They fail as unavailable if it is absent, dies or goes silent.
class Connection {
 public:
  /// Does not connect yet.
  explicit Connection(const Address& address) : Connection(address, Login::for_daemon(address)) {}
  Connection(Address address, const Login& login);
  Connection(Connection&&) noexcept;
  Connection& operator=(Connection&&) noexcept;
  ~Connection();

  const Address& address() const { return address_; }

  /// Nothing if nobody listens at the address.
  std::optional<v1::DaemonStatus> probe();
  v1::DaemonStatus status();
  /// The same, once the daemon has tried its backends.
  v1::DaemonStatus status_with_backends();
  v1::DaemonStatus start_shutdown();

  /// `method` is one of oned.v1's, such as "Models/List".
  template <class Response>
  Response call(const char* method, const google::protobuf::Message& request) {
    Response response;
    exchange(method, request, response);
    return response;
  }
  /// Calls `on_reply` each time that `reply` has the next one. If that throws, the call is
  /// cancelled.
  void stream(const char* method, const google::protobuf::Message& request,
              google::protobuf::Message& reply, const std::function<void()>& on_reply);

  /// Sends those of the blobs that the daemon lacks.
  void upload(const std::map<std::string, LocalBlob>& blobs, Reporter& reporter);

  /// Hands each of the job's events but the last to `on_event`. If that throws, the job is
  /// cancelled.
  v1::Outcome run(const v1::RunRequest& request,
                  const std::function<void(const v1::JobEvent&)>& on_event);

 private:
  void exchange(const char* method, const google::protobuf::Message& request,
                google::protobuf::Message& response);

  struct Stubs;
  Address address_;
  std::unique_ptr<Stubs> stubs_;
};

}  // namespace oned
