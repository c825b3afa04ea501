find_package(nlohmann_json CONFIG REQUIRED GLOBAL)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
oned_library(oned_keras SOURCES ${sources} USES oned_lowering
  PRIVATE oned_formats oned_hdf5 nlohmann_json::nlohmann_json)
# No loop over weights lies here, and this compiles faster.
target_compile_options(oned_keras PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(oned_importers INTERFACE oned_keras)
