add_executable(scripted_oned scripted_daemon.cpp)
target_link_libraries(scripted_oned PRIVATE oned_server)
target_compile_options(scripted_oned PRIVATE -O0)

oned_test(server_test SOURCES blob_store_test.cpp job_queue_test.cpp job_runner_test.cpp
          message_screen_test.cpp sqlite_ledger_test.cpp
          USES oned_server)
# ThreadSanitizer cannot see the synchronization inside a prebuilt gRPC, and reports races there.
if(NOT ONED_SANITIZE MATCHES thread)
  target_sources(server_test PRIVATE rpc_server_test.cpp)
endif()
target_compile_definitions(server_test PRIVATE SCRIPTED_ONED="$<TARGET_FILE:scripted_oned>")
add_dependencies(server_test scripted_oned)
