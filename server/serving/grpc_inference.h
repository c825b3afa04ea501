#pragma once

#include <functional>
#include <memory>

#include "server/caller.h"

namespace grpc {
class ServerBuilder;
class ServerContext;
}  // namespace grpc

namespace oned {

class Serving;

/// Serves inference.proto on a gRPC server, with no thread for a call. Its threads also do the
/// server's network work. gRPC 1.51's callback API would not do: once idle, it naps for 100 ms.
class GrpcInference {
 public:
  /// It refuses a caller who lacks the role.
  using Identify =
      std::function<Caller(const grpc::ServerContext&, Role needed, std::string_view action)>;

  GrpcInference(grpc::ServerBuilder& builder, Serving& serving, Identify identify);
  /// The server must have shut down.
  ~GrpcInference();

  /// Once the server is built.
  void start();

 private:
  class Call;
  struct Shared;
  std::unique_ptr<Shared> shared_;
};

}  // namespace oned
