find_package(Boost 1.81 CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)

oned_library(oned_server
             SOURCES activity.cpp backend_survey.cpp blob_store.cpp daemon.cpp event_loop.cpp
                     job_inputs.cpp job_queue.cpp job_runner.cpp log.cpp message_socket.cpp
                     program.cpp rpc_server.cpp scratch_folder.cpp state_directory.cpp
                     time_store.cpp worker_main.cpp workers.cpp
             USES oned_commands oned_digest oned_grpc
             PRIVATE Boost::headers spdlog::spdlog)

add_executable(oned main.cpp)
target_link_libraries(oned PRIVATE oned_server oned_pipeline oned_backends)
oned_warnings(oned)
