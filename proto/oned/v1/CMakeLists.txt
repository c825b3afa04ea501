find_package(PkgConfig REQUIRED)
pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET GLOBAL grpc++ protobuf)
find_program(PROTOC protoc REQUIRED)
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)

set(stem ${ONED_GENERATED_DIR}/proto/oned/v1)
set(sources ${stem}/daemon.pb.cc ${stem}/daemon.grpc.pb.cc ${stem}/inference.pb.cc
            ${stem}/worker.pb.cc)
add_custom_command(
  OUTPUT ${sources} ${stem}/daemon.pb.h ${stem}/daemon.grpc.pb.h ${stem}/inference.pb.h
         ${stem}/worker.pb.h
  COMMAND ${PROTOC} --cpp_out=${ONED_GENERATED_DIR}
          proto/oned/v1/daemon.proto proto/oned/v1/inference.proto proto/oned/v1/worker.proto
  COMMAND ${PROTOC} --grpc_out=${ONED_GENERATED_DIR} --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN}
          proto/oned/v1/daemon.proto
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  DEPENDS daemon.proto inference.proto worker.proto
  COMMENT "Generating the services' code")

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
