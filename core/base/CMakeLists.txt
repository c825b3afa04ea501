find_package(OpenSSL REQUIRED GLOBAL)
oned_library(oned_base SOURCES bytes.cpp child_process.cpp cores.cpp error.cpp file.cpp limits.cpp
                               table.cpp thread_pool.cpp version.cpp
             USES Threads::Threads)
set_source_files_properties(version.cpp PROPERTIES
                            COMPILE_DEFINITIONS ONED_VERSION="${PROJECT_VERSION}")

# Apart from oned_base, so that only the programs that hash need OpenSSL.
oned_library(oned_digest SOURCES digest.cpp USES oned_base PRIVATE OpenSSL::Crypto)
