#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "client/inputs.h"
#include "core/base/reporter.h"
#include "core/options/address.h"
#include "proto/oned/v1/daemon.pb.h"

namespace oned {

/// Calls to one daemon. They fail as unavailable if it is absent, dies or goes silent.
class Connection {
 public:
  /// Does not connect yet.
  explicit Connection(Address address);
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

  v1::ModelList list_models();
  v1::ModelVersion unload_model(const v1::ModelVersion& model);
  v1::ModelVersion roll_model_back(const v1::ModelVersion& model);

  /// Sends those of the blobs that the daemon lacks.
  void upload(const std::map<std::string, LocalBlob>& blobs, Reporter& reporter);

  /// Hands each of the job's events but the last to `on_event`. If that throws, the job is
  /// cancelled.
  v1::Outcome run(const v1::RunRequest& request,
                  const std::function<void(const v1::JobEvent&)>& on_event);

 private:
  struct Stubs;
  Address address_;
  std::unique_ptr<Stubs> stubs_;
};

}  // namespace oned
