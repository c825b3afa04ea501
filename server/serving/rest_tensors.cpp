#include "server/serving/rest_tensors.h"

#include "core/ops/elements.h"
#include "server/json_messages.h"
#include "server/serving/raw_tensors.h"
#include "server/serving/request_binding.h"

namespace oned {
namespace {

using ParameterMap = google::protobuf::Map<std::string, inference::Parameter>;

constexpr char kBinarySize[] = "binary_data_size";
constexpr char kRegion[] = "shared_memory_region";

const Json& member(const Json& object, const char* key, Json::value_t type) {
  static const Json kNone;
  require(object.is_object(), "an object with \"", key, "\" is expected, not a JSON ",
          object.type_name());
  const Json& value = object.contains(key) ? object[key] : kNone;
  require(value.is_null() || value.type() == type, '"', key, "\" must be a JSON ",
          Json(type).type_name());
  return value;
}

std::string text_member(const Json& object, const char* key) {
  const Json& value = member(object, key, Json::value_t::string);
  return value.is_null() ? "" : value.get<std::string>();
}

void read_parameters(const Json& object, ParameterMap& parameters) {
  for (const auto& [key, value] : member(object, "parameters", Json::value_t::object).items()) {
    inference::Parameter& parameter = parameters[key];
    require(value.is_primitive() && !value.is_null(), "parameter '", key, "' must not be a JSON ",
            value.type_name());
    if (value.is_boolean()) parameter.set_bool_param(value);
    if (value.is_string()) parameter.set_string_param(value.get<std::string>());
    if (value.is_number_float()) parameter.set_double_param(value);
    if (value.is_number_integer()) parameter.set_int64_param(value);
    if (value.is_number_unsigned()) parameter.set_uint64_param(value);
  }
}

void flatten(const Json& data, std::vector<const Json*>& elements) {
  for (const Json& item : data)
    item.is_array() ? flatten(item, elements) : elements.push_back(&item);
}

void set_element(const MutableTensorView& tensor, int64_t index, const Json& value) {
  const DType type = tensor.dtype();
  const bool fits = type == DType::kBool ? value.is_boolean()
                    : is_float(type)     ? value.is_number()
                                         : value.is_number_integer();
  require(fits, "element ", index, " is no ", protocol_name(type));
  if (type == DType::kBool) return set_integer(tensor, index, value.get<bool>() ? 1 : 0);
  if (is_float(type)) return set_number(tensor, index, value);
  visit_integer(type, [&]<class T>(T) {
    require(value.is_number_unsigned() ? std::in_range<T>(value.get<uint64_t>())
                                       : std::in_range<T>(value.get<int64_t>()),
            "element ", index, " is outside the range of ", protocol_name(type));
    tensor.as<T>()[index] = value;
  });
}

std::string raw_of(const Json& data, const inference::Tensor& tensor) {
  const std::optional<DType> dtype = dtype_from_protocol(tensor.datatype());
  require(dtype.has_value(), "there is no datatype '", tensor.datatype(), "'");
  require(!data.is_null(), "it has no \"data\"");
  const TensorType type = {*dtype, checked_shape(tensor.shape())};
  std::vector<const Json*> elements;
  flatten(data, elements);
  require(std::ssize(elements) == type.elements(), "shape ", type.shape, " has ", type.elements(),
          " elements, but \"data\" has ", elements.size());
  std::string raw(*dtype == DType::kString ? 0 : type.bytes(), '\0');
  const MutableTensorView view(type, std::as_writable_bytes(std::span(raw)));
  for (int64_t index = 0; const Json* element : elements) {
    if (*dtype == DType::kString) {
      require(element->is_string(), "an element is no string");
      append_string(element->get_ref<const std::string&>(), raw);
    } else {
      set_element(view, index++, *element);
    }
  }
  return raw;
}

void read_input(const Json& object, std::string_view& binary, inference::InferRequest& request) {
  inference::Tensor& tensor = *request.mutable_inputs()->rbegin();
  tensor.set_datatype(text_member(object, "datatype"));
  const Json& shape = member(object, "shape", Json::value_t::array);
  require(!shape.is_null(), "it has no \"shape\"");
  for (const Json& size : shape) {
    require(size.is_number_integer(), "\"shape\" must hold integers");
    tensor.add_shape(size);
  }
  read_parameters(object, *tensor.mutable_parameters());
  const Json& data = member(object, "data", Json::value_t::array);
  const bool is_binary = tensor.parameters().contains(kBinarySize);
  const bool is_shared = tensor.parameters().contains(kRegion);
  require(int{is_binary} + int{is_shared} + int{!data.is_null()} <= 1,
          "it has more than one of \"data\", binary data and shared memory");
  if (is_shared) return;
  if (!is_binary) return request.add_raw_input_contents(raw_of(data, tensor));
  const uint64_t size = Parameters(tensor.parameters()).count(kBinarySize);
  require(size <= binary.size(), "it has ", size, " bytes, but only ", binary.size(), " follow");
  request.add_raw_input_contents(binary.data(), size);
  binary.remove_prefix(size);
}

Json elements_of(const inference::Tensor& output, const std::string& raw) {
  const DType type = dtype_from_protocol(output.datatype()).value();
  const Tensor tensor = from_raw({type, checked_shape(output.shape())}, raw);
  const TensorView view = tensor.view();
  Json::array_t data(view.elements());
  for (int64_t i = 0; Json & element : data) {
    element = type == DType::kString   ? Json(view.as<std::string_view>()[i])
              : type == DType::kBool   ? Json(view.as<bool>()[i])
              : type == DType::kUInt64 ? Json(view.as<uint64_t>()[i])
              : is_float(type)         ? Json(number_at(view, i))
                                       : Json(integer_at(view, i));
    ++i;
  }
  return data;
}

bool wants_binary(const inference::InferRequest& request, int output) {
  const bool by_default = Parameters(request.parameters()).flag("binary_data_output");
  if (request.outputs().empty()) return by_default;
  const ParameterMap& parameters = request.outputs(output).parameters();
  return parameters.contains("binary_data") ? Parameters(parameters).flag("binary_data")
                                            : by_default;
}

}  // namespace

void parse_infer_body(std::string_view body, size_t json_bytes, inference::InferRequest& request) {
  require(json_bytes <= body.size(), "Inference-Header-Content-Length is ", json_bytes,
          ", but the body has ", body.size(), " bytes");
  const Json root = parse_json(body.substr(0, json_bytes));
  std::string_view binary = body.substr(json_bytes);
  request.set_id(text_member(root, "id"));
  read_parameters(root, *request.mutable_parameters());
  for (const Json& input : member(root, "inputs", Json::value_t::array)) {
    const std::string name = text_member(input, "name");
    request.add_inputs()->set_name(name);
    with_context("input '" + name + "'", [&] { read_input(input, binary, request); });
  }
  require(binary.empty(), binary.size(), " bytes follow the last binary input");
  for (const Json& output : member(root, "outputs", Json::value_t::array)) {
    inference::InferRequest::Output& wanted = *request.add_outputs();
    wanted.set_name(text_member(output, "name"));
    read_parameters(output, *wanted.mutable_parameters());
    wants_binary(request, request.outputs_size() - 1);  // It refuses a wrong type before the run.
  }
}

void parse_bare_body(std::string body, const ServedDescription& model,
                     inference::InferRequest& request) {
  require(model.inputs.size() == 1, "a body without JSON needs a model with one input");
  const TensorType& type = model.inputs[0].type;
  inference::Tensor& tensor = *request.add_inputs();
  tensor.set_name(model.inputs[0].name);
  tensor.set_datatype(std::string(protocol_name(type.dtype)));
  int64_t row_bytes = element_size(type.dtype);
  for (const Dim& dim : type.shape) row_bytes *= dim.value_or(1);
  require(std::ranges::count(type.shape, false, &Dim::is_known) <= 1 && row_bytes > 0,
          "a body without JSON needs an input with at most one unknown size");
  const bool is_text = type.dtype == DType::kString;
  for (const Dim& dim : type.shape)
    tensor.add_shape(dim.value_or(is_text ? 1 : std::ssize(body) / row_bytes));
  std::string& raw = *request.add_raw_input_contents();
  is_text ? append_string(body, raw) : raw.swap(body);
  (*request.mutable_parameters())["binary_data_output"].set_bool_param(true);
}

InferBody format_infer_body(const inference::InferRequest& request,
                            const inference::InferResponse& response) {
  Json root = {{"model_name", response.model_name()}, {"model_version", response.model_version()}};
  if (!response.id().empty()) root["id"] = response.id();
  Json& outputs = root["outputs"] = Json::array();
  std::vector<const std::string*> binary;
  for (int i = 0; i < response.outputs_size(); ++i) {
    const inference::Tensor& tensor = response.outputs(i);
    const std::string& raw = response.raw_output_contents(i);
    Json& output = outputs.emplace_back(
        Json{{"name", tensor.name()}, {"datatype", tensor.datatype()}, {"shape", tensor.shape()}});
    for (const auto& [key, value] : tensor.parameters()) {
      output["parameters"][key] =
          value.has_string_param() ? Json(value.string_param()) : Json(value.int64_param());
    }
    if (tensor.parameters().contains(kRegion)) continue;
    if (wants_binary(request, i)) {
      output["parameters"][kBinarySize] = raw.size();
      binary.push_back(&raw);
    } else {
      output["data"] = elements_of(tensor, raw);
    }
  }
  InferBody body = {compact_text(root)};
  if (!binary.empty()) body.json_bytes = body.bytes.size();
  for (const std::string* raw : binary) body.bytes += *raw;
  return body;
}

}  // namespace oned
