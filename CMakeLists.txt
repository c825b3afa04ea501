cmake_minimum_required(VERSION 3.25)

find_program(CCACHE ccache)
if(CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

# C is enabled because CMake's HDF5 module probes with it.
project(oned VERSION 0.1.0 LANGUAGES C CXX)

option(ONED_BUILD_TESTS "Build the tests and benchmarks" OFF)
option(ONED_WERROR "Treat warnings in the product's source as errors" OFF)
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
include_directories(${PROJECT_SOURCE_DIR})
set(ONED_GENERATED_DIR ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${ONED_GENERATED_DIR}/proto)
include_directories(SYSTEM ${ONED_GENERATED_DIR})

if(ONED_SANITIZE)
  add_compile_options(-fsanitize=${ONED_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${ONED_SANITIZE})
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

# oned_library(NAME SOURCES file... [USES our_library...] [PRIVATE third_party_library...])
function(oned_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES;PRIVATE" ${ARGN})
  add_library(${name} STATIC ${ARG_SOURCES})
  target_link_libraries(${name} PUBLIC ${ARG_USES} PRIVATE ${ARG_PRIVATE})
  oned_warnings(${name})
endfunction()

find_package(Threads REQUIRED)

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

if(ONED_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
