find_package(Boost 1.81 CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
find_package(SQLite3 3.35 REQUIRED)  # For RETURNING.
find_library(NATS nats REQUIRED)
find_library(SECCOMP seccomp REQUIRED)
find_library(PROMETHEUS_CORE prometheus-cpp-core REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(main|serving_only/left_out).cpp$")
oned_library(oned_server
             SOURCES ${sources}
             USES oned_commands oned_digest oned_grpc oned_pipeline
             PRIVATE Boost::headers spdlog::spdlog OpenSSL::SSL SQLite::SQLite3 ZLIB::ZLIB ${NATS}
                     ${PROMETHEUS_CORE} ${SECCOMP})

oned_embed(page status_page.inc ${CMAKE_CURRENT_SOURCE_DIR}/status_page.html)
target_sources(oned_server PRIVATE ${page})

add_executable(oned main.cpp)
target_link_libraries(oned PRIVATE oned_server oned_backends)
oned_warnings(oned)
install(TARGETS oned COMPONENT daemon)

add_executable(oned-serving serving_only/left_out.cpp serving_only/main.cpp)
# The shared libarchive needs libxml2 and ICU, which are as large as all the other libraries together.
# Its codecs have full names, since libarchive-dev brings none of their -dev packages.
target_link_libraries(oned-serving PRIVATE oned_server oned_backends oned_formats -l:libarchive.a
                      -l:libbz2.so.1.0 -l:liblzma.so.5 -l:libnettle.so.8 -l:libzstd.so.1 z)
target_precompile_headers(oned-serving REUSE_FROM oned_standard_headers)
oned_warnings(oned-serving)
# mold also takes archive members for their inline functions, and with them the compiler.
target_link_options(oned-serving PRIVATE -fuse-ld=bfd -Wl,--as-needed,--gc-sections)

# It takes the full daemon's place, so that onecc and the systemd units find it.
set(link ${CMAKE_CURRENT_BINARY_DIR}/serving_only/oned)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/serving_only)
file(CREATE_LINK oned-serving ${link} SYMBOLIC)
install(TARGETS oned-serving COMPONENT serving EXCLUDE_FROM_ALL)
install(FILES ${link} TYPE BIN COMPONENT serving EXCLUDE_FROM_ALL)
