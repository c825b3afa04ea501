file(GLOB sources CONFIGURE_DEPENDS *.cpp)
oned_c_library(neuralnetworks PACKAGE neuralnetworks PREFIX ANeuralNetworks INCLUDE_DIR nnfw
               DESCRIPTION "Android's Neural Networks API on oned's runtime"
               SOURCES ${sources} USES oned_pipeline oned_backends)
