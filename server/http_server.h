#pragma once

#include <memory>

#include "core/base/file.h"
#include "server/http_routes.h"

namespace oned {

/// Serves HTTP/1.1 on the connections that it is handed, with no thread for a connection.
/// Destroying it cancels the requests in progress and waits for them.
class HttpServer {
 public:
  struct Settings {
    std::vector<HttpRoute> routes;
    /// Who makes a request, of which only the headers have come. It refuses one who lacks the role.
    std::function<Caller(const HttpRequest&, Role needed)> identify;
    size_t max_body_bytes = 0;
  };

  explicit HttpServer(Settings settings);
  ~HttpServer();

  void serve(Descriptor connection, const Caller& caller);

 private:
  class Session;
  struct Shared;
  std::unique_ptr<Shared> shared_;
};

}  // namespace oned
