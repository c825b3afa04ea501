#pragma once

#include <memory>

namespace grpc {
class ServerBuilder;
}  // namespace grpc

namespace oned {

class RpcGate;
class Serving;

/// Serves inference.proto on a gRPC server, with no thread for a call. Its threads also do the
/// server's network work. gRPC 1.51's callback API would not do: once idle, it naps for 100 ms.
class GrpcInference {
 public:
  GrpcInference(grpc::ServerBuilder& builder, Serving& serving, const RpcGate& gate);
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
