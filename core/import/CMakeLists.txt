oned_add_subdirectories()
