find_package(nlohmann_json CONFIG REQUIRED GLOBAL)
find_package(LibArchive REQUIRED GLOBAL)
oned_library(oned_formats
  SOURCES annotations.cpp circle_reader.cpp circle_writer.cpp custom_options.cpp dimension_symbols.cpp
          model_format.cpp nnpackage.cpp npy.cpp options_table.cpp origins.cpp package_linker.cpp payloads.cpp
          string_buffer.cpp tensor_table.cpp zip.cpp
  USES oned_ops
  PRIVATE oned_model_schemas LibArchive::LibArchive nlohmann_json::nlohmann_json)

# Apart from oned_formats, so that only the programs that calibrate or import need HDF5.
find_package(HDF5 REQUIRED COMPONENTS C GLOBAL)
oned_library(oned_hdf5 SOURCES hdf5_object.cpp hdf5_sample_writer.cpp hdf5_samples.cpp USES oned_ir PRIVATE HDF5::HDF5)

# Likewise, so that a program which only runs models links no image decoder.
find_package(JPEG REQUIRED GLOBAL)
find_package(PNG REQUIRED GLOBAL)
oned_library(oned_images SOURCES image.cpp image_resize.cpp jpeg_reader.cpp png_reader.cpp
             USES oned_base PRIVATE JPEG::JPEG PNG::PNG)
