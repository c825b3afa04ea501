file(GLOB sources CONFIGURE_DEPENDS *.cpp)
oned_library(oned_passes SOURCES ${sources} USES oned_options oned_rewrite)
