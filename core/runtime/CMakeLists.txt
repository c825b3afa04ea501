oned_library(oned_runtime
  SOURCES arena_planner.cpp backends.cpp contiguous_parts.cpp footprint.cpp interpreter.cpp
          linear_executor.cpp memory_plan.cpp pinning.cpp plan.cpp program.cpp routine.cpp
          segment.cpp session.cpp stage.cpp task.cpp task_timing.cpp weight_cache.cpp
  USES oned_ops)
