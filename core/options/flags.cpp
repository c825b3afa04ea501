#include "core/options/flags.h"

#include <algorithm>
#include <cctype>

#include "core/base/error.h"
#include "core/options/spelling.h"
#include "core/options/validation.h"

namespace oned {
namespace {

/// A negative number is a value.
bool looks_like_flag(std::string_view word) {
  return word.size() > 1 && word[0] == '-' && word[1] != '.' &&
         std::isdigit(static_cast<unsigned char>(word[1])) == 0;
}

class FlagParser {
 public:
  FlagParser(const Command*& command, std::span<const std::string> words)
      : command_(command), rest_(words) {}

  Arguments parse() && {
    bool flags_ended = false;
    while (!rest_.empty()) {
      const std::string_view word = take_word();
      if (flags_ended || !looks_like_flag(word)) {
        read_bare_word(word);
      } else if (word == "--") {
        // ONE hands codegen's further words to a driver. Ours is built in, and they are its flags.
        flags_ended = command_->name != "codegen";
      } else if (word.starts_with("--")) {
        read_long_flag(word.substr(2));
      } else {
        read_letters(word.substr(1));
      }
    }
    return std::move(arguments_);
  }

 private:
  std::string_view take_word() {
    const std::string_view word = rest_.front();
    rest_ = rest_.subspan(1);
    return word;
  }

  std::vector<const Option*> flags() const {
    std::vector<const Option*> all;
    for (const auto* list : {&command_->options, &command_->controls}) {
      for (const Option& option : *list) {
        if (!option.positional) all.push_back(&option);
      }
    }
    return all;
  }

  const Option& find_long_flag(std::string_view name) const {
    std::vector<const Option*> extensions;
    std::vector<std::string_view> known;
    for (const Option* option : flags()) {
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

  void read_long_flag(std::string_view text) {
    const size_t equals = text.find('=');
    const Option& option = find_long_flag(text.substr(0, equals));
    if (equals == std::string_view::npos) return read_value(option);
    if (option.kind == OptionKind::kSwitch) {
      fail_as(ErrorKind::kUsage, option.spelling(), " is a switch and takes no value");
    }
    arguments_.set(option, std::string(text.substr(equals + 1)));
  }

  /// Switches may share a word, and what follows another letter is its value: -VCfile.
  void read_letters(std::string_view letters) {
    const std::vector<const Option*> all = flags();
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
  return FlagParser(command, words).parse();
}

}  // namespace oned
