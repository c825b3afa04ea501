oned_library(oned_options SOURCES options.cpp pass_names.cpp sample_list.cpp USES oned_base)
