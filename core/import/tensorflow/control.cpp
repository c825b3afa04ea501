#include "core/import/common/subgraphs.h"
#include "core/import/tensorflow/call.h"

namespace oned::tensorflow {
namespace {

/// A routine with the graph that it lies in.
struct Callee {
  const SourceNodes& nodes;
  const Routine& routine;
};

/// The functions that these attributes name, or else the node's own routines.
std::vector<Callee> callees(Call& c, std::initializer_list<const char*> attributes) {
  std::vector<Callee> all;
  all.reserve(c.node.routines.size());
  for (const Routine& routine : c.node.routines) all.push_back({c.nodes, routine});
  for (const char* attribute : attributes) {
    for (const std::string& name : c.attribute(attribute).texts) {
      const SourceFunction& function = c.import.function(name);
      all.push_back({function.nodes, function.routine});
    }
  }
  require(all.size() >= attributes.size(), "it does not name its functions");
  return all;
}

/// Thrown when a subgraph was built for forms that turn out too narrow.
struct Restart {};

/// The forms in which objects leave the branches of a conditional, or go round a loop. Only their
/// tensors become ports.
class Crossing {
 public:
  Crossing(Import& import, std::optional<Objects> forms)
      : import_(import), forms_(std::move(forms)) {}

  /// Calls `build` until the forms have settled.
  Objects settle(const std::function<Values()>& build) {
    for (const size_t graphs = import_.model.graphs.size();; import_.model.graphs.resize(graphs)) {
      try {
        return objects(build());
      } catch (const Restart&) {
        continue;
      }
    }
  }

  Values tensors(Emitter& e, const Objects& objects) {
    if (!forms_) forms_ = objects;
    require(objects.size() == forms_->size(), "its functions differ in their number of results");
    bool has_changed = false;
    for (size_t i = 0; i < objects.size(); ++i) has_changed |= absorb((*forms_)[i], objects[i]);
    if (has_changed) throw Restart();
    Values all;
    for (size_t i = 0; i < objects.size(); ++i) {
      const Object& form = (*forms_)[i];
      if (form.parts.empty()) continue;
      const Values parts = form.list ? parts_in_form(e, objects[i], *form.list) : objects[i].parts;
      all.insert(all.end(), parts.begin(), parts.end());
    }
    // A call needs a result.
    if (all.empty()) all.push_back(e.scalar(0, DType::kInt32));
    return all;
  }

  Objects objects(const Values& tensors) const {
    Objects all = *forms_;
    auto next = tensors.begin();
    for (Object& object : all) {
      if (object.list) object.parts.resize(object.list->layout == ListForm::kRagged ? 2 : 1);
      for (Value*& part : object.parts) part = *next++;
    }
    return all;
  }

 private:
  /// Returns whether the form's tensors have changed.
  bool absorb(Object& form, const Object& seen) {
    if (form.failure || seen.failure) {
      const bool had_tensors = !form.parts.empty();
      form = import_.failed("", "", {form, seen});
      return had_tensors;
    }
    require(form.resource == seen.resource && form.list.has_value() == seen.list.has_value(),
            "a list or a variable on one path is something else on another");
    return form.list && widen(*form.list, *seen.list);
  }

  Import& import_;
  /// Their tensors may be gone: only how many they are counts.
  std::optional<Objects> forms_;
};

Results forward(Call& c, Emitter&) { return c.object(0); }
Results forward_all(Call& c, Emitter&) { return c.objects(); }
Results nothing(Call&, Emitter&) { return Objects(); }

/// Only the branch that runs asks for its output.
Results forward_to_each(Call& c, Emitter&) {
  return Objects(std::clamp<int64_t>(c.integer("num_outs", 2), 0, 1024), c.object(0));
}

Results merge(Call& c, Emitter&) {
  require(c.count() == 1, "its inputs do not come from a Switch");
  return c.object(0);
}

Results call(Call& c, Emitter& e) {
  const bool is_own_name = c.import.source.functions.contains(c.type());
  const SourceFunction& function = c.import.function(is_own_name ? c.type() : c.text("f"));
  return c.import.run(e, function.nodes, function.routine, c.objects());
}

/// Input 0 picks a branch. `is_below(e, n)` tells whether its place is less than n.
Results branch(Call& c, Emitter& e, const std::vector<Callee>& branches,
               const std::function<Value*(Emitter&, int)>& is_below) {
  const Object& selector = c.object(0);
  const Objects arguments(c.objects().begin() + 1, c.objects().end());
  const auto run = [&](Emitter& inner, const Callee& callee) {
    return c.import.run(inner, callee.nodes, callee.routine, arguments);
  };
  if (selector.failure) {
    Objects causes = {selector};
    for (const Callee& callee : branches) causes.push_back(c.import.failed("", "", run(e, callee)));
    return c.import.failed("", "", causes);
  }
  Crossing crossing(c.import, std::nullopt);
  const std::function<Values(Emitter&, int, int)> among = [&](Emitter& inner, int first, int end) {
    if (end == first + 1) return crossing.tensors(inner, run(inner, branches[first]));
    const int middle = (first + end) / 2;
    return emit_if(
        inner, c.import.model, is_below(inner, middle),
        [&](Emitter& low) { return among(low, first, middle); },
        [&](Emitter& high) { return among(high, middle, end); });
  };
  return crossing.settle([&] { return among(e, 0, static_cast<int>(branches.size())); });
}

/// A scalar is true unless it is 0, and another tensor unless it is empty.
Value* truth(Emitter& e, Value* x) {
  if (x->shape().rank() > 0) return Term(e, e.product_of_sizes(x, 0, rank_of(x))).scalar() > 0;
  return e.cast(x, DType::kBool);
}

Results branch_on_truth(Call& c, Emitter& e) {
  const std::vector<Callee> branches = callees(c, {"then_branch", "else_branch"});
  require(branches.size() == 2, "it needs two branches");
  return branch(c, e, branches, [&](Emitter& inner, int) { return truth(inner, c.in()); });
}

/// An index that is out of range takes the last branch.
Results branch_on_index(Call& c, Emitter& e) {
  return branch(c, e, callees(c, {"branches"}), [&](Emitter& inner, int place) -> Value* {
    const Term index(inner, c.in());
    return (index < place) & (index >= 0);
  });
}

/// Whether the body gives its argument back. Weights go round a loop so.
bool is_invariant(const Callee& body, size_t place) {
  Edge edge = body.routine.results[place];
  for (size_t steps = 0; edge != body.routine.arguments[place]; ++steps) {
    const SourceNode& node = body.nodes[edge.node];
    const Lowering* lowering = find_lowering(node.type);
    if (!lowering || (lowering->lower != forward && lowering->lower != forward_to_each) ||
        node.inputs.empty() || steps > body.nodes.size()) {
      return false;
    }
    edge = node.inputs[0];
  }
  return true;
}

Results loop(Call& c, Emitter& e) {
  const std::vector<Callee> parts = callees(c, {"cond", "body"});
  const Callee &condition = parts[0], &body = parts[1];
  require(body.routine.arguments.size() == c.objects().size() &&
              body.routine.results.size() == c.objects().size() &&
              condition.routine.results.size() == 1,
          "its functions do not fit its ", c.count(), " inputs");
  std::vector<size_t> varying;
  for (size_t i = 0; i < c.objects().size(); ++i) {
    if (!is_invariant(body, i)) varying.push_back(i);
  }
  const auto varying_of = [&](const Objects& all) {
    Objects some;
    for (const size_t i : varying) some.push_back(all[i]);
    return some;
  };
  const auto with_invariants = [&](const Objects& some) {
    Objects all = c.objects();
    for (size_t i = 0; i < varying.size(); ++i) all[varying[i]] = some[i];
    return all;
  };

  Crossing crossing(c.import, varying_of(c.objects()));
  const auto run = [&](Emitter& inner, const Callee& callee, const Values& now) {
    return c.import.run(inner, callee.nodes, callee.routine,
                        with_invariants(crossing.objects(now)));
  };
  Object verdict;
  const auto test = [&](Emitter& inner, const Values& now) -> Values {
    verdict = run(inner, condition, now)[0];
    if (verdict.failure) return {inner.scalar(0, DType::kBool)};
    require(verdict.is_tensor(), "its condition is no tensor");
    return {truth(inner, verdict.parts[0])};
  };
  const auto step = [&](Emitter& inner, const Values& now) {
    return crossing.tensors(inner, varying_of(run(inner, body, now)));
  };
  Objects last = crossing.settle([&] {
    return emit_while(e, c.import.model, crossing.tensors(e, varying_of(c.objects())), test, step);
  });
  if (!verdict.failure) return with_invariants(last);
  last.push_back(verdict);
  return c.import.failed("", "", last);
}

constexpr Lowering kLowerings[] = {
    {"Assert", nothing, "", "not checked"},
    {"Case", branch_on_index},
    {"CheckNumerics", forward, "", "not checked"},
    {"Enter", forward},
    {"Exit", forward},
    {"Identity", forward},
    {"IdentityN", forward_all},
    {"If", branch_on_truth},
    {"LoopCond", forward},
    {"Merge", merge, "", "without `value_index`"},
    {"NextIteration", forward},
    {"NoOp", nothing},
    {"PartitionedCall", call},
    {"PreventGradient", forward},
    {"Print", forward, "", "prints nothing"},
    {"RefEnter", forward},
    {"RefSwitch", forward_to_each},
    {"Snapshot", forward},
    {"StatefulPartitionedCall", call},
    {"StatelessCase", branch_on_index},
    {"StatelessIf", branch_on_truth},
    {"StatelessWhile", loop},
    {"StopGradient", forward},
    {"Switch", forward_to_each},
    {"While", loop},
    {"_SwitchN", forward_to_each},
};

}  // namespace

std::span<const Lowering> control_lowerings() { return kLowerings; }

}  // namespace oned::tensorflow
