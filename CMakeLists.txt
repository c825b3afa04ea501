cmake_minimum_required(VERSION 3.25)

find_program(CCACHE ccache)
if(CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  # Without these, ccache passes over whatever uses a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
endif()

# C is enabled because CMake's HDF5 module probes with it.
project(oned VERSION 0.1.0 LANGUAGES C CXX)

option(ONED_BUILD_TESTS "Build the tests and benchmarks" OFF)
option(ONED_WERROR "Treat warnings in the product's source as errors" OFF)
option(ONED_FUZZ "Instrument for libFuzzer and line coverage; needs clang" OFF)
set(ONED_SANITIZE "" CACHE STRING "Value of -fsanitize, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
# Assertions stay on: they guard our own invariants and none lies in a hot loop.
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# Results must not depend on where the compiler finds a fused multiply-add. Kernels ask for theirs.
add_compile_options(-ffp-contract=off)
# The same objects go into the programs and into the C libraries, which export only their API.
add_compile_options(-fPIC -fvisibility=hidden $<$<COMPILE_LANGUAGE:CXX>:-fvisibility-inlines-hidden>)
include_directories(${PROJECT_SOURCE_DIR})
set(ONED_GENERATED_DIR ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${ONED_GENERATED_DIR}/proto)
include_directories(SYSTEM ${ONED_GENERATED_DIR})

if(ONED_SANITIZE)
  add_compile_options(-fsanitize=${ONED_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${ONED_SANITIZE})
endif()
if(ONED_SANITIZE MATCHES thread)
  # That macro gives protobuf's maps another layout than they have in Debian's library.
  add_compile_options(-U__SANITIZE_THREAD__ -D_GLIBCXX_TSAN=1)
endif()

if(ONED_FUZZ)
  # Continuous profiles survive a worker's _exit and a daemon's SIGKILL.
  set(profile -fprofile-instr-generate -fprofile-continuous)
  add_compile_options(-fsanitize=fuzzer-no-link ${profile} -fcoverage-mapping
                      -fsanitize-coverage-ignorelist=${PROJECT_SOURCE_DIR}/tests/fuzz/unguided.txt
                      "SHELL:-Xclang -fno-pch-timestamp")
  add_link_options(${profile})
endif()

find_program(MOLD mold)
if(MOLD AND NOT CMAKE_CROSSCOMPILING)
  add_link_options(-fuse-ld=mold)
endif()

function(oned_warnings target)
  # Designated initializers that leave the rest at their defaults are our way to name arguments.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers
                                           $<$<BOOL:${ONED_WERROR}>:-Werror>)
endfunction()

# Parsing these takes a quarter of an average file's time. clang-tidy goes without, so it notices a
# missing #include.
set(ONED_STANDARD_HEADERS
    <algorithm> <array> <atomic> <chrono> <cmath> <condition_variable> <filesystem> <functional>
    <iomanip> <list> <map> <memory> <mutex> <numeric> <optional> <ranges> <set> <span> <sstream>
    <thread> <unordered_map> <unordered_set> <variant> <vector>)

# oned_precompiled(NAME header...) makes a target for REUSE_FROM.
function(oned_precompiled name)
  file(CONFIGURE OUTPUT ${ONED_GENERATED_DIR}/empty.cpp CONTENT "")
  add_library(${name} OBJECT ${ONED_GENERATED_DIR}/empty.cpp)
  target_precompile_headers(${name} PRIVATE ${ONED_STANDARD_HEADERS} ${ARGN})
endfunction()
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>)
oned_precompiled(oned_standard_headers)

# oned_library(NAME [OWN_FLAGS] SOURCES file... [USES our_library...] [PRIVATE other_library...])
# OWN_FLAGS is for code whose instruction set does not suit the precompiled headers.
function(oned_library name)
  cmake_parse_arguments(ARG "OWN_FLAGS" "" "SOURCES;USES;PRIVATE" ${ARGN})
  add_library(${name} STATIC ${ARG_SOURCES})
  target_link_libraries(${name} PUBLIC ${ARG_USES} PRIVATE ${ARG_PRIVATE})
  oned_warnings(${name})
  if(NOT ARG_OWN_FLAGS)
    target_precompile_headers(${name} REUSE_FROM oned_standard_headers)
  endif()
endfunction()

# oned_embed(VARIABLE NAME file...) makes the header NAME of the files' texts, and gives its path.
function(oned_embed variable name)
  set(script ${PROJECT_SOURCE_DIR}/core/base/embed.cmake)
  set(output ${ONED_GENERATED_DIR}/${name})
  add_custom_command(OUTPUT ${output} DEPENDS ${ARGN} ${script} VERBATIM
    COMMAND ${CMAKE_COMMAND} "-DSOURCES=${ARGN}" -DOUTPUT=${output} -P ${script})
  set(${variable} ${output} PARENT_SCOPE)
endfunction()

find_package(Threads REQUIRED)
include(GNUInstallDirs)

# Adds each child folder that has a CMakeLists.txt.
function(oned_add_subdirectories)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()

add_subdirectory(proto)
add_subdirectory(core)
add_subdirectory(backends)
add_subdirectory(server)
add_subdirectory(client)
add_subdirectory(deploy)

if(ONED_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
