# For the host too, to compare outputs with. project/ has the build for AArch64.
add_executable(infer flatbuffers.cpp infer.cpp two_backends.cpp)
target_link_libraries(infer PRIVATE oned_cpu_backend oned_reference_backend oned_formats)
