find_package(Boost 1.81 CONFIG REQUIRED)
oned_proto_schema(oned_tensorflow_schema tensorflow)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
oned_library(oned_tensorflow SOURCES ${sources} USES oned_lowering oned_outline
             PRIVATE oned_tensorflow_schema Boost::headers)
if(ONED_FUZZ)
  set_property(SOURCE checkpoint.cpp PROPERTY COMPILE_DEFINITIONS FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
endif()
target_link_libraries(oned_importers INTERFACE oned_tensorflow)
