#include <gmock/gmock.h>

#include "backends/builtin.h"
#include "core/base/file.h"
#include "core/import/onnx/scope.h"
#include "core/ops/registry.h"
#include "core/runtime/backend.h"
#include "tests/support/files.h"

namespace oned {
namespace {

constexpr std::string_view kIntroduction = R"(# Operators

<!-- Written by tests/core/pipeline/operator_list_test.cpp. -->

The types are those of an operator's data input. Names in capitals are builtins, and the others are
custom operators. `reference` runs every form. `cpu` has tuned kernels for the usual forms, and
leaves the rest to `reference`: `onecc check` tells which applies to a model. Operators that are not
listed pass from file to file unchanged, but cannot run. See also [the runtime](runtime.md).

| Operator | Types on `reference` | Tuned on `cpu` |
|---|---|---|
)";

std::string names_of(TypeSet types, TypeSet among) {
  std::vector<std::string_view> names;
  bool has_all = true;
  for (int code = -8; code < 32; ++code) {
    const std::optional<DType> type = dtype_from_code(code);
    if (!type) continue;
    const bool is_in = types.contains(*type) && among.contains(*type);
    has_all &= is_in || !kAnyType.contains(*type);
    if (is_in) names.push_back(short_name(*type));
  }
  return has_all ? "any" : join(names, " ");
}

void expect_current(const std::string& name, const std::string& page) {
  const std::filesystem::path fresh = std::filesystem::absolute(name);
  write_file(fresh, page);
  EXPECT_TRUE(map_file(source_folder() / "docs" / name).text() == page)
      << "copy " << fresh << " to docs/";
}

TEST(OperatorList, OfOnnxIsCurrent) {
  std::string page = R"(# ONNX operators

<!-- Written by tests/core/pipeline/operator_list_test.cpp. -->

[ONNX](onnx.md) has the limits that all of them share, and the custom operators named here.

| Operator | Limits |
|---|---|
)";
  for (const onnx::Lowering& lowering : onnx::all_lowerings())
    page += concat("| `", lowering.type, "` | ", lowering.limits, " |\n");
  expect_current("onnx-operators.md", page);
}

TEST(OperatorList, OfCircleIsCurrent) {
  std::vector<const OpDef*> operators(all_operators().begin(), all_operators().end());
  std::ranges::sort(operators, {}, &OpDef::name);
  const auto cpu = builtin_backends().entries().front().backend;
  std::string page(kIntroduction);
  for (const OpDef* op : operators) {
    page += concat("| `", op->name, "` | ", names_of(op->types, op->types), " | ",
                   op->kind == OpKind::kReshapes ? "shares its input"
                                                 : names_of(cpu->types_for(*op), op->types),
                   " |\n");
  }
  expect_current("operators.md", page);
}

}  // namespace
}  // namespace oned
