find_package(FlatBuffers CONFIG REQUIRED GLOBAL)

set(folder ${ONED_GENERATED_DIR}/proto/models)
set(headers ${folder}/circle_generated.h ${folder}/circle_bfbs_generated.h
            ${folder}/dimension_symbols_generated.h)
set(schemas circle.fbs dimension_symbols.fbs)
add_custom_command(
  OUTPUT ${headers}
  COMMAND flatbuffers::flatc --cpp --scoped-enums --binary --schema --bfbs-gen-embed -o ${folder}
          ${schemas}
  DEPENDS ${schemas}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

add_library(oned_model_schemas INTERFACE ${headers})
# The static one cannot go into the C libraries.
target_link_libraries(oned_model_schemas INTERFACE flatbuffers::flatbuffers_shared)

find_package(PkgConfig REQUIRED)
pkg_check_modules(PROTOBUF REQUIRED IMPORTED_TARGET GLOBAL protobuf)
find_program(PROTOC protoc REQUIRED)

# A library of the code for proto/models/<schema>.proto.
function(oned_proto_schema target schema)
  set(stem ${ONED_GENERATED_DIR}/proto/models/${schema})
  add_custom_command(
    OUTPUT ${stem}.pb.cc ${stem}.pb.h
    COMMAND ${PROTOC} --cpp_out=${ONED_GENERATED_DIR} proto/models/${schema}.proto
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    DEPENDS ${PROJECT_SOURCE_DIR}/proto/models/${schema}.proto)
  add_library(${target} STATIC ${stem}.pb.cc)
  target_link_libraries(${target} PUBLIC PkgConfig::PROTOBUF)
endfunction()
