file(GLOB sources CONFIGURE_DEPENDS *.cpp)
oned_c_library(nnfw-dev PACKAGE nnfw PREFIX nnfw_ INCLUDE_DIR nnfw
               DESCRIPTION "Runs neural networks in the calling process"
               SOURCES ${sources} USES oned_pipeline oned_backends oned_digest)
