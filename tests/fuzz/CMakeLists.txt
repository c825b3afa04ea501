add_executable(fuzz bundle.cpp entry.cpp json_mutator.cpp model_reader.cpp mutators.cpp
                    protobuf_mutator.cpp request_reader.cpp settings_reader.cpp tensor_reader.cpp)
target_link_libraries(fuzz PRIVATE oned_server oned_backends oned_test_files HDF5::HDF5
                                   LibArchive::LibArchive nlohmann_json::nlohmann_json)

set(map _ZN4oned8map_fileERKNSt10filesystem7__cxx114pathE)
set(map_named ${map}RKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE)
set_source_files_properties(entry.cpp PROPERTIES
                            COMPILE_DEFINITIONS "MAP=\"${map}\";MAP_NAMED=\"${map_named}\"")
target_link_options(fuzz PRIVATE LINKER:--wrap=${map},--wrap=${map_named})

if(ONED_FUZZ)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
  # Their coverage would only mislead it.
  set_source_files_properties(json_mutator.cpp mutators.cpp protobuf_mutator.cpp PROPERTIES
                              COMPILE_OPTIONS "-fno-sanitize=fuzzer-no-link,undefined;-Qunused-arguments")
else()
  target_sources(fuzz PRIVATE replay.cpp)
  target_compile_options(fuzz PRIVATE -O0)
endif()
