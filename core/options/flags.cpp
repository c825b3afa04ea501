#include "core/options/flags.h"

#include <algorithm>
#include <cctype>

#include "core/base/error.h"
#include "core/options/driver_calls.h"
#include "core/options/spelling.h"
#include "core/options/validation.h"

namespace oned {
namespace {

using Flags = std::vector<const Option*>;

/// A negative number is a value.
bool looks_like_flag(std::string_view word) {
  return word.size() > 1 && word[0] == '-' && word[1] != '.' &&
         std::isdigit(static_cast<unsigned char>(word[1])) == 0;
}

class FlagParser {
 public:
  FlagParser(const Command*& command, std::span<const std::string> words)
      : command_(command), rest_(words) {}

  Arguments parse(bool may_call_driver) && {
    bool flags_ended = false;
    while (!rest_.empty()) {
      // A driver takes the place of a step, and follows any other command.
      const bool has_driver = may_call_driver && !command_->driver_suffix.empty();
      if (has_driver && command_->is_step) return parse_around_driver();
      const std::string_view word = take_word();
      if (flags_ended || !looks_like_flag(word)) {
        read_bare_word(word);
      } else if (word == "--" && has_driver && arguments_.has("backend")) {
        arguments_.driver_words.assign(rest_.begin(), rest_.end());
        break;
      } else if (word == "--") {
        flags_ended = true;
      } else if (word.starts_with("--")) {
        read_long_flag(word.substr(2), flags());
      } else {
        read_letters(word.substr(1));
      }
    }
    return std::move(arguments_);
  }

 private:
  /// Reads the flags that ONE keeps from a driver. The rest is the driver's, if there may be one.
  Arguments parse_around_driver() {
    std::vector<std::string>& others = arguments_.driver_words;
    while (!rest_.empty() && rest_.front() != "--") {
      const std::string_view word = take_word();
      const Flags kept = kept_from_drivers(word);
      if (kept.empty()) {
        others.emplace_back(word);
      } else if (word.starts_with("--")) {
        read_long_flag(word.substr(2), kept);
      } else {
        read_letters(word.substr(1));
      }
    }
    others.insert(others.end(), rest_.begin(), rest_.end());
    const bool is_own = is_own_backend(*command_, arguments_.one("backend")) &&
                        !arguments_.has("config") && !arguments_.has("driver") &&
                        !arguments_.has("target");
    return is_own ? with_own_flags(*command_, std::move(arguments_)) : std::move(arguments_);
  }

  /// Which of them the word may mean. The step's own flags do not make a prefix ambiguous.
  Flags kept_from_drivers(std::string_view word) const {
    if (!looks_like_flag(word)) return {};
    const std::string_view name = word.substr(2, word.find('=') - 2);
    const auto matches = [&](const Option& option) {
      if (word[1] != '-')
        return word[1] == option.letter && (word.size() == 2 || option.kind != OptionKind::kSwitch);
      // ONE takes any prefix, but has only the flags with letters, and --post-process.
      if (option.letter == '\0' && option.name != "post_process") return option.name == name;
      return name.size() > 1 && with_underscores(option.name).starts_with(with_underscores(name));
    };
    Flags kept = {command_->find_option("backend")};
    for (const Option& control : command_->controls) kept.push_back(&control);
    std::erase_if(kept, [&](const Option* option) { return !matches(*option); });
    return kept;
  }

  std::string_view take_word() {
    const std::string_view word = rest_.front();
    rest_ = rest_.subspan(1);
    return word;
  }

  Flags flags() const {
    Flags all;
    for (const auto* list : {&command_->options, &command_->controls}) {
      for (const Option& option : *list) {
        if (!option.positional) all.push_back(&option);
      }
    }
    return all;
  }

  static const Option& find_long_flag(std::string_view name, const Flags& among) {
    Flags extensions;
    std::vector<std::string_view> known;
    for (const Option* option : among) {
      if (same_name(option->name, name)) return *option;
      if (with_underscores(option->name).starts_with(with_underscores(name))) {
        extensions.push_back(option);
      }
      known.push_back(option->name);
    }
    if (extensions.empty() || name.empty()) {
      fail_as(ErrorKind::kUsage, "unknown option --", name, did_you_mean(name, known, "--"));
    }
    if (extensions.size() > 1) {
      std::vector<std::string> spellings;
      spellings.reserve(extensions.size());
      for (const Option* option : extensions) spellings.push_back(option->spelling());
      fail_as(ErrorKind::kUsage, "--", name, " is ambiguous: it could be ", join(spellings));
    }
    return *extensions.front();
  }

  void read_long_flag(std::string_view text, const Flags& among) {
    const size_t equals = text.find('=');
    const Option& option = find_long_flag(text.substr(0, equals), among);
    if (equals == std::string_view::npos) return read_value(option);
    if (option.kind == OptionKind::kSwitch) {
      fail_as(ErrorKind::kUsage, option.spelling(), " is a switch and takes no value");
    }
    arguments_.set(option, std::string(text.substr(equals + 1)));
  }

  /// Switches may share a word, and what follows another letter is its value: -VCfile.
  void read_letters(std::string_view letters) {
    const Flags all = flags();
    for (size_t at = 0; at < letters.size(); ++at) {
      const auto found = std::ranges::find(all, letters[at], &Option::letter);
      if (found == all.end()) fail_as(ErrorKind::kUsage, "unknown option -", letters);
      const Option& option = **found;
      std::string_view attached = letters.substr(at + 1);
      if (option.kind != OptionKind::kSwitch && !attached.empty()) {
        if (attached.starts_with('=')) attached.remove_prefix(1);
        return arguments_.set(option, std::string(attached));
      }
      read_value(option);
    }
  }

  void read_value(const Option& option) {
    if (option.kind == OptionKind::kSwitch) return arguments_.switch_on(option);
    if (rest_.empty() || looks_like_flag(rest_.front())) {
      fail_as(ErrorKind::kUsage, option.spelling(), " needs a value");
    }
    arguments_.set(option, std::string(take_word()));
  }

  void read_bare_word(std::string_view word) {
    if (!command_->subcommands().empty()) return enter_subcommand(word);
    for (const Option& option : command_->options) {
      if (option.positional && (option.repeats() || !arguments_.has(option.name))) {
        return arguments_.set(option, std::string(word));
      }
    }
    fail_as(ErrorKind::kUsage, "unexpected argument '", word, "'");
  }

  void enter_subcommand(std::string_view word) {
    std::vector<std::string_view> known;
    for (const Command* child : command_->subcommands()) {
      if (child->last_word() == word) {
        command_ = child;
        return;
      }
      known.push_back(child->last_word());
    }
    fail_as(ErrorKind::kUsage, "unknown command '", word, "'", did_you_mean(word, known));
  }

  const Command*& command_;
  std::span<const std::string> rest_;
  Arguments arguments_;
};

}  // namespace

void Arguments::set(const Option& option, const std::string& value) {
  const std::string name(option.name);
  if (!option.repeats()) values_.erase(name);
  if (value.empty()) return;
  check_value(option, value);
  values_[name].push_back(value);
}

void Arguments::fill_from(const Arguments& other) {
  values_.insert(other.values_.begin(), other.values_.end());
}

std::vector<std::string> Arguments::all(std::string_view name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? std::vector<std::string>() : found->second;
}

std::string Arguments::one(std::string_view name) const {
  return has(name) ? all(name).back() : "";
}

Options Arguments::settings(const Command& command) const {
  Options given;
  for (const Option& option : command.options) {
    if (!has(option.name) || option.is_input() || (option.is_output() && option.required)) continue;
    given.set(std::string(option.name), option.is_output() ? "true" : join(all(option.name), "\n"));
  }
  return complete_options(command, std::move(given));
}

Arguments parse_flags(const Command*& command, std::span<const std::string> words) {
  return FlagParser(command, words).parse(/*may_call_driver=*/true);
}

Arguments parse_own_flags(const Command& command, std::span<const std::string> words) {
  const Command* reached = &command;
  return FlagParser(reached, words).parse(/*may_call_driver=*/false);
}

}  // namespace oned
