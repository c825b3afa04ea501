#include "server/serving/triton_config.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/text_format.h>
#include <google/protobuf/util/json_util.h>

#include "core/base/lines.h"
#include "core/options/commands.h"
#include "core/options/runtime_settings.h"
#include "server/serving/dispatcher.h"
#include "server/serving/model_reports.h"

namespace oned {
namespace {

namespace pb = google::protobuf;

constexpr size_t kMaxConfigBytes = 1 << 20;
constexpr int kMaxNesting = 32;

class Complaints : public pb::io::ErrorCollector {
 public:
  explicit Complaints(Reporter& reporter) : reporter_(reporter) {}

  void AddError(int line, pb::io::ColumnNumber /*column*/, const std::string& message) override {
    if (first_error_.empty()) first_error_ = concat("line ", line + 1, ": ", message);
  }
  /// All are of the form: ... has no field named "KEY".
  void AddWarning(int line, pb::io::ColumnNumber /*column*/, const std::string& message) override {
    const size_t end = message.rfind('"'), start = message.rfind('"', end - 1) + 1;
    reporter_.warn(
        concat("line ", line + 1, ": ", message.substr(start, end - start), " is not used"));
  }
  void throw_if_any() const { require(first_error_.empty(), first_error_); }

 private:
  Reporter& reporter_;
  std::string first_error_;
};

/// Protobuf skips an unknown list only if it has a colon, and elements. So empty ones go.
std::string with_skippable_lists(std::string_view text, Complaints& complaints) {
  using pb::io::Tokenizer;
  pb::io::ArrayInputStream stream(text.data(), static_cast<int>(text.size()));
  Tokenizer tokens(&stream, &complaints);
  tokens.set_comment_style(Tokenizer::SH_COMMENT_STYLE);
  tokens.set_allow_f_after_float(true);
  std::string result;
  size_t last_name = 0;
  for (int line = 0; tokens.Next(); line = tokens.current().line) {
    result.append(tokens.current().line - line, '\n');
    const std::string& token = tokens.current().text;
    if (token == "[" && tokens.previous().type == Tokenizer::TYPE_IDENTIFIER) result += ':';
    if (tokens.current().type == Tokenizer::TYPE_IDENTIFIER) last_name = result.size();
    result += token + ' ';
    if (token != "]" || tokens.previous().text != "[") continue;
    std::replace_if(
        result.begin() + last_name, result.end(), [](char c) { return c != '\n'; }, ' ');
  }
  return result;
}

template <class Port>
void require_match(const Port& listed, const std::vector<ServedPort>& ports, bool has_batch_axis) {
  const auto port = std::ranges::find_if(ports, [&](const ServedPort& it) {
    return it.name == listed.name() || std::ranges::count(it.aliases, listed.name()) > 0;
  });
  require(port != ports.end(), "it lists '", listed.name(), "', which the model does not have");
  Shape shape = has_batch_axis ? Shape::unknown(1) : Shape();
  for (const int64_t size : listed.dims()) shape.push_back(size < 0 ? Dim::unknown() : Dim(size));
  // Triton has no scalars, and writes them as one element.
  const bool is_reshaped = listed.dims_size() == 1 && port->type.shape.rank() == shape.rank() - 1;
  require(listed.data_type() == inference::TYPE_INVALID ||
              listed.data_type() == config_type(port->type.dtype),
          "it lists '", listed.name(), "' as ", DataType_Name(listed.data_type()),
          ", but the model has ", DataType_Name(config_type(port->type.dtype)));
  require(listed.dims().empty() || is_reshaped || !shape.conflicts_with(port->type.shape),
          "it lists '", listed.name(), "' with shape ", shape, ", but the model has ",
          port->type.shape);
}

void add_scheduling(const inference::Config& config, Options& options) {
  const inference::Config::DynamicBatching& batching = config.dynamic_batching();
  if (config.max_batch_size() > 0 && !config.has_sequence_batching()) {
    options.set("max_batch", concat(config.max_batch_size()));
    if (!config.has_dynamic_batching()) options.set("no_merge", "true");
    if (const uint64_t delay = batching.max_queue_delay_microseconds()) {
      options.set("batch_delay_ms", concat(static_cast<double>(delay) / 1e3));
    }
  }
  if (const uint64_t level = batching.default_priority_level()) {
    options.set("priority", concat(std::min<uint64_t>(level, kLowestPriority)));
  }
  if (const uint32_t size = batching.default_queue_policy().max_queue_size()) {
    options.set("max_queue", concat(size));
  }
  if (const uint64_t idle = config.sequence_batching().max_sequence_idle_microseconds()) {
    options.set("sequence_idle_seconds", concat(static_cast<double>(idle) / 1e6));
  }
  std::vector<std::string> pairs;
  for (const auto& state : config.sequence_batching().state()) {
    pairs.push_back(concat(state.output_name(), '=', state.input_name()));
  }
  if (!pairs.empty()) options.set("feed_back", join(pairs, ","));
}

}  // namespace

inference::Config parse_config_text(std::string_view text, Reporter& reporter) {
  require(text.size() <= kMaxConfigBytes, "it has ", text.size(), " bytes, and the limit is ",
          kMaxConfigBytes);
  text = without_byte_order_mark(text);
  Complaints complaints(reporter);
  std::string lines;  // Protobuf ends a comment only at LF.
  while (!text.empty()) lines.append(take_line(text)) += '\n';
  const std::string skippable = with_skippable_lists(lines, complaints);
  complaints.throw_if_any();
  pb::TextFormat::Parser parser;
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(kMaxNesting);
  parser.RecordErrorsTo(&complaints);
  inference::Config config;
  parser.ParseFromString(skippable, &config);
  complaints.throw_if_any();
  return config;
}

inference::Config parse_config_json(const std::string& text, Reporter& reporter) {
  inference::Config config;
  const auto strict = pb::util::JsonStringToMessage(text, &config);
  if (strict.ok()) return config;
  pb::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  const auto lenient = pb::util::JsonStringToMessage(text, &config, options);
  require(lenient.ok(), lenient.message());
  reporter.warn(concat("some keys are not used; the first is ", strict.message()));
  return config;
}

Options options_of(const inference::Config& config, Reporter& reporter) {
  for (const auto& [key, value] :
       {std::pair("platform", config.platform()), {"backend", config.backend()}}) {
    if (value.empty() || value == "oned") continue;
    reporter.warn(concat(key, " is not used: the model's file tells its format"));
  }
  if (config.max_batch_size() > 0 && config.has_sequence_batching()) {
    reporter.warn("max_batch_size is not used: each sequence runs by itself");
  }
  Options options;
  add_scheduling(config, options);
  for (const auto& [key, setting] : config.parameters()) {
    const Option* option = find_command("model-load")->find_option(key);
    const std::string& value = setting.string_value();
    if (option == nullptr || option->is_input() || key == "name" || key == "hold" ||
        key == "json") {
      reporter.warn(concat("the parameter ", key, " is not used"));
    } else if (option->kind != OptionKind::kSwitch) {
      options.set(key, value);
    } else {
      const std::optional<bool> is_on = parse_boolean(value);
      require(is_on.has_value(), "the parameter ", key, " must be true or false, not '", value,
              "'");
      if (*is_on) options.set(key, "true");
    }
  }
  return options;
}

void require_ports_match(const inference::Config& config, const ServedDescription& description) {
  const bool has_batch_axis = config.max_batch_size() > 0;
  for (const auto& input : config.input()) require_match(input, description.inputs, has_batch_axis);
  for (const auto& output : config.output())
    require_match(output, description.outputs, has_batch_axis);
}

std::vector<int64_t> chosen_versions(const inference::Config& config,
                                     std::vector<int64_t> present) {
  std::ranges::sort(present);
  const inference::Config::VersionPolicy& policy = config.version_policy();
  if (policy.has_specific()) {
    const auto& wanted = policy.specific().versions();
    for (const int64_t number : wanted) {
      require(std::ranges::count(present, number) > 0, "version ", number, " has no folder");
    }
    std::erase_if(present, [&](int64_t number) { return std::ranges::count(wanted, number) == 0; });
  } else if (!policy.has_all()) {
    const size_t kept = policy.has_latest() ? policy.latest().num_versions() : 1;
    present.erase(present.begin(), present.end() - std::min(kept, present.size()));
  }
  return present;
}

}  // namespace oned
