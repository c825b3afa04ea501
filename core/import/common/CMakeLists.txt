file(GLOB sources CONFIGURE_DEPENDS *.cpp)
oned_library(oned_lowering SOURCES ${sources} USES oned_ops)
