find_package(nlohmann_json CONFIG REQUIRED GLOBAL)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
oned_library(oned_pipeline
  SOURCES ${sources}
  USES oned_codegen oned_evaluate oned_formats oned_hdf5 oned_images oned_importers oned_options
       oned_outline oned_partition oned_passes oned_quantize oned_scheduler
  PRIVATE oned_digest nlohmann_json::nlohmann_json)
