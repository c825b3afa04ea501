oned_test(options_test
          SOURCES address_test.cpp cfg_test.cpp driver_calls_test.cpp flags_test.cpp
                  paths_test.cpp sample_list_test.cpp workflow_test.cpp
          USES oned_commands)
