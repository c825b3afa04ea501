#pragma once

#include "core/options/commands.h"

namespace oned::rows {

// What the table of commands is written with.

using Names = std::vector<std::string_view>;

Option toggle(std::string_view name, std::string_view help, char letter = '\0');
Option valued(OptionKind kind, std::string_view name, char letter, std::string_view placeholder,
              std::string_view help);
Option required(Option option);
Option positional(Option option);
Option with_default(std::string_view value, Option option);
/// The first choice is the default.
Option choice(std::string_view name, char letter, std::string_view help, Names choices);
Option number(OptionKind kind, std::string_view name, double low, double high,
              std::string_view help);
Option input_path(std::string_view help);
Option output_path();
Option model();
Option backend();
Option threads();
Option signature();
Option inputs_or_seeded();
Option half_precision();
Option brain_floats();
Option executor();
Option profile_data();
Option data_format();
/// What open_scorer() reads.
std::vector<Option> scoring_options();
/// How an image becomes a tensor. step() adds them to a command that has the option "input".
std::vector<Option> image_options();
/// "labels" as the classes' names, where scoring_options() has each sample's class.
Option class_labels();

Option optimization_group();
std::vector<Option> cache_controls();
std::vector<Option> basic_controls();
std::vector<Option> client_controls();

Command step(std::string_view name, std::string_view typed, std::string_view summary,
             std::vector<Option> options);
/// One that asks the daemon something, and is no job.
Command query(std::string_view name, std::string_view typed, std::string_view summary,
              std::vector<Option> options = {});
/// Adds the controls with which a vendor's driver takes the place of the step.
Command with_drivers(std::string_view suffix, Command command);
/// The step that runs a driver on the daemon.
Command driver_command();

// Parts of the table, each in its own source file.
std::vector<Command> file_commands();
std::vector<Command> import_commands();
std::vector<Command> tensorflow_commands();
std::vector<Command> caffe_commands();
std::vector<Command> quantize_commands();
std::vector<Command> run_commands();
std::vector<Command> data_commands();
std::vector<Command> serving_commands();
std::vector<Command> codegen_commands();
std::vector<Command> team_commands();
std::vector<Command> newcomer_commands();

}  // namespace oned::rows
