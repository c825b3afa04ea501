oned_test(runtime_test
  SOURCES arena_planner_test.cpp control_flow_test.cpp executor_test.cpp heap.cpp memory_test.cpp
          session_test.cpp
  USES oned_backends oned_formats oned_test_models)
target_link_options(runtime_test PRIVATE LINKER:--wrap=_Znwm,--wrap=aligned_alloc)
