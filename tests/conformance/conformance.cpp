#include "tests/conformance/conformance.h"

#include <cmath>
#include <iostream>

#include "backends/builtin.h"
#include "backends/cpu/cpu_backend.h"
#include "backends/cpu/dispatch.h"
#include "backends/reference/reference_backend.h"
#include "core/runtime/linear_executor.h"
#include "core/runtime/session.h"
#include "tests/conformance/chosen_backend.h"
#include "tests/conformance/fenced_tensor.h"

namespace oned {
namespace cpu {
extern const KernelTable kAvx2StandIn, kAvx512StandIn, kAvx512VnniStandIn;
}
namespace {

/// Every instruction set of this architecture, natively where this CPU has it. `exact` is set where
/// that is another.
std::vector<Backends::Entry> candidates() {
  std::vector<Backends::Entry> all;
  const std::vector<const cpu::KernelTable*> native = cpu::native_tables();
  all.reserve(native.size());
  for (const cpu::KernelTable* table : native) {
    const cpu::KernelTable& exact = cpu::exact_form(table);
    all.push_back({concat(table->name, " (native)"), make_cpu_backend(*table),
                   &exact != table ? make_cpu_backend(exact) : nullptr});
  }
#ifdef __x86_64__
  for (const auto* table : {&cpu::kAvx2StandIn, &cpu::kAvx512StandIn, &cpu::kAvx512VnniStandIn}) {
    const auto is_same = [&](auto* other) { return std::string_view(other->name) == table->name; };
    if (std::ranges::any_of(native, is_same)) continue;
    all.push_back({concat(table->name, " (stand-in)"), make_cpu_backend(*table)});
  }
#endif
  return all;
}

/// The first output, once for each variant of the kernels.
std::vector<Tensor> run_variants(const Model& model, std::vector<Tensor> inputs,
                                 const Backends::Entry& candidate, int threads,
                                 bool unfused = false) {
  for (Tensor& input : inputs) input = fenced(input, threads == 1 ? Fence::kAfter : Fence::kBefore);
  const Program program(model, Backends({candidate, {"reference", make_reference_backend()}}),
                        {.threads = threads, .unfused = unfused});
  const std::shared_ptr<const Plan> plan = program.plan_for(views_of(inputs));
  size_t most = 1;
  for (const Task& task : plan->tasks()) {
    EXPECT_EQ(task.backend, candidate.name) << concat(task.last_node());
    most = std::max(most, task.variants.size());
  }
  ThreadPool pool(threads);
  std::vector<Tensor> results;
  for (size_t variant = 0; variant < most; ++variant) {
    LinearExecutor executor(plan, pool);
    for (size_t task = 0; task < plan->tasks().size(); ++task) {
      if (variant < plan->tasks()[task].variants.size()) executor.choose_variant(task, variant);
    }
    executor.set_inputs(views_of(inputs));
    executor.run(0, plan->tasks().size());
    const TensorView output = executor.outputs()[0];
    results.push_back(Tensor::copy_of(output));
  }
  return results;
}

/// Any NaN counts as any other.
bool have_same_bits(const Tensor& a, const Tensor& b) {
  if (a.type.dtype != DType::kFloat32) return a.data == b.data;
  return std::ranges::equal(a.data.as<float>(), b.data.as<float>(), [](float x, float y) {
    return std::isnan(x) ? std::isnan(y) : x == y && std::signbit(x) == std::signbit(y);
  });
}

}  // namespace

TEST(InstructionSets, AllOfTheArchitectureAreTested) {
  std::string names;
  for (const auto& candidate : candidates()) names += concat("  ", candidate.name, '\n');
  std::cout << names;
#ifdef __x86_64__
  EXPECT_EQ(candidates().size(), 4);
#elif defined(__aarch64__)
  EXPECT_NE(names.find("neon "), std::string::npos);
#endif
}

void Conformance::check(const std::string& text, std::vector<Tensor> inputs) {
  SCOPED_TRACE(text);
  check(parse_model(text), std::move(inputs));
}

void Conformance::check(const Model& model, std::vector<Tensor> inputs) {
  if (inputs.empty()) inputs = random_inputs(model.main());
  const Tensor expected = run_on_reference(model, inputs)[0];
  if (is_a_backend_chosen()) return check_chosen_backend(model, inputs, expected);
  std::optional<Tensor> first_exact;
  for (const Backends::Entry& candidate : candidates()) {
    SCOPED_TRACE(candidate.name);
    std::optional<Tensor> first;
    for (const int threads : {1, 3}) {
      for (const Tensor& actual : run_variants(model, inputs, candidate, threads)) {
        if (!first) first = actual;
        ASSERT_TRUE(actual.data == first->data) << "differs on " << threads << " threads";
      }
    }
    ASSERT_TRUE(tensors_match(expected, *first, {.relative = 1e-5, .steps = 1}));
    if (candidate.exact && !is_integer(expected.type.dtype)) {
      first = run_variants(model, inputs, {candidate.name, candidate.exact}, 2)[0];
    }
    if (!first_exact) first_exact = first;
    ASSERT_TRUE(have_same_bits(*first_exact, *first)) << "differs from the first instruction set";
  }
}

void Conformance::check_fused(const std::string& text) {
  if (is_a_backend_chosen()) return;
  SCOPED_TRACE(text);
  const Model model = parse_model(text);
  const std::vector<Tensor> inputs = random_inputs(model.main());
  for (const Backends::Entry& candidate : candidates()) {
    const Tensor expected = run_variants(model, inputs, candidate, 1, true)[0];
    for (const int threads : {1, 3}) {
      for (const Tensor& actual : run_variants(model, inputs, candidate, threads))
        ASSERT_TRUE(have_same_bits(expected, actual)) << candidate.name << " on " << threads;
    }
  }
}

std::string Conformance::tasks_on_cpu(const std::string& text) {
  const Model model = parse_model(text);
  Session session(std::make_shared<Program>(model, builtin_backends()));
  std::vector<std::string> types;
  for (const TaskTime& task : session.time_tasks(views_of(random_inputs(model.main())), 1)) {
    types.push_back(task.type);
  }
  return join(types, " ");
}

std::string Conformance::activation() {
  return concat("fused_activation_function: ",
                one_of({"NONE", "NONE", "RELU", "RELU6", "RELU_N1_TO_1"}));
}

Dims Conformance::some_dims(int64_t min_rank, int64_t max_rank) {
  Dims dims;
  for (int64_t left = between(min_rank, max_rank); left > 0; --left) {
    dims.push_back(left == 1 ? channels() : between(1, 5));
  }
  return dims;
}

std::string Conformance::type(DType dtype, const Dims* dims, double reach) {
  std::string plain = concat(short_name(dtype), dims != nullptr ? concat(*dims) : "");
  if (dtype == DType::kFloat32) return plain;
  if (dtype == DType::kInt16)
    return concat(plain, " q(", reach / 32768 * random_.real(0.7, 1.4), ", 0)");
  const int64_t zero = between(-40, 40) + (dtype == DType::kUInt8 ? 128 : 0);
  return concat(plain, " q(", reach / 128 * random_.real(0.7, 1.4), ", ", zero, ")");
}

std::string Conformance::factors(int64_t count) {
  if (is_float()) return concat("random f32[", count, "]");
  std::vector<double> scales;
  std::vector<int64_t> zeros, values;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t is_negative = between(0, 1);
    scales.push_back(i == 1 ? 0 : random_.real(0.1, 1));
    zeros.push_back(GetParam() == DType::kUInt8 ? is_negative : 0);
    values.push_back(zeros.back() + 1 - 2 * is_negative);
  }
  return concat(short_name(GetParam()), "[", count, "] q([", join(scales), "], [", join(zeros),
                "], 0) {", join(values), "}");
}

std::string Conformance::weights_and_bias(const Dims& dims, int channel_axis, int64_t terms) {
  const double reach = 1.5 / std::sqrt(terms);
  const Dims bias = {dims[channel_axis]};
  const bool has_bias = between(0, 4) > 0;
  if (is_float()) {
    return concat("random(", -reach, ", ", reach, ") f32", dims,
                  has_bias ? concat(", random f32", bias) : "");
  }
  std::vector<double> scales;
  std::vector<int64_t> zeros;
  const bool is_wide = GetParam() == DType::kInt16, is_symmetric = is_wide || between(0, 1) == 1;
  const DType stored = is_wide ? one_of({DType::kInt8, DType::kInt16}) : GetParam();
  const double steps = stored == DType::kInt16 ? 32768 : 128;
  for (int64_t left = between(0, 1) == 1 ? bias[0] : 1; left > 0; --left) {
    scales.push_back(reach / steps * random_.real(0.5, 1.5));
    zeros.push_back((is_symmetric ? 0 : between(-30, 30)) + (stored == DType::kUInt8 ? 128 : 0));
  }
  const auto largest_bias = static_cast<int64_t>(is_wide ? 18000 * steps : 9000);
  return concat("random ", short_name(stored), dims, " q([", join(scales), "], [", join(zeros),
                "], ", channel_axis, ")",
                has_bias ? concat(", random(", -largest_bias, ", ", largest_bias,
                                  is_wide ? ") i64" : ") i32", bias)
                         : "");
}

}  // namespace oned
