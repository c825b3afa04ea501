oned_test(pipeline_test
  SOURCES
    file_steps_test.cpp
    infer_step_test.cpp
    report_steps_test.cpp
    step_fixture.cpp
  USES oned_pipeline oned_backends oned_test_models nlohmann_json::nlohmann_json)
