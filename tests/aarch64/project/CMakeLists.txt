# The runtime with `cpu` and `reference`, which need no library for the target. deploy/test_aarch64.sh
# builds it beside the host's build, whose generated headers it takes.
cmake_minimum_required(VERSION 3.25)
project(oned_aarch64 LANGUAGES CXX)
cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../../..)
set(CMAKE_CXX_STANDARD 20)
add_compile_options(-O1 -ffp-contract=off -Wno-psabi -ffunction-sections)
add_link_options(-static -Wl,--gc-sections)  # That drops what would need libarchive.
# The host's headers come last, for the libraries that are headers alone.
add_compile_options(-idirafter /usr/include)
include_directories(${root} ${root}/build/generated)

function(oned_library name)
  cmake_parse_arguments(ARG "OWN_FLAGS" "" "SOURCES;USES" ${ARGN})
  add_library(${name} STATIC ${ARG_SOURCES})
  target_link_libraries(${name} PUBLIC ${ARG_USES})
  if(NOT ARG_OWN_FLAGS)
    target_precompile_headers(${name} PRIVATE <algorithm> <chrono> <cmath> <filesystem> <functional>
                              <map> <memory> <ranges> <span> <sstream> <unordered_map> <variant>)
  endif()
endfunction()

foreach(folder core/base core/ir core/ops core/runtime core/formats backends/common backends/reference)
  file(GLOB found ${root}/${folder}/*.cpp)
  list(APPEND sources ${found})
endforeach()
list(FILTER sources EXCLUDE REGEX
     "/(digest|version|exec_time.*|heft|placers|profiler|hdf5.*|zip|nnpackage|package_linker|circle_writer).cpp")
oned_library(oned_backend_common SOURCES ${sources})
list(FILTER sources INCLUDE REGEX custom_options.cpp)
set_source_files_properties(${sources} PROPERTIES COMPILE_DEFINITIONS FLATBUFFERS_LOCALE_INDEPENDENT=0)
add_subdirectory(${root}/backends/cpu cpu)
target_compile_options(oned_cpu_kernels PRIVATE -O2)

add_executable(infer ../infer.cpp ../flatbuffers.cpp ../two_backends.cpp)
target_link_libraries(infer oned_cpu_backend)

file(GLOB tests ${root}/tests/conformance/*.cpp)
list(FILTER tests EXCLUDE REGEX "/(bfloat_test|chosen_backend).cpp")
set(gtest /usr/src/googletest/googletest)
add_executable(conformance_test ${tests} ../two_backends.cpp ${root}/tests/support/models.cpp
               ${gtest}/src/gtest-all.cc ${gtest}/src/gtest_main.cc)
target_include_directories(conformance_test PRIVATE ${gtest})
target_compile_options(conformance_test PRIVATE -O0)
target_link_libraries(conformance_test oned_cpu_backend)
