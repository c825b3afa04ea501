oned_library(oned_partition SOURCES part_file.cpp partitioner.cpp USES oned_options oned_rewrite)
