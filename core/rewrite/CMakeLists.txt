file(GLOB sources CONFIGURE_DEPENDS *.cpp)
oned_library(oned_rewrite SOURCES ${sources} USES oned_ops)
