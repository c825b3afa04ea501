file(GLOB sources CONFIGURE_DEPENDS *.cpp)
oned_library(oned_ops SOURCES ${sources} USES oned_ir)
