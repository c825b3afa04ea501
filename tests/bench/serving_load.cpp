// Puts load on a served model through the client library, and prints JSON.
// Usage: serving_load MODEL CLIENTS SECONDS [shared] [beside_empty] [checked] [paced] [stream]
//
// `beside_empty` also times an empty gRPC call, in turns with the requests. `checked` is for a
// model with y = 2x + its version, and `stream` for one that sums its inputs. `paced` rests between
// calls.

#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/codegen/client_unary_call.h>

#include <algorithm>
#include <iomanip>
#include <iostream>
#include <mutex>
#include <random>
#include <set>
#include <span>
#include <thread>
#include <utility>

#include "client/channel.h"
#include "client/service/include/oned.hpp"

namespace {

using Clock = std::chrono::steady_clock;
using oned::client::check;

struct Totals {
  std::mutex mutex;
  std::vector<double> times, empty_times;
  std::map<std::string, int> faults;
};

template <class Body>
double time_ms(const Body& body) {
  const auto start = Clock::now();
  body();
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

/// An app with a connection of its own, and a model of one input.
class App {
 public:
  App(const char* model, const std::set<std::string>& modes) : modes_(modes) {
    check(oned_client_create(nullptr, &client_));
    check(oned_describe(client_, model, &ports_));
    const oned_port& port = ports_->inputs[0];
    size_t bytes = std::string_view(port.datatype) == "FP32" ? 4 : 1;
    for (const int64_t size : std::span(port.shape, port.rank))
      bytes *= shape_.emplace_back(std::abs(size));
    own_.resize(bytes);
    void* data = own_.data();
    if (modes.contains("shared")) check(oned_buffer_create(client_, bytes, &data));
    x_ = static_cast<float*>(data);
    if (port.datatype[0] == 'F')
      std::generate_n(x_, bytes / 4, [&] { return random_() % 100 / 100.0F; });
    input_ = {port.name, port.datatype, port.rank, shape_.data(), data, bytes};
    request_ = {.size = sizeof request_, .model = model, .input_count = 1, .inputs = &input_};
    if (modes.contains("stream")) request_.sequence = std::random_device()() + 1ULL;
  }
  ~App() {
    oned_model_free(ports_);
    oned_client_free(client_);
  }

  /// Returns what went wrong, if anything.
  std::string ask() {
    const bool is_stream = request_.sequence != 0,
               is_checked = is_stream || modes_.contains("checked");
    if (is_checked) x_[0] = static_cast<float>(random_() % 1000);
    if (is_stream) request_.flags = steps_++ % 100 == 0 ? ONED_SEQUENCE_START : 0;
    sum_ = request_.flags != 0 ? x_[0] : sum_ + x_[0];
    const oned_result* answer = nullptr;
    const oned_status status = oned_infer(client_, &request_, &answer);
    if (status != ONED_OK) return status == ONED_NOT_FOUND ? "unloaded" : oned_last_error();
    const oned::client::Result result(answer);
    if (!is_checked) return "";
    const float expected = is_stream ? sum_ : 2 * x_[0] + static_cast<float>(result.version());
    return result.values<float>(0)[0] == expected ? "" : "wrong";
  }

 private:
  const std::set<std::string>& modes_;
  oned_client* client_ = nullptr;
  const oned_model* ports_ = nullptr;
  std::minstd_rand random_{std::random_device()()};
  std::vector<int64_t> shape_;
  std::vector<char> own_;
  float* x_ = nullptr;
  float sum_ = 0;
  int64_t steps_ = 0;
  oned_array input_{};
  oned_request request_{};
};

void call_empty(const oned::Channel& channel) {
  const grpc::internal::RpcMethod live("/inference.GRPCInferenceService/ServerLive",
                                       grpc::internal::RpcMethod::NORMAL_RPC);
  const grpc::Slice nothing;
  grpc::ClientContext context;
  grpc::ByteBuffer answer;
  if (!BlockingUnaryCall(channel.get().get(), live, &context, grpc::ByteBuffer(&nothing, 1),
                         &answer)
           .ok())
    std::abort();
}

void use(const char* model, const std::set<std::string>& modes, Clock::time_point end,
         Totals& totals) {
  App app(model, modes);
  std::cerr << "a client has started\n";
  const oned::Channel channel(
      oned::named_address("").value_or(oned::default_address(oned::default_state_dir())),
      oned::Channel::Use::kInference);
  while (Clock::now() < end) {
    std::string fault;
    const double ms = time_ms([&] { fault = app.ask(); });
    const double empty_ms =
        modes.contains("beside_empty") ? time_ms([&] { call_empty(channel); }) : 0;
    if (modes.contains("paced")) std::this_thread::sleep_for(std::chrono::milliseconds(3));
    const std::lock_guard lock(totals.mutex);
    totals.empty_times.push_back(empty_ms);
    fault.empty() ? totals.times.push_back(ms) : void(++totals.faults[fault]);
  }
}

double quantile(std::vector<double>& times, double share) {
  std::ranges::sort(times);
  return times.empty() ? 0
                       : times[static_cast<size_t>(share * static_cast<double>(times.size() - 1))];
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 4) return 2;
  const std::set<std::string> modes(argv + 4, argv + argc);
  const double seconds = std::stod(argv[3]);
  const auto end = Clock::now() + std::chrono::milliseconds(static_cast<int64_t>(1000 * seconds));
  Totals totals;
  std::vector<std::jthread> clients(std::stoi(argv[2]));
  for (std::jthread& client : clients)
    client = std::jthread([&] { use(argv[1], modes, end, totals); });
  clients.clear();
  std::cout << R"({"answers": )" << totals.times.size() << R"(, "per_second": )"
            << static_cast<double>(totals.times.size()) / seconds << R"(, "median": )"
            << quantile(totals.times, 0.5) << R"(, "p99": )" << quantile(totals.times, 0.99)
            << R"(, "empty_median": )" << quantile(totals.empty_times, 0.5) << R"(, "faults": {)";
  for (const char* comma = ""; const auto& [fault, count] : totals.faults) {
    std::cout << std::exchange(comma, ", ") << std::quoted(fault) << ": " << count;
  }
  std::cout << "}}\n";
}
