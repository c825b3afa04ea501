oned_library(oned_options SOURCES options.cpp pass_names.cpp sample_list.cpp USES oned_base)

# Apart from oned_options, which is all that a step needs.
file(GLOB table CONFIGURE_DEPENDS *_commands.cpp)
oned_library(oned_commands
             SOURCES address.cpp cfg_syntax.cpp command_table.cpp commands.cpp flags.cpp help.cpp
                     invocation.cpp spelling.cpp table_rows.cpp validation.cpp ${table}
             USES oned_options)
