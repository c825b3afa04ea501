#include <algorithm>
#include <cctype>

#include "client/manual/manual.h"
#include "core/base/text.h"
#include "core/base/version.h"
#include "core/options/examples.h"
#include "core/options/help.h"

namespace oned {
namespace {

struct Term {
  std::string_view name;
  std::string_view meaning;
};

constexpr std::string_view kAboutClient =
    "onecc reads your files, has the daemon oned do the work, and writes the results where you "
    "say. It starts your own daemon if no other is named. It takes the flags and cfg files of "
    "Samsung ONE. A long flag may be cut to any prefix that is unambiguous, and may have hyphens "
    "for its underscores. Results go to standard output, and messages to standard error.";
constexpr std::string_view kAboutDaemon =
    "oned holds the compiler and the runtime. It runs the jobs of onecc in confined workers, and "
    "serves models to apps. onecc starts one for its user when it needs to; run it yourself to "
    "share it. It stays in the foreground and logs to standard error. On SIGTERM or SIGINT it "
    "refuses new work, and exits when its jobs or the grace period have ended.";

constexpr Term kClientStatuses[] = {
    {"0", "Success."},
    {"1",
     "A model or data file is bad or missing, a job is past its limit, or the daemon refuses you."},
    {"2", "An option is bad or missing, also in a cfg file."},
    {"3", "A check has failed, such as a verification, a tolerance or one of onecc doctor's."},
    {"75", "The daemon is absent, stopping or of another version. A retry may help."},
    {"255", "The cfg file is unreadable or malformed, or an output cannot be created."},
};
constexpr Term kDaemonStatuses[] = {
    {"0", "It was told to stop, or was idle."},
    {"2", "An option is bad."},
    {"other", "It could not start or go on, and standard error says why."},
};

constexpr Term kStateVariable = {
    "ONED_STATE_DIR",
    "The state directory of your own daemon; by default oned in $XDG_STATE_HOME."};
constexpr Term kClientVariables[] = {
    {"ONED_ADDRESS", "The daemon to use, unless --server names one."},
    kStateVariable,
    {"ONED_TOKEN, ONED_CERTIFICATE",
     "A token, and a file with the daemon's certificate, in place of those of onecc login."},
    {"BACKENDS, EXECUTOR, NUM_THREADS, OP_BACKEND_ALLOPS, ...",
     "The settings of ONE's runtime, for commands that run a model. onecc doctor lists those that "
     "are set."},
};
constexpr Term kDaemonVariables[] = {
    kStateVariable,
    {"ONED_NATS", "The farm's NATS servers, unless --nats names them. A password belongs here."},
    {"ONED_PLUGIN_DIR", "The folder of the backends' plug-ins."},
    {"ONED_CPU_ISA", "The instruction set of the backend cpu; by default the best."},
    {"ONED_OPENCL_DEVICE", "The device of the backend opencl."},
};

constexpr Term kClientFiles[] = {
    {"~/.local/state/oned", "Your own daemon's socket, its stored files, and its log oned.log."},
    {"~/.config/oned/login", "The address and token that onecc login stores."},
    {"~/.config/oned/optimization/O<NAME>.cfg", "Your own groups of passes."},
};
constexpr Term kDaemonFiles[] = {
    {"~/.local/state/oned", "The default state directory, which has the following."},
    {"oned.sock", "The default socket."},
    {"store/, jobs.sqlite, models/", "The users' files, their queued jobs, and the served models."},
    {"tokens, certificate.pem, key.pem, audit.log", "Who may call, and who did what."},
    {"exec_time.json", "The times that the scheduler works from."},
};

/// So that it shows, and can be pasted, as it is.
std::string roff(std::string_view text) {
  constexpr Term kEscapes[] = {{"\\", "\\e"},   {"-", "\\-"},   {"'", "\\(aq"}, {"`", "\\(ga"},
                               {"\"", "\\(dq"}, {"^", "\\(ha"}, {"~", "\\(ti"}, {"\n", " "}};
  std::string escaped = text.starts_with('.') ? "\\&" : "";
  for (const char& letter : text) {
    const std::string_view plain(&letter, 1);
    const auto* escape = std::ranges::find(kEscapes, plain, &Term::name);
    escaped += escape == std::end(kEscapes) ? plain : escape->meaning;
  }
  return escaped;
}

std::string upper_case(std::string_view text) {
  std::string upper(text);
  for (char& letter : upper)
    letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  return upper;
}

std::string entry(std::string_view term, std::string_view meaning) {
  return concat(".TP\n\\fB", roff(term), "\\fR\n", roff(meaning), '\n');
}

std::string section(std::string_view title, std::span<const Term> terms) {
  std::string text = concat(".SH ", title, '\n');
  for (const Term& term : terms) text += entry(term.name, term.meaning);
  return text;
}

std::string description(const Command& command, bool is_alias) {
  if (page_section(command) == 8) return roff(kAboutDaemon) + '\n';
  std::string text = command.name.empty() ? std::string(kAboutClient)
                                          : concat(upper_case(command.summary.substr(0, 1)),
                                                   command.summary.substr(1), '.');
  if (is_alias) text += concat(" This is ONE's name for ", command.typed, '.');
  if (command.find_control("section") != nullptr) {
    text += concat(" In a cfg file, the long flags without their dashes are the keys of [",
                   command.section(), "].");
  }
  if (!command.log_beside.empty())
    text +=
        concat(" It writes its messages to <", command.log_beside, ">.log, also when it fails.");
  return roff(text) + '\n';
}

std::string commands_section(const Command& command) {
  const std::vector<CommandGroup> groups = grouped_subcommands(command);
  std::string text = groups.empty() ? "" : ".SH COMMANDS\n";
  for (const auto& [title, members] : groups) {
    if (groups.size() > 1)
      text += concat(".SS ", upper_case(title.substr(0, 1)), roff(title.substr(1)), '\n');
    for (const Command* member : members) text += entry(member->last_word(), member->summary);
  }
  return text;
}

std::string options_section(const Command& command) {
  std::string text = ".SH OPTIONS\n";
  for (const auto* list : {&command.options, &command.controls}) {
    for (const Option& option : *list)
      text += entry(option_term(option), option_description(option));
  }
  return text;
}

std::string examples_section(const Command& command) {
  std::string text;
  for (const Example& example : examples_of(command)) {
    text += concat(text.empty() ? ".SH EXAMPLES\n" : ".PP\n", roff(example.purpose), ":\n.IP\n",
                   roff(example.line), '\n');
  }
  return text;
}

std::string see_also_section(const Manual& manual, const Command& command,
                             const std::string& name) {
  std::vector<std::string> pages;
  const auto add = [&](const std::string& page, int section) {
    if (page != name) pages.push_back(concat(".BR ", roff(page), " (", section, ")"));
  };
  add("onecc", 1);
  for (const Command* other : manual.commands) {
    const bool is_related = other == &command ||
                            std::ranges::count(command.subcommands(), other) > 0 ||
                            std::ranges::count(other->subcommands(), &command) > 0;
    if (is_related && !other->name.empty()) add(page_name(*other), 1);
  }
  for (const auto& [alias, target] : std::span(manual.names).subspan(1)) {
    if (target == &command) add(alias, 1);
  }
  add("oned", 8);
  return concat(".SH SEE ALSO\n", join(pages, ",\n"), '\n');
}

}  // namespace

std::string page_name(const Command& command) {
  std::string name(command.typed);
  std::ranges::replace(name, ' ', '-');
  return name;
}

int page_section(const Command& command) { return &command == &daemon_command() ? 8 : 1; }

std::string man_page(const Manual& manual, const Command& command, const std::string& name) {
  const bool is_alias = name != page_name(command), is_daemon = page_section(command) == 8;
  // Without a date, every build gives the same page. Hyphenation would break flags.
  std::string page =
      concat(".TH ", roff(upper_case(name)), ' ', page_section(command), R"( "" "oned )", version(),
             "\" \"oned manual\"\n.nr HY 0\n.nh\n.ad l\n.SH NAME\n", roff(name), " \\- ",
             roff(command.summary), "\n.SH SYNOPSIS\n\\fB",
             roff(is_alias ? std::string_view(name) : command.typed), "\\fR",
             roff(synopsis(command)), "\n.SH DESCRIPTION\n", description(command, is_alias));
  page += commands_section(command) + options_section(command) + examples_section(command);
  page += is_daemon ? section("EXIT STATUS", kDaemonStatuses) +
                          section("ENVIRONMENT", kDaemonVariables) + section("FILES", kDaemonFiles)
                    : section("EXIT STATUS", kClientStatuses) +
                          section("ENVIRONMENT", kClientVariables) + section("FILES", kClientFiles);
  return page + see_also_section(manual, command, name);
}

}  // namespace oned
