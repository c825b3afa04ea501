#include "server/serving/rest_routes.h"

#include <charconv>

#include "server/json_messages.h"
#include "server/serving/inference_methods.h"
#include "server/serving/metrics.h"
#include "server/serving/rest_tensors.h"
#include "server/serving/serving.h"

namespace oned {
namespace {

using google::protobuf::Message;

constexpr char kJsonLength[] = "inference-header-content-length";

/// How a method's messages look in HTTP.
struct Form {
  void (*read)(Serving&, HttpRequest&, Message& request);
  HttpReply (*write)(const Message& request, const Message& response);
};

/// The places in the path have the names of the request's fields.
void read_fields(Json fields, const HttpRequest& http, Message& request) {
  require(fields.is_object(), "the body must be a JSON object");
  for (const auto& [name, value] : http.places) fields[name] = value;
  from_json(fields, request);
}

Json body_of(const HttpRequest& http) {
  return http.body.empty() ? Json::object() : parse_json(http.body);
}

void read_plain(Serving&, HttpRequest& http, Message& request) {
  read_fields(body_of(http), http, request);
}

void read_change(Serving&, HttpRequest& http, Message& request) {
  Json fields = body_of(http);
  if (fields.contains("parameters") && fields["parameters"].is_object()) {
    for (const auto& [key, value] : fields["parameters"].items()) {
      const char* kind = key.starts_with("file:") ? "bytes_param"
                         : value.is_boolean()     ? "bool_param"
                         : value.is_number()      ? "int64_param"
                                                  : "string_param";
      value = Json{{kind, std::move(value)}};
    }
  }
  read_fields(std::move(fields), http, request);
}

void read_inference(Serving& serving, HttpRequest& http, Message& message) {
  auto& request = static_cast<inference::InferRequest&>(message);
  request.set_model_name(http.places["name"]);
  request.set_model_version(http.places["version"]);
  size_t json_bytes = http.body.size();
  if (const std::string_view length = http.header(kJsonLength); !length.empty()) {
    const auto [end, error] = std::from_chars(length.begin(), length.end(), json_bytes);
    require(error == std::errc() && end == length.end(),
            "Inference-Header-Content-Length is no number");
    if (json_bytes == 0) {
      const VersionPtr version =
          serving.registry.find(request.model_name(), request.model_version());
      return parse_bare_body(std::move(http.body), version->lane->description(), request);
    }
  }
  parse_infer_body(http.body, json_bytes, request);
}

HttpReply write_inference(const Message& request, const Message& response) {
  InferBody body = format_infer_body(static_cast<const inference::InferRequest&>(request),
                                     static_cast<const inference::InferResponse&>(response));
  HttpReply reply = {.body = std::move(body.bytes)};
  if (body.json_bytes) {
    reply.content_type = "application/octet-stream";
    reply.headers = {{"Inference-Header-Content-Length", std::to_string(*body.json_bytes)}};
  }
  return reply;
}

HttpReply write_whole(const Message&, const Message& response) {
  return {.body = compact_text(to_json(response))};
}

HttpReply write_only_field(const Message&, const Message& response) {
  return {.body = compact_text(to_json(response).front())};
}

HttpReply write_regions(const Message&, const Message& response) {
  const Json by_name = to_json(response).front();
  return {.body = compact_text(Json::array_t(by_name.begin(), by_name.end()))};
}

HttpReply write_verdict(const Message&, const Message& response) {
  return {.status = to_json(response).front() == true ? 200 : 400};
}

HttpRoute route(Serving& serving, std::string_view verb, std::string path, std::string_view name,
                Form form) {
  const InferenceMethod& method = *InferenceMethod::find(name);
  return {verb, std::move(path), method.role,
          [&serving, &method, form](HttpRequest& http, const HttpRespond& respond) {
            const MessagePtr request = method.new_request();
            form.read(serving, http, *request);
            const Canceller cancel = method.call(
                serving, http.caller, request, [=](const InferenceMethod::Answer& answer) {
                  respond([=] {
                    return answer.refusal ? error_reply(*answer.refusal)
                                          : form.write(*request, *answer.response);
                  });
                });
            return HttpCancel([cancel] { cancel(Code::kCancelled); });
          }};
}

}  // namespace

std::vector<HttpRoute> inference_routes(Serving& serving) {
  constexpr Form kWhole = {read_plain, write_whole}, kOnlyField = {read_plain, write_only_field},
                 kVerdict = {read_plain, write_verdict}, kRegions = {read_plain, write_regions},
                 kChange = {read_change, write_whole};
  std::vector<HttpRoute> routes;
  const auto add = [&](std::string_view verb, std::string path, std::string_view name, Form form) {
    routes.push_back(route(serving, verb, std::move(path), name, form));
  };
  add("GET", "/v2/health/live", "ServerLive", kVerdict);
  add("GET", "/v2/health/ready", "ServerReady", kVerdict);
  add("GET", "/v2", "ServerMetadata", kWhole);
  add("GET", "/v2/models/stats", "ModelStatistics", kWhole);
  for (const std::string model : {"/v2/models/{name}", "/v2/models/{name}/versions/{version}"}) {
    add("POST", model + "/infer", "ModelInfer", {read_inference, write_inference});
    add("GET", model, "ModelMetadata", kWhole);
    add("GET", model + "/ready", "ModelReady", kVerdict);
    add("GET", model + "/config", "ModelConfig", kOnlyField);
    add("GET", model + "/stats", "ModelStatistics", kWhole);
  }
  add("POST", "/v2/repository/index", "RepositoryIndex", kOnlyField);
  add("POST", "/v2/repository/models/{model_name}/load", "RepositoryModelLoad", kChange);
  add("POST", "/v2/repository/models/{model_name}/unload", "RepositoryModelUnload", kChange);
  add("POST", "/v2/systemsharedmemory/region/{name}/register", "SystemSharedMemoryRegister",
      kWhole);
  for (const std::string region : {"", "/region/{name}"}) {
    const std::string system = "/v2/systemsharedmemory" + region,
                      cuda = "/v2/cudasharedmemory" + region;
    add("GET", system + "/status", "SystemSharedMemoryStatus", kRegions);
    add("POST", system + "/unregister", "SystemSharedMemoryUnregister", kWhole);
    add("GET", cuda + "/status", "CudaSharedMemoryStatus", kRegions);
    add("POST", cuda + "/unregister", "CudaSharedMemoryUnregister", kWhole);
  }
  routes.push_back(prompt_route("GET", "/metrics", Role::kInfer, [&serving](HttpRequest&) {
    return HttpReply{.content_type = "text/plain; version=0.0.4", .body = metrics_text(serving)};
  }));
  return routes;
}

}  // namespace oned
