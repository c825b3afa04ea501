# What both daemons come with. CMake installs `serving` only when asked, as it replaces `daemon`.
foreach(component daemon "serving;EXCLUDE_FROM_ALL")
  install(FILES systemd/oned.service systemd/oned.socket DESTINATION lib/systemd/system
          COMPONENT ${component})
  install(FILES systemd/oned.sysusers RENAME oned.conf DESTINATION lib/sysusers.d
          COMPONENT ${component})
  install(FILES oned.cfg DESTINATION ${CMAKE_INSTALL_DATADIR}/oned COMPONENT ${component})
endforeach()
install(DIRECTORY DESTINATION lib/oned/drivers COMPONENT daemon)

include(debian/packages.cmake)
