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
target_link_libraries(oned_model_schemas INTERFACE flatbuffers::flatbuffers)

find_package(PkgConfig REQUIRED)
pkg_check_modules(PROTOBUF REQUIRED IMPORTED_TARGET GLOBAL protobuf)
find_program(PROTOC protoc REQUIRED)
add_custom_command(
  OUTPUT ${folder}/onnx.pb.cc ${folder}/onnx.pb.h
  COMMAND ${PROTOC} --cpp_out=${ONED_GENERATED_DIR} proto/models/onnx.proto
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  DEPENDS onnx.proto)
add_library(oned_onnx_schema STATIC ${folder}/onnx.pb.cc)
target_link_libraries(oned_onnx_schema PUBLIC PkgConfig::PROTOBUF)
