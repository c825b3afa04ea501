oned_test(runtime_test SOURCES arena_planner_test.cpp executor_test.cpp session_test.cpp
          USES oned_test_models)
