add_library(oned_fake_device STATIC fake_device.cpp)
target_link_libraries(oned_fake_device PUBLIC oned_runtime)
target_compile_options(oned_fake_device PRIVATE -O1)

oned_test(runtime_test
  SOURCES arena_planner_test.cpp control_flow_test.cpp executor_test.cpp heap.cpp memory_test.cpp
          scheduler_test.cpp session_test.cpp
  USES oned_backends oned_formats oned_scheduler oned_test_models)
target_link_options(runtime_test PRIVATE LINKER:--wrap=_Znwm,--wrap=aligned_alloc)

# Apart, and with few libraries, since it is the one to run under ThreadSanitizer.
oned_test(placement_test SOURCES placement_test.cpp
          USES oned_cpu_backend oned_fake_device oned_test_models)
