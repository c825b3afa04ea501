oned_test(passes_test
  SOURCES activation_fusion_test.cpp affine_fusion_test.cpp constant_folding_test.cpp
          pass_testing.cpp random_graphs_test.cpp registry_test.cpp reshapes_test.cpp
          transposes_test.cpp
  USES oned_options oned_passes oned_test_models)
