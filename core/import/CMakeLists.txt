# Each importer adds itself to this.
add_library(oned_importers INTERFACE)
oned_add_subdirectories()
