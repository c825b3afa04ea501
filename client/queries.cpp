#include "client/queries.h"

#include <google/protobuf/util/json_util.h>

#include <algorithm>

#include "client/access_commands.h"
#include "client/compile_commands.h"
#include "client/daemon_commands.h"
#include "client/doctor.h"
#include "client/model_commands.h"
#include "client/queue_commands.h"
#include "core/base/error.h"

namespace oned {
namespace {

struct QueryRunner {
  std::string_view command;
  void (*run)(const Query&);
};

// clang-format off
constexpr QueryRunner kRunners[] = {
    {"cancel", cancel_jobs},
    {"compile", compile_model},
    {"doctor", check_setup},
    {"drain", drain_worker},
    {"gc", collect_garbage},
    {"init", write_cfg},
    {"jobs", list_jobs},
    {"login", log_in},
    {"logout", log_out},
    {"logs", show_log},
    {"model", list_models},
    {"model-list", list_models},
    {"model-rollback", roll_model_back},
    {"model-unload", unload_model},
    {"shutdown", shut_down},
    {"status", show_status},
    {"submit", submit_jobs},
    {"token", list_tokens},
    {"token-create", create_token},
    {"token-list", list_tokens},
    {"token-revoke", revoke_token},
    {"wait", wait_for_jobs},
    {"workers", list_workers},
};
// clang-format on

}  // namespace

void run_query(const Command& command, const Query& query) {
  if (query.arguments.has("config"))
    fail_as(ErrorKind::kUsage, command.last_word(), " takes no cfg file");
  for (const Option& option : command.options) {
    if (option.required && !query.arguments.has(option.name)) {
      fail_as(ErrorKind::kUsage, "the following arguments are required: ", option.spelling());
    }
  }
  std::ranges::find(kRunners, command.name, &QueryRunner::command)->run(query);
}

std::string json_line(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  options.always_print_primitive_fields = true;
  std::string json;
  require(MessageToJsonString(message, &json, options).ok(), "cannot write the reply as JSON");
  return json + "\n";
}

}  // namespace oned
