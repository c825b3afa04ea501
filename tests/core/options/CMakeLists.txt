oned_test(options_test SOURCES address_test.cpp cfg_test.cpp flags_test.cpp sample_list_test.cpp
          USES oned_commands)
