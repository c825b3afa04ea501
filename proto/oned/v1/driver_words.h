#pragma once

// Which words of a driver's command line name files. The client and the daemon must agree on that.

#include <string>
#include <string_view>
#include <vector>

#include "proto/oned/v1/daemon.pb.h"

namespace oned::v1 {

struct FileArgument {
  size_t word = 0;
  /// Where the path starts in it: past the flag, in `--model=net.circle`.
  size_t offset = 0;
  Driver::Role role = Driver::ROLE_VALUE;
};

/// In their order. A flag that the driver has not declared takes no value.
inline std::vector<FileArgument> file_arguments(const Driver& driver,
                                                const std::vector<std::string>& words) {
  std::vector<FileArgument> files;
  const auto add = [&](size_t word, size_t offset, int role) {
    if (role != Driver::ROLE_VALUE && word < words.size())
      files.push_back({word, offset, static_cast<Driver::Role>(role)});
  };
  const auto& flags = driver.flags();
  int bare_words = 0;
  bool flags_ended = false;
  for (size_t at = 0; at < words.size(); ++at) {
    const std::string& word = words[at];
    const std::string name = word.substr(0, word.find('='));
    if (flags_ended || word.size() < 2 || word[0] != '-') {
      const int last = driver.positional_size() - 1;
      if (last >= 0) add(at, 0, driver.positional(std::min(bare_words++, last)));
    } else if (word == "--") {
      flags_ended = true;
    } else if (flags.contains(word)) {
      add(++at, 0, flags.at(word));
    } else if (flags.contains(name)) {
      add(at, name.size() + 1, flags.at(name));
    } else if (flags.contains(word.substr(0, 2))) {
      add(at, 2, flags.at(word.substr(0, 2)));
    }
  }
  return files;
}

/// For the option "words" of the step "driver".
inline std::string packed_words(const std::vector<std::string>& words) {
  std::string packed;
  for (const std::string& word : words) packed.append(word).push_back('\0');
  return packed;
}

inline std::vector<std::string> unpacked_words(std::string_view packed) {
  std::vector<std::string> words;
  for (size_t end = 0; (end = packed.find('\0')) != std::string_view::npos;
       packed.remove_prefix(end + 1))
    words.emplace_back(packed.substr(0, end));
  return words;
}

/// What a worker with that driver has, and a job that calls it needs.
inline std::string driver_label(const std::string& name) { return "driver=" + name; }

}  // namespace oned::v1
