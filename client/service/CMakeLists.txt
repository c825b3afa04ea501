find_library(ACL acl REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
oned_c_library(oned-client PACKAGE oned PREFIX oned_ INCLUDE_DIR oned
               DESCRIPTION "A client of oned's inference service"
               SOURCES ${sources} USES oned_channel oned_grpc ${ACL})
