#include "core/codegen/step_writer.h"

namespace oned::codegen {
namespace {

/// Drops the axes of size 1, and joins those that follow on from one another in every box.
std::vector<StridedBox> simplified(const std::vector<StridedBox>& boxes) {
  std::vector<StridedBox> simple(boxes.size());
  for (size_t i = 0; i < boxes.size(); ++i) simple[i].start = boxes[i].start;
  for (int axis = 0; axis < boxes[0].dims.size(); ++axis) {
    const int64_t size = boxes[0].dims[axis];
    if (size == 1) continue;
    const int last = simple[0].dims.size() - 1;
    bool joins = last >= 0;
    for (size_t i = 0; i < boxes.size() && joins; ++i) {
      joins = simple[i].strides[last] == boxes[i].strides[axis] * size;
    }
    for (size_t i = 0; i < boxes.size(); ++i) {
      if (joins) {
        simple[i].dims[last] *= size;
        simple[i].strides[last] = boxes[i].strides[axis];
      } else {
        simple[i].dims.push_back(size);
        simple[i].strides.push_back(boxes[i].strides[axis]);
      }
    }
  }
  return simple;
}

std::string offset_in(const StridedBox& box, const std::vector<std::string>& indices) {
  std::vector<std::string> terms;
  if (box.start != 0) terms.push_back(std::to_string(box.start));
  for (int axis = 0; axis < box.dims.size(); ++axis) {
    const int64_t stride = box.strides[axis];
    if (stride == 0) continue;
    terms.push_back(stride == 1 ? indices[axis] : concat(indices[axis], " * ", stride));
  }
  return terms.empty() ? "0" : join(terms, " + ");
}

}  // namespace

void require_storable(const TensorType& type, TypeSet types) {
  require(types.contains(type.dtype), type.dtype, " is not supported");
  require(type.elements() > 0, "a tensor has no elements");
  // Offsets are int32, with room for what a loop adds past its last element.
  require(type.bytes() <= int64_t{1} << 30, "a tensor is larger than 1 GiB");
}

StridedBox whole(const Dims& dims) { return {dims, dims.strides()}; }

TensorView StepWriter::constant(int i) const {
  require(node().input(i)->is_constant(), "input ", i, " must be a constant");
  return node().input(i)->view();
}

std::string StepWriter::pointer(std::string name, const Value& value, bool is_read_only) {
  std::vector<Parameter>& parameters = function_.parameters;
  const auto known = std::ranges::find(parameters, &value, &Parameter::value);
  if (known != parameters.end()) return known->name;
  parameters.push_back({std::move(name), value.dtype(), &value, value.type.bytes(), is_read_only});
  return parameters.back().name;
}

std::string StepWriter::input(int i, TypeSet types) {
  const Value& value = *node().input(i);
  require_storable(value.type, types);
  return value.is_constant() ? table(value.tensor()) : pointer(concat('x', i), value, true);
}

std::string StepWriter::output(int i, TypeSet types) {
  require_storable(output_type(i), types);
  return pointer(concat('y', i), *node().output(i), false);
}

std::string StepWriter::scratch(DType type, int64_t elements) {
  const std::string name = concat("scratch", function_.parameters.size());
  function_.parameters.push_back({name, type, nullptr, byte_size(type, elements), false});
  return name;
}

std::string StepWriter::parameters(std::string_view type, const std::vector<std::string>& fields) {
  const std::string stem(type.substr(type.find('_') + 1));
  const std::string name = concat(stem, struct_counts_[stem]++);
  const std::string indent = '\n' + std::string(2 * depth_ + 6, ' ');
  const bool is_short = join(fields).size() < 50;
  line(concat("static const struct ", type, ' ', name, " = {",
              is_short ? join(fields) : indent + join(fields, ',' + indent), "};"));
  return '&' + name;
}

std::string StepWriter::grid(const TensorType& type) {
  if (type.dtype == DType::kFloat32) return parameters("nn_grid", {"0", "0", "0"});
  require(kByteTypes.contains(type.dtype), type.dtype, " is not supported");
  require(type.quantization.scale.size() == 1, type.dtype, " needs one scale, but has ",
          type.quantization.scale.size());
  const Affine affine = type.quantization.affine();
  return parameters("nn_grid", {literal(affine.scale), std::to_string(affine.zero_point),
                                std::to_string(integer_range(type.dtype).min)});
}

void StepWriter::line(std::string_view text) {
  function_.body.append(2 * depth_ + 2, ' ').append(text).push_back('\n');
}

void StepWriter::assign(std::string_view target, std::string_view value) {
  line(concat(target, " = ", value, ';'));
}

void StepWriter::call(std::string_view function, const std::vector<std::string>& arguments) {
  line(codegen::call(function, arguments) + ';');
}

void StepWriter::block(std::string_view head, const std::function<void()>& body) {
  line(concat(head, " {"));
  ++depth_;
  body();
  --depth_;
  line("}");
}

void StepWriter::loop(int64_t count, const std::function<void(const std::string&)>& body) {
  const std::string i = concat('i', depth_);
  block(concat("for (int32_t ", i, " = 0; ", i, " < ", count, "; ++", i, ')'), [&] { body(i); });
}

void StepWriter::walk(const std::vector<StridedBox>& boxes,
                      const std::function<void(const Offsets&)>& body) {
  const std::vector<StridedBox> simple = simplified(boxes);
  std::vector<std::string> indices;
  const std::function<void()> nest = [&] {
    if (std::ssize(indices) < simple[0].dims.size()) {
      return loop(simple[0].dims[static_cast<int>(indices.size())], [&](const std::string& index) {
        indices.push_back(index);
        nest();
      });
    }
    Offsets offsets;
    for (const StridedBox& box : simple) offsets.push_back(offset_in(box, indices));
    body(offsets);
  };
  nest();
}

}  // namespace oned::codegen
