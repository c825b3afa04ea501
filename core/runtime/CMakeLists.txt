oned_library(oned_runtime
  SOURCES arena_planner.cpp backends.cpp linear_executor.cpp memory_plan.cpp plan.cpp program.cpp
          session.cpp task.cpp weight_cache.cpp
  USES oned_ops)
