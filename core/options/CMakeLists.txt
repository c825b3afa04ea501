find_package(nlohmann_json CONFIG REQUIRED GLOBAL)
oned_library(oned_options
             SOURCES connections.cpp options.cpp pass_names.cpp plain_ini.cpp runtime_settings.cpp
                     sample_list.cpp
                     spelling.cpp
             USES oned_base
             PRIVATE nlohmann_json::nlohmann_json)

# Apart from oned_options, which is all that a step needs.
file(GLOB table CONFIGURE_DEPENDS *_commands.cpp)
oned_library(oned_commands
             SOURCES address.cpp cfg_syntax.cpp command_table.cpp commands.cpp flags.cpp help.cpp
                     invocation.cpp optimization_groups.cpp side_outputs.cpp table_rows.cpp
                     validation.cpp ${table}
             USES oned_options)
