oned_test(formats_test
  SOURCES circle_reader_test.cpp circle_writer_test.cpp json_model.cpp nnpackage_test.cpp
          npy_test.cpp published_models_test.cpp
  USES oned_formats oned_model_schemas oned_test_models)
