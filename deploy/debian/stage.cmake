# CPack runs this on the installed components, to add what only a system's package may have.
cmake_path(SET source NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../..)

foreach(component IN LISTS CPACK_COMPONENTS_ALL)
  set(root ${CPACK_TEMPORARY_DIRECTORY}/${component})
  string(TOUPPER ${component} upper)
  set(doc ${root}/usr/share/doc/${CPACK_DEBIAN_${upper}_PACKAGE_NAME})
  configure_file(${source}/LICENSE ${doc}/copyright COPYONLY NO_SOURCE_PERMISSIONS)

  if(component MATCHES "daemon|serving")
    configure_file(${source}/deploy/oned.cfg ${root}/etc/oned/oned.cfg COPYONLY NO_SOURCE_PERMISSIONS)
  elseif(component STREQUAL client)
    # Scripts call ONE's commands where its package has them.
    file(MAKE_DIRECTORY ${root}/usr/share/one/bin)
    file(GLOB commands RELATIVE ${root}/usr/bin ${root}/usr/bin/*)
    foreach(command IN LISTS commands)
      file(CREATE_LINK ../../../bin/onecc ${root}/usr/share/one/bin/${command} SYMBOLIC)
    endforeach()
  endif()
  # Whatever the umask is.
  execute_process(COMMAND chmod -R go=u-w ${root} COMMAND_ERROR_IS_FATAL ANY)
endforeach()
