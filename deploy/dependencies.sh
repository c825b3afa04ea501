# shellcheck shell=bash disable=SC2034
# Debian 12's packages that a build needs. A cross build takes the libraries for its target.
tools=(ccache cmake flatbuffers-compiler g++ mold ninja-build pkg-config protobuf-compiler
  protobuf-compiler-grpc)
libraries=(libacl1-dev libarchive-dev libboost1.81-dev libflatbuffers-dev libgrpc++-dev libhdf5-dev
  libjpeg62-turbo-dev libnats-dev libpng-dev libprotobuf-dev libseccomp-dev libspdlog-dev
  libsqlite3-dev libssl-dev nlohmann-json3-dev ocl-icd-opencl-dev prometheus-cpp-dev zlib1g-dev)
