#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "backends/builtin.h"
#include "core/base/file.h"
#include "core/formats/circle.h"
#include "core/ops/registry.h"
#include "server/engine.h"
#include "server/message_screen.h"
#include "server/program.h"
#include "tests/fuzz/readers.h"
#include "tests/support/files.h"

namespace oned::fuzz {
namespace {

namespace fs = std::filesystem;

/// Serves models that hand back their input `x`, by the name of its type.
class Daemon {
 public:
  Daemon() {
    for (const std::string type : {"f32", "f16", "f64", "i64", "u8", "bool", "string"})
      add_model(type, concat("input x: ", type, "[n, m] output x"));
    add_model("quantized", "input x: i8[n, 3] q(0.5, -3) output x");
    write_file(folder_ / "models/quantized/config.pbtxt", "max_batch_size: 4 dynamic_batching {}");
    thread_ = std::jthread([this] {
      run_as_oned({"--state_dir", folder_ / "state", "--http", "unix:" + socket_.string(),
                   "--model_repository", folder_ / "models", "--no_sandbox"});
    });
    while (!exchange("GET /v2/health/ready HTTP/1.0\r\n\r\n").starts_with("200"))
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  ~Daemon() { kill(getpid(), SIGTERM); }

  /// The reply from its status on. Empty if there is none.
  std::string exchange(std::string_view request) const {
    const Descriptor link(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    sockaddr_un address = {AF_UNIX};
    socket_.string().copy(address.sun_path, sizeof address.sun_path - 1);
    if (connect(link.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) return "";
    send(link.get(), request.data(), request.size(), MSG_NOSIGNAL);
    std::string reply;
    char piece[4096];
    for (ssize_t size = 0; (size = read(link.get(), piece, sizeof piece)) != 0;) {
      if (size < 0 && errno != EINTR) break;
      reply.append(piece, std::max<ssize_t>(size, 0));
    }
    return reply.substr(reply.find(' ') + 1);
  }

 private:
  void add_model(const std::string& name, const std::string& text) const {
    const fs::path version = folder_ / "models" / name / "1";
    create_directories(version);
    write_circle(parse_model(text), version / "model.circle");
  }

  const TemporaryFolder folder_;
  const fs::path socket_ = folder_ / "http.sock";
  std::jthread thread_;
};

/// What a gRPC client sends, cut into reads of several sizes.
void screen_frames(const std::string& frames) {
  for (const size_t piece : {frames.size(), size_t{7}}) {
    std::vector<uint8_t> bytes(frames.begin(), frames.end());
    MessageScreen screen(100);
    for (size_t at = 0; at < bytes.size(); at += piece)
      screen.pass(std::span(bytes).subspan(at, std::min(piece, bytes.size() - at)));
  }
}

}  // namespace

int run_as_oned(const std::vector<std::string>& words) {
  return run_program(words, make_engine(installed_backends(), run_step));
}

/// The first member's name is the route and its bytes the JSON. A second has binary tensors.
bool read_as_request(const Bundle& bundle) {
  const std::string route = bundle[0].name.parent_path();
  if (route == "grpc") screen_frames(bundle[0].bytes);
  if (!route.starts_with("v2/")) return route == "grpc";
  static const Daemon daemon;
  const std::string &json = bundle[0].bytes,
                    body = json + (bundle.size() > 1 ? bundle[1].bytes : "");
  const std::string reply = daemon.exchange(
      concat("POST /", route, " HTTP/1.0\r\nContent-Length: ", body.size(),
             bundle.size() > 1 ? concat("\r\nInference-Header-Content-Length: ", json.size()) : "",
             "\r\n\r\n", body));
  if (reply.empty() || reply.starts_with("500")) throw std::logic_error("the reply is " + reply);
  require(reply.starts_with("200"), reply);
  return true;
}

}  // namespace oned::fuzz
