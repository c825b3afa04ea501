file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(channel|login|main).cpp$")
oned_library(oned_channel SOURCES channel.cpp login.cpp USES oned_commands)
oned_library(oned_client
             SOURCES ${sources}
             USES oned_channel oned_digest oned_outline oned_services
             PRIVATE nlohmann_json::nlohmann_json)

add_executable(onecc main.cpp)
oned_warnings(onecc)
if(ONED_SANITIZE)
  target_link_libraries(onecc PRIVATE oned_client oned_grpc)
else()
  # Named first, these also serve oned_digest and oned_outline, and mold leaves the shared ones out.
  target_link_libraries(onecc PRIVATE -l:libcrypto.a -l:libprotobuf.a oned_client oned_grpc_static)
  target_link_options(onecc PRIVATE -Wl,--as-needed -Wl,--gc-sections)
endif()

# Under ONE's name for a command, onecc is that command.
set(aliases build codegen create-quant-dataset import import-bcq import-onnx import-pytorch import-tf
            import-tflite infer init optimize pack partition profile quantize resize)
list(TRANSFORM aliases PREPEND one-)
foreach(alias IN LISTS aliases)
  add_custom_command(TARGET onecc POST_BUILD
                     COMMAND ${CMAKE_COMMAND} -E create_symlink onecc $<TARGET_FILE_DIR:onecc>/${alias})
  install(FILES $<TARGET_FILE_DIR:onecc>/${alias} TYPE BIN COMPONENT client)
endforeach()
install(TARGETS onecc COMPONENT client)

include(c_library.cmake)
oned_add_subdirectories()
