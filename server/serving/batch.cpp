#include "server/serving/batch.h"

#include "core/pipeline/feedback.h"
#include "core/runtime/session.h"
#include "core/runtime/workspace.h"

namespace oned {
namespace {

using Clock = Request::Clock;

class Batch {
 public:
  Batch(std::span<const RequestPtr> requests, const ServedDescription& description,
        const std::shared_ptr<ModelHost>& host, Staging& staging)
      : requests_(requests),
        ports_(description.inputs),
        host_(host),
        staging_(staging),
        sequence_(requests[0]->sequence.get()) {
    for (const RequestPtr& request : requests) rows_ += request->rows;
    result_.failures.resize(requests.size());
    staging.resize(ports_.size());
  }

  BatchResult run(Duty duty) && {
    const auto start = Clock::now();
    if (sequence_ != nullptr) resume_sequence();
    std::vector<Tensor> inputs;
    inputs.reserve(ports_.size());
    for (size_t port = 0; port < ports_.size(); ++port) inputs.push_back(gather(port));
    const std::vector<TensorView> views = views_of(inputs);

    const auto ready = Clock::now();
    auto computed = ready;
    // Until the run ends, its variables may be half updated.
    if (sequence_ != nullptr) sequence_->is_lost = true;
    host_->run(views, sequence_ != nullptr ? sequence_->memory.get() : nullptr, duty,
               [&](std::span<const TensorView> outputs) {
                 computed = Clock::now();
                 requests_.size() == 1 ? requests_[0]->deliver(outputs) : scatter(outputs);
                 if (sequence_ != nullptr) feed_back(outputs);
               });
    if (sequence_ != nullptr) sequence_->is_lost = false;
    result_.times = {ready - start, computed - ready, Clock::now() - computed};
    return std::move(result_);
  }

 private:
  void resume_sequence() {
    if (!sequence_->host) {
      sequence_->host = host_;
      sequence_->memory = host_->new_memory();
    }
    if (sequence_->is_lost || sequence_->host != host_) {
      refuse(Code::kPrecondition, "the sequence's state is lost, since ",
             sequence_->is_lost ? "one of its requests failed while it ran"
                                : "the model's runner has ended",
             "; start it again");
    }
  }

  void feed_back(std::span<const TensorView> outputs) {
    for (size_t port = 0; port < ports_.size(); ++port) {
      if (const std::optional<size_t> source = ports_[port].fed_by) {
        sequence_->fed[port] = fed_back(outputs[*source], ports_[port].type);
      }
    }
  }

  Tensor gather(size_t port) {
    const std::optional<Request::Input>& first = requests_[0]->inputs[port];
    if (!first) {
      const bool was_fed = sequence_ != nullptr && sequence_->fed.contains(port);
      return was_fed ? sequence_->fed[port] : zeros_of(ports_[port].type);
    }
    if (requests_.size() == 1 && !first->fetch) return first->tensor;
    TensorType type = first->tensor.type;
    if (requests_.size() > 1) type.shape[0] = rows_;
    const std::span all(make_room(staging_[port], type.bytes()), type.bytes());
    std::span rest = all;
    for (const RequestPtr& request : requests_) {
      const auto& [tensor, fetch] = *request->inputs[port];
      const std::span part = rest.first(tensor.type.bytes());
      fetch ? fetch({tensor.type, part}) : void(std::ranges::copy(tensor.data.span(), part.data()));
      rest = rest.subspan(part.size());
    }
    return {std::move(type), {nullptr, all}};
  }

  void scatter(std::span<const TensorView> outputs) {
    for (const TensorView& output : outputs) {
      require(output.rank() > 0 && output.dims()[0] == rows_, "an output has other rows");
    }
    int64_t row = 0;
    for (size_t i = 0; i < requests_.size(); row += requests_[i++]->rows) {
      std::vector<Tensor> parts;
      for (const TensorView& output : outputs) {
        const size_t row_bytes = output.span().size() / rows_;
        Tensor& part = parts.emplace_back(Tensor{output.type()});
        part.type.shape[0] = requests_[i]->rows;
        part.data = {nullptr, output.span().subspan(row * row_bytes, part.type.bytes())};
      }
      try {
        requests_[i]->deliver(views_of(parts));
      } catch (const std::exception&) {
        result_.failures[i] = Refusal::current();
      }
    }
  }

  const std::span<const RequestPtr> requests_;
  const std::vector<ServedPort>& ports_;
  const std::shared_ptr<ModelHost>& host_;
  Staging& staging_;
  Sequence* const sequence_;
  int64_t rows_ = 0;
  BatchResult result_;
};

}  // namespace

bool can_join(const Request& one, const Request& other) {
  return !one.sequence && !other.sequence &&
         std::ranges::equal(one.inputs, other.inputs, [](const auto& a, const auto& b) {
           return a->tensor.type.shape.dims().from(1) == b->tensor.type.shape.dims().from(1);
         });
}

BatchResult run_batch(std::span<const RequestPtr> requests, const ServedDescription& description,
                      const std::shared_ptr<ModelHost>& host, Duty duty, Staging& staging) {
  BatchResult result;
  try {
    return Batch(requests, description, host, staging).run(duty);
  } catch (const std::exception&) {
    result.failures.assign(requests.size(), Refusal::current());
  }
  for (size_t i = 0; requests.size() > 1 && i < requests.size(); ++i) {
    if (*duty.must_stop || host->is_broken()) break;
    const BatchResult alone = run_batch(requests.subspan(i, 1), description, host, duty, staging);
    result.failures[i] = alone.failures[0];
    if (!alone.failures[0]) result.times = alone.times;
  }
  return result;
}

}  // namespace oned
