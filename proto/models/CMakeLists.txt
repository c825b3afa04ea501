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
