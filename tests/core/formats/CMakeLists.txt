oned_test(formats_test
  SOURCES published_models_test.cpp
  USES oned_formats oned_model_schemas oned_test_models)
