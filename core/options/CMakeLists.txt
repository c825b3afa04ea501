find_package(nlohmann_json CONFIG REQUIRED GLOBAL)
set(basics connections.cpp options.cpp pass_names.cpp plain_ini.cpp runtime_settings.cpp
           sample_list.cpp spelling.cpp)
oned_library(oned_options
             SOURCES ${basics}
             USES oned_base
             PRIVATE nlohmann_json::nlohmann_json)

# Apart from oned_options, which is all that a step needs.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(REMOVE_ITEM sources ${basics})
oned_library(oned_commands SOURCES ${sources} USES oned_options PRIVATE nlohmann_json::nlohmann_json)
