# oned_c_library(NAME PACKAGE name PREFIX symbols INCLUDE_DIR folder DESCRIPTION text
#                SOURCES file... USES library...)
# A shared library that exports only the symbols with that prefix. It is installed with the headers
# in its include/, a pkg-config file, and as oned::PACKAGE in the CMake package.
function(oned_c_library name)
  cmake_parse_arguments(ARG "" "PACKAGE;PREFIX;INCLUDE_DIR;DESCRIPTION" "SOURCES;USES" ${ARGN})
  add_library(${name} SHARED ${ARG_SOURCES})
  oned_warnings(${name})
  target_link_libraries(${name} PRIVATE ${ARG_USES})
  set(headers ${CMAKE_INSTALL_INCLUDEDIR}/${ARG_INCLUDE_DIR})
  target_include_directories(${name} INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                               $<INSTALL_INTERFACE:${headers}>)
  set_target_properties(${name} PROPERTIES EXPORT_NAME ${ARG_PACKAGE} DEFINE_SYMBOL "")
  target_precompile_headers(${name} REUSE_FROM oned_standard_headers)

  # Hidden visibility alone would leave the standard library's templates exported.
  set(exports ${CMAKE_CURRENT_BINARY_DIR}/exports.map)
  file(CONFIGURE OUTPUT ${exports} CONTENT "{ global: ${ARG_PREFIX}*; local: *; };\n")
  target_link_options(${name} PRIVATE -Wl,--version-script=${exports},--as-needed,--gc-sections)
  # mold also takes archive members for their inline functions, and with them all the importers.
  target_link_options(${name} PRIVATE -fuse-ld=bfd)

  cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
             OUTPUT_VARIABLE to_prefix)
  set(pc ${CMAKE_CURRENT_BINARY_DIR}/${ARG_PACKAGE}.pc)
  file(CONFIGURE OUTPUT ${pc} @ONLY CONTENT [[
prefix=${pcfiledir}/@to_prefix@
Name: @ARG_PACKAGE@
Description: @ARG_DESCRIPTION@
Version: @PROJECT_VERSION@
Cflags: -I${prefix}/@headers@ -I${prefix}/@CMAKE_INSTALL_INCLUDEDIR@
Libs: -L${prefix}/@CMAKE_INSTALL_LIBDIR@ -l@name@
]])
  install(TARGETS ${name} EXPORT oned COMPONENT libraries)
  install(DIRECTORY include/ DESTINATION ${headers} COMPONENT libraries)
  install(FILES ${pc} DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT libraries)
endfunction()

include(CMakePackageConfigHelpers)
set(version_file ${CMAKE_CURRENT_BINARY_DIR}/onedConfigVersion.cmake)
write_basic_package_version_file(${version_file} COMPATIBILITY AnyNewerVersion)
install(FILES ${version_file} DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/oned COMPONENT libraries)
install(EXPORT oned FILE onedConfig.cmake NAMESPACE oned::
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/oned COMPONENT libraries)
