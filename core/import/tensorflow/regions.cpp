#include "core/import/tensorflow/regions.h"

#include <set>
#include <utility>

#include "core/base/limits.h"

namespace oned::tensorflow {
namespace {

constexpr int kTop = 0;
constexpr int kNone = -1;

/// A branch of a conditional, or a loop.
struct Region {
  int parent = kNone;
  bool is_loop = false;
  /// A branch runs if this tensor has this number.
  Edge selector{kNone};
  int choice = 0;
  /// 0 if the selector is a bool.
  int choices = 0;
};

bool is(const SourceNode& node, std::string_view type) {
  return std::string_view(node.type).substr(node.type.starts_with("Ref") ? 3 : 0) == type;
}

bool is_switch(const SourceNode& node) { return is(node, "Switch") || node.type == "_SwitchN"; }

class Nester {
 public:
  explicit Nester(SourceNodes& nodes) : nodes_(nodes), homes_(nodes.size(), kTop) {
    for (const SourceNode& node : nodes) {
      std::vector<int>& before = predecessors_.emplace_back(node.controls);
      for (const Edge input : node.inputs) before.push_back(input.node);
    }
  }

  void run(const Routine& entry) {
    sort(entry);
    for (const int node : order_) with_context(label(node), [&] { place(node); });
    for (const Edge result : entry.results) {
      for (int region = region_of(result); region != kTop; region = regions_[region].parent)
        require(!regions_[region].is_loop, label(result.node), " lies inside a loop");
    }
    // The inner ones first, so that each region sees plain nodes.
    std::vector<std::pair<int, std::vector<int>>> ends(ends_.begin(), ends_.end());
    std::ranges::sort(ends, {}, [&](auto& end) { return std::pair(-depth(end.first), end.first); });
    for (const int node : order_) {
      if (is_switch(nodes_[node])) nodes_[node].inputs.resize(1);
    }
    for (const auto& [region, members] : ends) {
      with_context(label(members[0]), [&] {
        if (regions_[region].is_loop) return nest_loop(region, members);
        for (const auto& [level, merges] : by_level(region, members)) nest_branches(region, merges);
      });
    }
  }

 private:
  std::string label(int node) const { return concat("node '", nodes_[node].name, "'"); }

  /// Lists what the entry needs, each node after its inputs but for the way back in a loop.
  void sort(const Routine& entry) {
    enum State : char { kUnseen, kOpen, kListed };
    std::vector<State> states(nodes_.size(), kUnseen);
    std::vector<int> roots = entry.effects;
    for (const Edge result : entry.results) roots.push_back(result.node);
    for (size_t root = 0; root < roots.size(); ++root) {
      for (std::vector<int> stack = {roots[root]}; !stack.empty();) {
        const int node = stack.back();
        if (states[node] != kUnseen) {
          if (std::exchange(states[node], kListed) == kOpen) order_.push_back(node);
          stack.pop_back();
          continue;
        }
        states[node] = kOpen;
        for (const int before : predecessors_[node]) {
          const bool goes_back = is(nodes_[before], "NextIteration") && is(nodes_[node], "Merge");
          require(goes_back || states[before] != kOpen, label(node), " depends on itself");
          (goes_back ? roots : stack).push_back(before);
        }
      }
    }
  }

  int depth(int region) const { return region == kTop ? 0 : 1 + depth(regions_[region].parent); }

  bool lies_in(int region, int outer) const {
    return region != kNone && (region == outer || lies_in(regions_[region].parent, outer));
  }

  int add_region(const Region& region) {
    limits::nesting.check("control flow is nested by", depth(region.parent) + 1);
    regions_.push_back(region);
    return static_cast<int>(regions_.size()) - 1;
  }

  int branch(Region region, int choice) {
    region.choice = choice;
    const auto key = std::tuple(region.parent, region.selector, choice);
    if (!branches_.contains(key)) branches_[key] = add_region(region);
    return branches_[key];
  }

  int region_of(Edge edge) {
    const auto found = switches_.find(edge.node);
    return found == switches_.end() ? homes_[edge.node] : branch(found->second, edge.output);
  }

  /// The tensor that `edge` is a copy of. Its nodes are placed already, so there is no cycle.
  Edge origin(Edge edge) const {
    while (true) {
      const SourceNode& node = nodes_[edge.node];
      const bool copies = node.type == "Identity" || switches_.contains(edge.node);
      if (!copies || node.inputs.empty()) return edge;
      edge = node.inputs[0];
    }
  }

  bool starts_iteration(const SourceNode& node) const {
    return is(node, "Merge") && std::ranges::any_of(node.inputs, [&](Edge input) {
             return is(nodes_[input.node], "Enter");
           });
  }

  void place(int index) {
    const SourceNode& node = nodes_[index];
    int inner = kTop;
    const auto deepen = [&](int region) { inner = depth(region) > depth(inner) ? region : inner; };
    for (const Edge input : node.inputs) deepen(region_of(input));
    for (const int control : node.controls) deepen(homes_[control]);
    homes_[index] = inner;
    if (is(node, "Enter")) {
      homes_[index] = enter(node, inner);
    } else if (is(node, "Exit")) {
      require(regions_[inner].is_loop && node.inputs.size() == 1,
              "it leaves no loop; an input cannot lie inside one");
      ends_[inner].push_back(index);
      homes_[index] = regions_[inner].parent;
    } else if (is_switch(node)) {
      require(node.inputs.size() == 2, "it needs 2 inputs");
      if (nodes_[node.inputs[1].node].type == "LoopCond") {
        const int verdict = verdicts_.emplace(inner, node.inputs[1].node).first->second;
        return require(verdict == node.inputs[1].node, "two loops have one frame_name");
      }
      const std::vector<int64_t>& count = node.attribute("num_outs").integers;
      require(count.empty() || (0 < count[0] && count[0] <= 1024), "num_outs is out of range");
      switches_[index] = {inner, false, origin(node.inputs[1]), 0,
                          count.empty() ? 0 : int(count[0])};
    } else if (is(node, "Merge") && !starts_iteration(node) && node.inputs.size() > 1) {
      require(inner != kTop && !regions_[inner].is_loop, "its inputs do not come from a Switch");
      ends_[branch(regions_[inner], 0)].push_back(index);
      homes_[index] = regions_[inner].parent;
    }
  }

  int enter(const SourceNode& node, int outside) {
    const std::vector<std::string>& frame = node.attribute("frame_name").texts;
    require(frame.size() == 1 && node.inputs.size() == 1, "it needs a frame_name and an input");
    if (!frames_.contains(frame[0])) frames_[frame[0]] = add_region({outside, true});
    const int loop = frames_[frame[0]];
    // An optimizer may have moved a constant further out than the loop's other inputs.
    if (lies_in(outside, regions_[loop].parent) && !lies_in(outside, loop))
      regions_[loop].parent = outside;
    limits::nesting.check("it is nested by", depth(loop));
    return loop;
  }

  /// Conditionals may share a selector and yet follow one another. Merges of one level do not.
  std::map<int, std::vector<int>> by_level(int first, const std::vector<int>& merges) const {
    const std::set<int> members(merges.begin(), merges.end());
    std::vector<int> levels(predecessors_.size());
    // Again and again, since a loop's exit is listed ahead of its body.
    for (bool has_risen = merges.size() > 1; std::exchange(has_risen, false);) {
      for (const int node : order_) {
        for (const int before : predecessors_[node]) {
          if (is(nodes_[before], "NextIteration") && lies_in(first, homes_[before])) continue;
          const int level = std::min<int>(levels[before] + members.count(before), merges.size());
          has_risen |= level > levels[node];
          levels[node] = std::max(levels[node], level);
        }
      }
    }
    std::map<int, std::vector<int>> groups;
    for (const int merge : merges) groups[levels[merge]].push_back(merge);
    return groups;
  }

  /// Visits the region's nodes that `roots` need. What they read from outside becomes an input of
  /// `caller`, and what they wait for there, one of its controls. Returns the loop variables met.
  std::set<int> capture(int region, std::vector<Edge> roots, SourceNode& caller) {
    std::set<int> seen, variables;
    std::set<Edge> taken(caller.inputs.begin(), caller.inputs.end());
    while (!roots.empty()) {
      const Edge edge = roots.back();
      roots.pop_back();
      if (!lies_in(region_of(edge), region)) {
        if (taken.insert(edge).second) caller.inputs.push_back(edge);
        continue;
      }
      if (!seen.insert(edge.node).second) continue;
      SourceNode& node = nodes_[edge.node];
      if (homes_[edge.node] == region && starts_iteration(node)) {
        require(node.inputs.size() == 2, "a loop's Merge needs 2 inputs");
        if (!is(nodes_[node.inputs[0].node], "Enter")) std::swap(node.inputs[0], node.inputs[1]);
        variables.insert(edge.node);
        roots.push_back(node.inputs[1]);
        continue;
      }
      roots.insert(roots.end(), node.inputs.begin(), node.inputs.end());
      std::erase_if(node.controls, [&](int control) {
        if (!lies_in(homes_[control], region)) return caller.controls.push_back(control), true;
        return roots.push_back({control}), false;
      });
    }
    return variables;
  }

  /// Appends the caller, and makes each of `ends` a copy of one of its outputs.
  void install(SourceNode caller, int home, const std::vector<int>& ends,
               const std::vector<int>& outputs) {
    caller.name = nodes_[ends[0]].name;
    const int place = static_cast<int>(nodes_.size());
    for (size_t i = 0; i < ends.size(); ++i)
      nodes_[ends[i]] = {"Identity", nodes_[ends[i]].name, {{place, outputs[i]}}};
    nodes_.push_back(std::move(caller));
    homes_.push_back(home);
  }

  void nest_branches(int first, const std::vector<int>& merges) {
    const Region region = regions_[first];
    SourceNode caller{region.choices == 0 ? "If" : "Case"};
    caller.routines.resize(region.choices == 0 ? 2 : region.choices);
    for (int choice = 0; choice < std::ssize(caller.routines); ++choice) {
      const int own = branch(region, choice);
      std::vector<Edge>& results = caller.routines[choice].results;
      for (const int merge : merges) {
        const std::vector<Edge>& inputs = nodes_[merge].inputs;
        auto found = std::ranges::find(inputs, own, [&](Edge edge) { return region_of(edge); });
        // An optimizer may have cut a constant loose from its branch.
        if (found == inputs.end()) {
          found = std::ranges::find_if(
              inputs, [&](Edge edge) { return lies_in(region.parent, region_of(edge)); });
        }
        require(found != inputs.end(), "its inputs do not come from the branches of one Switch");
        results.push_back(*found);
      }
      capture(own, results, caller);
    }
    for (Routine& routine : caller.routines) routine.arguments = caller.inputs;
    // If has its true branch first.
    if (region.choices == 0) std::ranges::reverse(caller.routines);
    caller.inputs.insert(caller.inputs.begin(), region.selector);
    std::vector<int> outputs;
    for (const int merge : merges) {
      outputs.push_back(static_cast<int>(outputs.size()));
      for (const int control : nodes_[merge].controls) caller.controls.push_back(control);
    }
    install(std::move(caller), region.parent, merges, outputs);
  }

  void nest_loop(int loop, const std::vector<int>& exits) {
    require(verdicts_.contains(loop), "its loop has no LoopCond");
    Routine condition{.results = {{verdicts_[loop]}}}, body;
    std::vector<Edge> roots = condition.results;
    for (const int exit : exits) roots.push_back(nodes_[exit].inputs[0]);
    SourceNode caller{"While"};
    const std::set<int> variables = capture(loop, roots, caller);
    body.arguments = body.results = caller.inputs;
    std::map<int, int> places;
    for (const int merge : variables) {
      places[merge] = static_cast<int>(caller.inputs.size());
      const SourceNode& enter = nodes_[nodes_[merge].inputs[0].node];
      caller.inputs.push_back(enter.inputs[0]);
      caller.controls.insert(caller.controls.end(), enter.controls.begin(), enter.controls.end());
      body.arguments.push_back({merge});
      body.results.push_back(nodes_[merge].inputs[1]);
    }
    condition.arguments = body.arguments;
    caller.routines = {condition, body};
    std::vector<int> outputs;
    for (const int exit : exits) {
      const SourceNode& gate = nodes_[nodes_[exit].inputs[0].node];
      require(is_switch(gate) && places.contains(gate.inputs[0].node),
              "it does not give a variable of its loop");
      outputs.push_back(places[gate.inputs[0].node]);
    }
    install(std::move(caller), regions_[loop].parent, exits, outputs);
  }

  SourceNodes& nodes_;
  /// Each node's inputs and controls, as they were at first.
  std::vector<std::vector<int>> predecessors_;
  std::vector<int> order_;
  std::vector<Region> regions_{Region{}};
  /// Each node's region. The outputs of a conditional's Switch lie one further in.
  std::vector<int> homes_;
  std::map<int, Region> switches_;
  std::map<std::tuple<int, Edge, int>, int> branches_;
  std::map<std::string, int> frames_;
  /// By loop: its LoopCond.
  std::map<int, int> verdicts_;
  /// By loop, or by a conditional's branch 0: its Exit or Merge nodes.
  std::map<int, std::vector<int>> ends_;
};

}  // namespace

void nest_control_flow(SourceNodes& nodes, const Routine& entry) {
  const auto joins = [](const SourceNode& node) { return is(node, "Merge") || is(node, "Exit"); };
  if (std::ranges::any_of(nodes, joins)) Nester(nodes).run(entry);
}

}  // namespace oned::tensorflow
