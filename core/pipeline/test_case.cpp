#include "core/pipeline/test_case.h"

#include <nlohmann/json.hpp>

#include "core/base/file.h"
#include "core/evaluate/comparison.h"
#include "core/formats/nnpackage.h"
#include "core/pipeline/hdf5_tensors.h"
#include "core/quantize/samples.h"

namespace oned {
namespace {

namespace fs = std::filesystem;

std::vector<Tensor> read_tensors(const PackageFiles& file_at, const char* path,
                                 std::span<Value* const> values) {
  const std::optional<Bytes> bytes = file_at(path);
  require(bytes.has_value(), "it is no package with a test case: it has no ", path);
  std::vector<ValueInfo> ports;
  for (const Value* value : values) ports.push_back(*value);
  return with_context(path, [&] {
    std::vector<Tensor> tensors = read_test_tensors(*bytes, ports);
    require(tensors.size() == ports.size(), "it has ", tensors.size(), " tensors for ",
            describe(values));
    return tensors;
  });
}

}  // namespace

void write_test_case(const fs::path& package, std::span<const Tensor> inputs,
                     std::span<const Tensor> outputs) {
  fs::create_directories((package / kTestInputs).parent_path());
  write_test_tensors(package / kTestInputs, inputs);
  write_test_tensors(package / kTestOutputs, outputs);
}

void copy_test_case(const InputFile& model, const fs::path& package) {
  const PackageFiles file_at = package_files(model.path);
  for (const char* path : {kTestInputs, kTestOutputs}) {
    const std::optional<Bytes> bytes = file_at(path);
    if (!bytes) continue;
    fs::create_directories((package / path).parent_path());
    write_file(package / path, bytes->span());
  }
}

TestCase::TestCase(const InputFile& package, const EntryPoint& entry, double tolerance)
    : graph_(*entry.graph), tolerance_(tolerance) {
  with_context(package.name, [&] {
    const PackageFiles file_at = package_files(package.path);
    inputs_ = read_tensors(file_at, kTestInputs, graph_.inputs());
    expected_ = read_tensors(file_at, kTestOutputs, graph_.outputs());
    std::vector<TensorType> types(inputs_.size());
    std::ranges::transform(inputs_, types.begin(), &Tensor::type);
    with_context(kTestInputs, [&] { require_fit(graph_, types); });
  });
}

void TestCase::compare(std::span<const TensorView> outputs) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    const TensorType &want = expected_[i].type, got = {outputs[i].dtype(), outputs[i].type().shape};
    Result& result = results_.emplace_back(Result{graph_.outputs()[i]->name, INFINITY});
    if (want.dtype != got.dtype || !want.shape.same_as(got.shape)) {
      result.fault = concat("is ", got.dtype, got.shape, ", and not ", want.dtype, want.shape);
      continue;
    }
    result.max_error =
        Difference::between(expected_[i], {got, Bytes(nullptr, outputs[i].span())}).max_error;
    if (result.max_error > tolerance_) {
      result.fault = concat("is off by ", result.max_error, ", and --tolerance is ", tolerance_);
    }
  }
}

Json TestCase::json() const {
  Json json = {{"passed", true}, {"tolerance", tolerance_}, {"outputs", Json::array()}};
  for (const auto& [output, max_error, fault] : results_) {
    if (!fault.empty()) json["passed"] = false;
    json["outputs"].push_back(
        {{"name", output}, {"max_error", max_error}, {"passed", fault.empty()}});
  }
  return json;
}

std::string TestCase::text() const {
  std::vector<std::vector<std::string>> rows = {{"output", "max error", "result"}};
  for (const auto& [output, max_error, fault] : results_)
    rows.push_back({output, concat(max_error), fault.empty() ? "passed" : "failed"});
  return table_text(rows, "lrl");
}

void TestCase::fail_unless_passed() const {
  for (const auto& [output, max_error, fault] : results_) {
    if (!fault.empty())
      fail_as(ErrorKind::kCheckFailed, "the test case fails: output '", output, "' ", fault);
  }
}

}  // namespace oned
