#include "server/serving/request_binding.h"

#include "core/pipeline/class_scores.h"
#include "server/serving/raw_tensors.h"

namespace oned {
namespace {

using inference::Parameter;

constexpr char kRegion[] = "shared_memory_region";
constexpr char kOffset[] = "shared_memory_offset";
constexpr char kByteSize[] = "shared_memory_byte_size";
/// Longer timeouts count as none, and would overflow.
constexpr uint64_t kMaxTimeoutMicroseconds = 1e13;

size_t place_of(const std::vector<ServedPort>& ports, const std::string& name,
                std::string_view role) {
  auto found = std::ranges::find(ports, name, &ServedPort::name);
  if (found == ports.end()) {
    found = std::ranges::find_if(
        ports, [&](const ServedPort& port) { return std::ranges::count(port.aliases, name) > 0; });
  }
  if (found != ports.end()) return found - ports.begin();
  std::vector<std::string> names;
  names.reserve(ports.size());
  for (const ServedPort& port : ports) names.push_back(concat("'", port.name, "'"));
  refuse(Code::kInvalid, "the model has no ", role, " '", name, "'; it has ", join(names));
}

std::optional<SharedRange> range_in(const Parameters& parameters, const BindingParts& parts) {
  const std::string region = parameters.text(kRegion);
  if (region.empty()) return std::nullopt;
  return parts.regions.range(parts.caller, region, parameters.count(kOffset),
                             parameters.count(kByteSize));
}

template <class T, class Field>
Bytes narrowed(const Field& values) {
  std::vector<T> elements;
  elements.reserve(values.size());
  for (const auto value : values) {
    require(std::in_range<T>(value), value, " is outside its type's range");
    elements.push_back(static_cast<T>(value));
  }
  return Bytes::of(elements);
}

Tensor from_contents(const TensorType& type, const inference::Elements& contents) {
  const auto borrowed = [](const auto& field) {
    return Bytes(nullptr, std::as_bytes(std::span(field.data(), field.size())));
  };
  const auto counted = [&](int count, Bytes data) {
    require(count == type.elements(), "shape ", type.shape, " has ", type.elements(),
            " elements, but the contents for ", protocol_name(type.dtype), " have ", count);
    return Tensor{type, std::move(data)};
  };
  const auto same = [&](const auto& field) { return counted(field.size(), borrowed(field)); };
  const auto& ints = contents.int_contents();
  const auto& uints = contents.uint_contents();
  // clang-format off
  switch (type.dtype) {
    case DType::kBool: return same(contents.bool_contents());
    case DType::kInt8: return counted(ints.size(), narrowed<int8_t>(ints));
    case DType::kInt16: return counted(ints.size(), narrowed<int16_t>(ints));
    case DType::kInt32: return same(ints);
    case DType::kInt64: return same(contents.int64_contents());
    case DType::kUInt8: return counted(uints.size(), narrowed<uint8_t>(uints));
    case DType::kUInt16: return counted(uints.size(), narrowed<uint16_t>(uints));
    case DType::kUInt32: return same(uints);
    case DType::kUInt64: return same(contents.uint64_contents());
    case DType::kFloat32: return same(contents.fp32_contents());
    case DType::kFloat64: return same(contents.fp64_contents());
    case DType::kString: break;
    default: fail(protocol_name(type.dtype), " is sent only as raw contents");
  }
  // clang-format on
  std::string raw;
  for (const std::string& text : contents.bytes_contents()) append_string(text, raw);
  return from_raw(type, raw);
}

Request::Input from_region(const TensorType& type, const SharedRange& range, size_t max_bytes) {
  if (range.size > max_bytes) {
    refuse(Code::kExhausted, "a tensor has ", range.size,
           " bytes, and the daemon's --request_megabytes is ", max_bytes >> 20);
  }
  if (type.dtype == DType::kString || type.dtype == DType::kBool) {  // These have to be checked.
    std::string raw(range.size, '\0');
    range.read(std::as_writable_bytes(std::span(raw)));
    return {from_raw(type, raw)};
  }
  require_raw_size(type, range.size);
  return {{type}, [range](const MutableTensorView& target) { range.read(target.span()); }};
}

Request::Input quantizing(Request::Input floats, const TensorType& port) {
  const TensorType type = {port.dtype, floats.tensor.type.shape, port.quantization};
  return {{type}, [given = std::move(floats)](const MutableTensorView& target) {
            if (!given.fetch) return quantize_floats(given.tensor.data.as<float>(), target);
            const Buffer reals(given.tensor.type.bytes());
            given.fetch({given.tensor.type, reals.as<std::byte>()});
            quantize_floats(reals.as<float>(), target);
          }};
}

/// Takes the inputs' raw contents one after another.
class InputBinder {
 public:
  InputBinder(const inference::InferRequest& message, const BindingParts& parts)
      : raw_(message.raw_input_contents()), parts_(parts) {}

  Request::Input bind(const inference::Tensor& given, const TensorType& port) {
    const std::optional<DType> dtype = dtype_from_protocol(given.datatype());
    const bool converts = port.is_quantized() && dtype == DType::kFloat32;
    require(dtype == port.dtype || converts, "it must be ", protocol_name(port.dtype),
            port.is_quantized() ? " or FP32" : "", ", but is '", given.datatype(), "'");
    const TensorType type = {*dtype, checked_shape(given.shape())};
    require(!type.shape.conflicts_with(port.shape), "it must have shape ", port.shape, ", but has ",
            type.shape);
    Request::Input input = elements_of(given, type);
    return converts ? quantizing(std::move(input), port) : input;
  }

  void require_all_taken() const {
    require(taken_ == raw_.size(), "there are ", raw_.size(), " raw contents for ", taken_,
            " inputs");
  }

 private:
  Request::Input elements_of(const inference::Tensor& given, const TensorType& type) {
    const std::optional<SharedRange> range = range_in(Parameters(given.parameters()), parts_);
    if (!range && raw_.empty()) return {from_contents(type, given.contents())};
    require(given.contents().ByteSizeLong() == 0, "it has contents, beside ",
            range ? "its shared memory" : "the request's raw ones");
    if (range) return from_region(type, *range, parts_.max_bytes);
    require(taken_ < raw_.size(), "it has no raw contents");
    return {from_raw(type, raw_[taken_++])};
  }

  const google::protobuf::RepeatedPtrField<std::string>& raw_;
  const BindingParts& parts_;
  int taken_ = 0;
};

void bind_inputs(const inference::InferRequest& message, const Lane& lane,
                 const BindingParts& parts, Request& request) {
  const std::vector<ServedPort>& ports = lane.description().inputs;
  request.inputs.resize(ports.size());
  InputBinder binder(message, parts);
  for (const inference::Tensor& given : message.inputs()) {
    const size_t place = place_of(ports, given.name(), "input");
    require(!request.inputs[place], "input '", given.name(), "' is given twice");
    try {
      request.inputs[place] = binder.bind(given, ports[place].type);
    } catch (const Error& error) {
      fail("input '", given.name(), "': ", error.what());
    }
  }
  binder.require_all_taken();
  for (size_t place = 0; place < ports.size(); ++place) {
    require(request.inputs[place] || ports[place].fed_by, "input '", ports[place].name,
            "' is missing");
  }
  const int64_t max_batch = lane.settings().max_batch;
  for (size_t place = 0; max_batch > 0 && place < ports.size(); ++place) {
    const int64_t rows = request.inputs[place].value().tensor.type.shape[0].value();
    require(place == 0 || rows == request.rows, "the inputs' batch sizes differ");
    require(1 <= rows && rows <= max_batch, "the batch size is ", rows,
            ", and the model's --max_batch is ", max_batch);
    request.rows = rows;
  }
}

struct WantedOutput {
  size_t place;
  /// As the request has it.
  const std::string& name;
  bool as_floats;
  std::optional<SharedRange> range;
  /// How many of the best classes to send in place of the scores. 0 for the scores.
  uint64_t classes = 0;
};

WantedOutput read_output(const inference::InferRequest::Output& given,
                         const std::vector<ServedPort>& ports, bool dequantizes,
                         const BindingParts& parts) {
  const size_t place = place_of(ports, given.name(), "output");
  const TensorType& type = ports[place].type;
  const Parameters parameters(given.parameters());
  const std::string datatype = parameters.text("datatype");
  const bool as_floats =
      type.is_quantized() && (datatype.empty() ? dequantizes : datatype == "FP32");
  require(datatype.empty() || as_floats || datatype == protocol_name(type.dtype), "output '",
          given.name(), "' is ", protocol_name(type.dtype), ", and cannot be sent as '", datatype,
          "'");
  std::optional<SharedRange> range = range_in(parameters, parts);
  if (range && !range->region->is_writable) {
    refuse(Code::kDenied, "region '", range->region->name, "' may only be read");
  }
  const uint64_t classes = parameters.count("classification");
  require(classes == 0 || (holds_scores(type.dtype) && datatype.empty()), "output '", given.name(),
          "' can be classified only if it holds numbers, and with no datatype");
  return {place, given.name(), as_floats && classes == 0, std::move(range), classes};
}

std::vector<WantedOutput> wanted_outputs(const inference::InferRequest& message,
                                         const std::vector<ServedPort>& ports,
                                         const BindingParts& parts) {
  const bool dequantizes = Parameters(message.parameters()).flag("dequantize");
  std::vector<WantedOutput> wanted;
  for (const inference::InferRequest::Output& given : message.outputs()) {
    require(std::ranges::none_of(wanted, [&](const auto& it) { return it.name == given.name(); }),
            "output '", given.name(), "' is asked for twice");
    wanted.push_back(read_output(given, ports, dequantizes, parts));
  }
  for (size_t place = 0; message.outputs().empty() && place < ports.size(); ++place) {
    wanted.push_back({place, ports[place].name, dequantizes && ports[place].type.is_quantized()});
  }
  return wanted;
}

/// Texts of the form SCORE:CLASS or SCORE:CLASS:LABEL. As in Triton, all of an output but a batch
/// axis counts as one list of classes.
Tensor classified(const TensorView& scores, uint64_t most, const Lane& lane) {
  const std::vector<std::string>& labels = lane.description().annotations.labels;
  Dims dims = scores.dims().first(lane.settings().max_batch > 0 && scores.rank() > 0 ? 1 : 0);
  const int64_t classes = scores.dims().from(dims.size()).product();
  dims.push_back(static_cast<int64_t>(std::min<uint64_t>(most, classes)));
  std::vector<std::string> texts;
  for (const std::vector<ClassScore>& row : best_classes(scores, classes, dims.back())) {
    for (const auto& [index, score] : row) {
      texts.push_back(concat(std::to_string(score), ':', index,
                             classes == std::ssize(labels) ? ':' + labels[index] : ""));
    }
  }
  return Tensor::of_strings(dims, std::vector<std::string_view>(texts.begin(), texts.end()));
}

void write_output(const WantedOutput& wanted, const TensorView& output,
                  inference::InferResponse& response) {
  inference::Tensor& tensor = *response.add_outputs();
  tensor.set_name(wanted.name);
  tensor.set_datatype(
      std::string(protocol_name(wanted.as_floats ? DType::kFloat32 : output.dtype())));
  for (const int64_t size : output.dims()) tensor.add_shape(size);
  std::string& raw = *response.add_raw_output_contents();
  std::span<const std::byte> bytes = output.span();
  if (!wanted.range || wanted.as_floats || output.dtype() == DType::kString) {
    wanted.as_floats ? append_dequantized(output, raw) : append_raw(output, raw);
    bytes = std::as_bytes(std::span(raw));
  }
  if (!wanted.range) return;
  require(bytes.size() <= wanted.range->size, "output '", wanted.name, "' takes ", bytes.size(),
          " bytes, but has ", wanted.range->size, " of shared memory");
  wanted.range->write(bytes);
  auto& parameters = *tensor.mutable_parameters();
  parameters[kRegion].set_string_param(wanted.range->region->name);
  parameters[kOffset].set_int64_param(static_cast<int64_t>(wanted.range->offset));
  parameters[kByteSize].set_int64_param(std::ssize(bytes));
  raw.clear();
}

}  // namespace

const Parameter* Parameters::find(const std::string& name) const {
  const auto found = values_.find(name);
  return found != values_.end() ? &found->second : nullptr;
}

bool Parameters::flag(const std::string& name) const {
  const Parameter* value = find(name);
  require_valid(value == nullptr || value->has_bool_param(), name, " must be true or false");
  return value != nullptr && value->bool_param();
}

uint64_t Parameters::count(const std::string& name) const {
  const Parameter* value = find(name);
  if (value == nullptr || value->has_uint64_param()) return value ? value->uint64_param() : 0;
  require_valid(value->has_int64_param() && value->int64_param() >= 0, name,
                " must be an integer from 0 on");
  return value->int64_param();
}

std::string Parameters::text(const std::string& name) const {
  const Parameter* value = find(name);
  require_valid(value == nullptr || value->has_string_param(), name, " must be a string");
  return value != nullptr ? value->string_param() : "";
}

std::string Parameters::identifier(const std::string& name) const {
  const Parameter* value = find(name);
  if (value != nullptr && value->has_string_param()) {
    return value->string_param().empty() ? "" : "'" + value->string_param() + "'";
  }
  const uint64_t number = count(name);
  return number == 0 ? "" : std::to_string(number);
}

RequestPtr bind_request(const inference::InferRequest& message, inference::InferResponse& response,
                        const VersionPtr& version, const BindingParts& parts) {
  const Lane& lane = *version->lane;
  const RequestPtr request = std::make_shared<Request>();
  const Parameters parameters(message.parameters());
  const uint64_t priority = parameters.count("priority"), timeout = parameters.count("timeout");
  request->priority = priority == 0
                          ? lane.settings().priority
                          : static_cast<int>(std::min<uint64_t>(priority, kLowestPriority));
  if (0 < timeout && timeout < kMaxTimeoutMicroseconds) {
    request->deadline = request->arrival + std::chrono::microseconds(timeout);
  }
  bind_inputs(message, lane, parts, *request);

  response.set_model_name(version->name);
  response.set_model_version(std::to_string(version->stored.number));
  response.set_id(message.id());
  request->deliver = [&response, version,
                      wanted = wanted_outputs(message, lane.description().outputs, parts)](
                         std::span<const TensorView> outputs) {
    response.clear_outputs();
    response.clear_raw_output_contents();
    for (const WantedOutput& output : wanted) {
      const TensorView& tensor = outputs[output.place];
      write_output(
          output,
          output.classes > 0 ? classified(tensor, output.classes, *version->lane).view() : tensor,
          response);
    }
    if (response.ByteSizeLong() >= INT32_MAX - 64) {
      refuse(Code::kExhausted, "the outputs exceed the limit of 2 GiB; shared memory has none");
    }
  };
  return request;
}

}  // namespace oned
