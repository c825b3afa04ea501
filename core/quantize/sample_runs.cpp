#include "core/quantize/sample_runs.h"

#include <mutex>

#include "core/base/thread_pool.h"

namespace oned {
namespace {

std::vector<Tensor> copies_of(std::span<const TensorView> views) {
  std::vector<Tensor> tensors;
  tensors.reserve(views.size());
  for (const TensorView& view : views) tensors.push_back(Tensor::copy_of(view));
  return tensors;
}

void require_fit(const Graph& graph, std::span<const Tensor> sample) {
  std::vector<TensorType> types(sample.size());
  std::ranges::transform(sample, types.begin(), &Tensor::type);
  require_fit(graph, types);
}

Tensor zeros_for(const Value& input) {
  TensorType type{input.dtype()};
  for (const Dim& dim : input.shape()) type.shape.push_back(dim.value_or(1));
  return {type, Bytes::of(std::vector<std::byte>(type.bytes()))};
}

}  // namespace

std::span<const TensorView> SampleSession::run(std::span<const Tensor> inputs,
                                               const Observer& observer) {
  if (!keeps_state_) session_.reset();
  const std::vector<TensorView> views = views_of(inputs);
  return observer ? session_.run(views, observer) : session_.run(views);
}

std::shared_ptr<const Program> compile(const Model& model, const Bench& bench, bool observable) {
  return std::make_shared<const Program>(model, bench.runner.backends,
                                         ProgramOptions{.observable = observable});
}

void for_each_sample(const Samples& samples, const Graph& graph, const Bench& bench,
                     std::string_view activity,
                     const std::function<SampleVisitor()>& make_visitor) {
  require(samples.count() > 0, "the data has no samples");
  std::atomic<int64_t> next = 0, first_failed = samples.count();
  std::mutex mutex;  // Guards the samples, the reporter and what follows.
  int64_t done = 0;
  std::optional<Error> failure;

  const auto take = [&](int64_t sample, const SampleVisitor& visit) {
    std::unique_lock lock(mutex);
    const std::vector<Tensor> inputs = samples.read(sample);
    lock.unlock();
    require_fit(graph, inputs);
    visit(sample, inputs);
    lock.lock();
    if (!activity.empty()) bench.reporter.progress(activity, ++done, samples.count());
  };
  const int64_t threads = std::min<int64_t>(bench.runner.threads, samples.count());
  ThreadPool pool(samples.is_stream ? 1 : static_cast<int>(threads));
  pool.run([&](int) {
    const SampleVisitor visit = make_visitor();
    for (int64_t sample = next++; sample < first_failed; sample = next++) {
      try {
        with_context(samples.names[sample], [&] { take(sample, visit); });
      } catch (const Error& error) {
        const std::lock_guard lock(mutex);
        if (sample > first_failed) return;
        first_failed = sample;
        failure = error;
      }
    }
  });
  if (failure) throw Error(*failure);
}

void observe(const Model& model, const Samples& samples, const Bench& bench,
             std::string_view activity, const ValueVisitor& visitor) {
  const auto program = compile(model, bench, /*observable=*/true);
  for_each_sample(samples, model.main(), bench, activity, [&]() -> SampleVisitor {
    return [&, session = std::make_shared<SampleSession>(program, samples)](
               int64_t sample, std::span<const Tensor> inputs) {
      session->run(inputs, [&](const Value& value, const TensorView& elements) {
        visitor(sample, value, elements);
      });
    };
  });
}

SampleOutputs outputs_of(const Model& model, const Samples& samples, const Bench& bench,
                         std::string_view activity) {
  const auto program = compile(model, bench, /*observable=*/false);
  SampleOutputs outputs(samples.count());
  for_each_sample(samples, model.main(), bench, activity, [&]() -> SampleVisitor {
    return [&, session = std::make_shared<SampleSession>(program, samples)](
               int64_t sample, std::span<const Tensor> inputs) {
      outputs[sample] = copies_of(session->run(inputs));
    };
  });
  return outputs;
}

Samples with_feedback(const Samples& steps, const Model& model,
                      const std::map<size_t, size_t>& feedback, const Bench& bench) {
  using State = std::map<size_t, Tensor>;
  const auto complete = [steps](int64_t step, const State& state) {
    std::vector<Tensor> inputs = steps.read(step);
    for (const auto& [place, tensor] : state) {
      inputs.insert(inputs.begin() + std::min<int64_t>(place, std::ssize(inputs)), tensor);
    }
    return inputs;
  };
  std::vector<State> states(1);
  for (const auto& [input, output] : feedback) {
    states[0].emplace(input, zeros_for(*model.main().inputs()[input]));
  }
  SampleSession session(compile(model, bench, /*observable=*/false), steps);
  for (int64_t step = 0; step < steps.count(); ++step) {
    with_context(steps.names[step], [&] {
      const std::vector<Tensor> inputs = complete(step, states.back());
      require_fit(model.main(), inputs);
      const std::span<const TensorView> outputs = session.run(inputs);
      State& next = states.emplace_back();
      for (const auto& [input, output] : feedback) {
        next.emplace(input, Tensor::copy_of(outputs[output]));
      }
    });
  }
  return {steps.names, [=](int64_t step) { return complete(step, states[step]); }, steps.is_stream};
}

}  // namespace oned
