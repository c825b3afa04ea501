add_executable(two_backends_bench two_backends.cpp)
target_link_libraries(two_backends_bench PRIVATE oned_fake_device oned_reference_backend oned_scheduler)
target_compile_options(two_backends_bench PRIVATE -O0)

if(NOT CMAKE_CROSSCOMPILING)
  add_executable(peak_bench peak.cpp)
  target_compile_options(peak_bench PRIVATE -O2 -march=native -ffp-contract=fast)
endif()

add_executable(serving_load serving_load.cpp)
target_link_libraries(serving_load PRIVATE oned-client oned_channel PkgConfig::GRPC)
