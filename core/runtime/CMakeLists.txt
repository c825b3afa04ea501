oned_library(oned_runtime
  SOURCES arena_planner.cpp backends.cpp contiguous_parts.cpp dataflow_executor.cpp
          device_memory.cpp executor.cpp footprint.cpp interpreter.cpp linear_executor.cpp
          memory_plan.cpp operator_key.cpp pinning.cpp plan.cpp program.cpp routine.cpp segment.cpp
          session.cpp stage.cpp task_order.cpp task_selector.cpp task_timing.cpp transfers.cpp
          tuning.cpp weight_cache.cpp
  USES oned_ops)

# Apart, so that running a model needs neither JSON nor OpenSSL.
find_package(nlohmann_json CONFIG REQUIRED GLOBAL)
oned_library(oned_scheduler
  SOURCES exec_time.cpp exec_time_json.cpp heft.cpp placers.cpp profiler.cpp
  USES oned_runtime
  PRIVATE oned_digest nlohmann_json::nlohmann_json)
