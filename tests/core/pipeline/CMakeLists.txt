oned_test(pipeline_test
  SOURCES
    calibration_data_test.cpp
    compile_steps_test.cpp
    cut_flags_test.cpp
    file_steps_test.cpp
    infer_step_test.cpp
    operator_list_test.cpp
    optimize_step_test.cpp
    report_steps_test.cpp
    scheduling_test.cpp
    step_fixture.cpp
  USES oned_pipeline oned_backends oned_commands oned_fake_device oned_test_models
       HDF5::HDF5 nlohmann_json::nlohmann_json)
