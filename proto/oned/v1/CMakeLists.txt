find_package(PkgConfig REQUIRED)
pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET GLOBAL grpc++ protobuf)
find_program(PROTOC protoc REQUIRED)
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)

# oned_generate(NAME [GRPC] [IMPORTS name]) adds the code of NAME.proto to `sources`.
function(oned_generate name)
  cmake_parse_arguments(ARG "GRPC" "IMPORTS" "" ${ARGN})
  set(stem ${ONED_GENERATED_DIR}/proto/oned/v1/${name})
  set(files ${stem}.pb.cc ${stem}.pb.h)
  set(flags --cpp_out=${ONED_GENERATED_DIR})
  if(ARG_GRPC)
    list(APPEND files ${stem}.grpc.pb.cc ${stem}.grpc.pb.h)
    list(APPEND flags --grpc_out=${ONED_GENERATED_DIR} --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN})
  endif()
  add_custom_command(OUTPUT ${files} COMMAND ${PROTOC} ${flags} proto/oned/v1/${name}.proto
                     WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} DEPENDS ${name}.proto ${ARG_IMPORTS})
  set(sources ${sources} ${files} PARENT_SCOPE)
endfunction()

set(sources "")
oned_generate(client_files)
oned_generate(daemon GRPC)
oned_generate(inference)
oned_generate(queue GRPC IMPORTS daemon.proto)
oned_generate(worker IMPORTS daemon.proto)
# The services' templates take long to optimize, and each call passes them once.
set(stubs ${sources})
list(FILTER stubs INCLUDE REGEX "grpc.pb.cc$")
set_source_files_properties(${stubs} PROPERTIES COMPILE_OPTIONS -O0)

# It names no library, because each program chooses between oned_grpc and oned_grpc_static.
add_library(oned_services STATIC ${sources})
target_include_directories(oned_services SYSTEM PUBLIC ${GRPC_INCLUDE_DIRS})
target_compile_options(oned_services PRIVATE -O1)

add_library(oned_grpc INTERFACE)
target_link_libraries(oned_grpc INTERFACE oned_services PkgConfig::GRPC)

# Loading gRPC's sixty shared libraries takes longer than the rest of a short command.
set(archives ${GRPC_STATIC_LIBRARIES})
list(REMOVE_DUPLICATES archives)
list(REMOVE_ITEM archives dl m pthread rt)
list(TRANSFORM archives REPLACE "(.+)" "-l:lib\\1.a")
list(JOIN archives "," archives)
add_library(oned_grpc_static INTERFACE)
target_link_libraries(oned_grpc_static INTERFACE oned_services
                      -Wl,--start-group,${archives},--end-group)
target_link_options(oned_grpc_static INTERFACE -static-libstdc++ -static-libgcc)
