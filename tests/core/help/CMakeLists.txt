oned_test(help_test SOURCES help_test.cpp USES oned_commands)
