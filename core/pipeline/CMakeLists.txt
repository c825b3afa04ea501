find_package(nlohmann_json CONFIG REQUIRED GLOBAL)
oned_library(oned_pipeline
  SOURCES
    calibration_data.cpp
    check_step.cpp
    entry_point.cpp
    export_step.cpp
    import_step.cpp
    infer_step.cpp
    input_binding.cpp
    inspect_step.cpp
    onnx_loading.cpp
    optimize_step.cpp
    pack_step.cpp
    profile_step.cpp
    quantize_step.cpp
    report.cpp
    resize_step.cpp
    run_options.cpp
    shape_list.cpp
    step.cpp
    step_files.cpp
  USES oned_formats oned_hdf5 oned_onnx oned_options oned_outline oned_passes oned_quantize
       oned_runtime
  PRIVATE nlohmann_json::nlohmann_json)
