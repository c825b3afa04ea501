find_package(Boost 1.81 CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
find_package(SQLite3 REQUIRED)
find_library(NATS nats REQUIRED)
find_library(SECCOMP seccomp REQUIRED)
find_library(PROMETHEUS_CORE prometheus-cpp-core REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main.cpp$")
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
