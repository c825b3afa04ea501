#pragma once

#include <functional>
#include <memory>

#include "core/base/file.h"
#include "server/access/certificate.h"

namespace oned {

/// Ends TLS for gRPC and HTTP alike, which get a plain socket for each connection.
class TlsRelay {
 public:
  /// The plain end does not block. If it throws, the connection is dropped.
  using OnPlain = std::function<void(Descriptor plain)>;

  /// Fails if the files do not hold a certificate and its key.
  explicit TlsRelay(const TlsFiles& files);
  ~TlsRelay();

  /// `protocol` is what the client must speak: "h2" or "http/1.1".
  void serve(Descriptor connection, const char* protocol, OnPlain on_plain);
  /// Waits for the calls of `on_plain` that are under way. There are no more.
  void stop_admitting();

 private:
  class Link;
  struct Shared;
  std::unique_ptr<Shared> shared_;
};

}  // namespace oned
