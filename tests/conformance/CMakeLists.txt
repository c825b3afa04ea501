# The x86 kernels again, for any CPU, with scalar stand-ins for their intrinsics.
set(kernels ${PROJECT_SOURCE_DIR}/backends/cpu/kernels)
add_library(oned_stand_in_kernels STATIC
            ${kernels}/avx2.cpp ${kernels}/avx512.cpp ${kernels}/avx512_vnni.cpp
            ${kernels}/avx512_bf16.cpp)
target_include_directories(oned_stand_in_kernels BEFORE PRIVATE stand_ins)
target_compile_definitions(oned_stand_in_kernels PRIVATE
  kAvx2=kAvx2StandIn kAvx512=kAvx512StandIn kAvx512Vnni=kAvx512VnniStandIn
  kAvx512Bfloat=kAvx512BfloatStandIn)
target_compile_options(oned_stand_in_kernels PRIVATE -O0 -w -Wno-psabi)
set_target_properties(oned_stand_in_kernels PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

oned_test(conformance_test
  SOURCES chosen_backend.cpp conformance.cpp elementwise_test.cpp layer_test.cpp lstm_test.cpp
          bfloat_test.cpp fusion_test.cpp winograd_test.cpp
          movement_test.cpp quantized_forms_test.cpp reduction_test.cpp
  USES oned_backends oned_stand_in_kernels oned_test_models)

# Each in one process, which then builds an OpenCL program only once.
function(conformance_of name backend)
  add_test(NAME Conformance.${name} COMMAND conformance_test --gtest_brief=1 ${ARGN})
  set_tests_properties(Conformance.${name} PROPERTIES TIMEOUT 600
                       ENVIRONMENT ONED_CONFORMANCE_BACKEND=${backend})
endfunction()
conformance_of(OpenCl opencl --gtest_filter=-*/int16)
conformance_of(OpenClAsGpu opencl_as_gpu --gtest_filter=*Layers*:Norm*:*Softmax*-*/int16:*/uint8)
conformance_of(ExamplePlugin $<TARGET_FILE:backend_example> --gtest_filter=*Layers*)
