#include "core/options/located_json.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "core/base/lines.h"

namespace oned {
namespace {

using Kind = LocatedJson::Kind;

constexpr size_t kMaxDepth = 32;

class Builder : public nlohmann::json::json_sax_t {
 public:
  Builder(std::string_view text, Faults& faults) : faults_(faults) {
    std::string lines;
    while (!text.empty()) {
      lines.append(take_line(text)).push_back('\n');
      line_ends_.push_back(lines.size());
    }
    stream_.str(lines);
  }

  LocatedJson build() && {
    if (!nlohmann::json::sax_parse(stream_, this)) faults_.throw_if_any();
    return std::move(open_[0].value.members.at(0));
  }

  bool null() override { return add(""); }
  bool boolean(bool value) override { return add(value ? "True" : "False"); }
  bool number_integer(number_integer_t value) override { return add(std::to_string(value)); }
  bool number_unsigned(number_unsigned_t value) override { return add(std::to_string(value)); }
  bool number_float(number_float_t, const string_t& written) override { return add(written); }
  bool string(string_t& value) override { return add(value); }
  bool binary(binary_t&) override { return false; }
  bool start_object(size_t) override { return open(Kind::kObject); }
  bool start_array(size_t) override { return open(Kind::kList); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(string_t& name) override {
    if (!open_.back().keys.insert(name).second) fault(concat("the key '", name, "' repeats"));
    key_ = name;
    return true;
  }

  bool parse_error(size_t, const std::string&, const nlohmann::json::exception& error) override {
    const std::string_view message = error.what();
    const size_t colon = message.find(": ");  // What comes before it repeats the line.
    return fault(concat("this is no JSON: ",
                        message.substr(colon == std::string_view::npos ? 0 : colon + 2)));
  }

 private:
  struct Open {
    LocatedJson value;
    std::set<std::string> keys;
  };

  /// Of the last character that the parser has taken.
  int line() {
    const auto taken =
        static_cast<size_t>(stream_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in));
    return 1 + static_cast<int>(std::ranges::lower_bound(line_ends_, taken) - line_ends_.begin());
  }

  bool fault(const std::string& message) {
    faults_.add(ErrorKind::kBadConfig, line(), message);
    return false;
  }

  bool add(const std::string& text) {
    open_.back().value.members.push_back({Kind::kText, line(), std::exchange(key_, {}), text});
    return true;
  }

  bool open(Kind kind) {
    open_.push_back({{kind, line(), std::exchange(key_, {})}});
    return open_.size() <= kMaxDepth || fault(concat("it nests deeper than ", kMaxDepth));
  }

  bool close() {
    open_[open_.size() - 2].value.members.push_back(std::move(open_.back().value));
    open_.pop_back();
    return true;
  }

  Faults& faults_;
  std::vector<size_t> line_ends_;
  std::istringstream stream_;
  std::string key_;
  std::vector<Open> open_{1};
};

}  // namespace

LocatedJson LocatedJson::parse(std::string_view text, Faults& faults) {
  if (text.find('\0') != std::string_view::npos) {
    faults.add(ErrorKind::kBadConfig, 0, "this is not JSON saved as UTF-8 text");
    faults.throw_if_any();
  }
  return Builder(text, faults).build();
}

const LocatedJson* LocatedJson::find(std::string_view name) const {
  const auto found = std::ranges::find(members, name, &LocatedJson::key);
  return kind == Kind::kObject && found != members.end() ? &*found : nullptr;
}

}  // namespace oned
