# Man pages and completion, from the table of commands.
add_executable(make_manual bash_completion.cpp completion.cpp main.cpp man_page.cpp zsh_completion.cpp)
oned_warnings(make_manual)
target_link_libraries(make_manual PRIVATE oned_commands)
target_precompile_headers(make_manual REUSE_FROM oned_standard_headers)
set_target_properties(make_manual PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# `man` looks in ../share/man of each folder on PATH, so it also finds those of a build.
set(share ${PROJECT_BINARY_DIR}/share)
find_program(GZIP gzip REQUIRED)
add_custom_command(OUTPUT ${share}/man/man1/onecc.1.gz DEPENDS make_manual VERBATIM
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${share}/man ${share}/bash-completion ${share}/zsh
  COMMAND make_manual ${share} ${aliases}
  COMMAND ${CMAKE_COMMAND} -E env --unset=GZIP ${GZIP} --best --no-name --recursive ${share}/man)
add_custom_target(manual ALL DEPENDS ${share}/man/man1/onecc.1.gz)

set(bash bash-completion/completions)
set(zsh zsh/vendor-completions)
install(DIRECTORY ${share}/man/man1 DESTINATION ${CMAKE_INSTALL_MANDIR} COMPONENT client)
install(DIRECTORY ${share}/${bash}/ DESTINATION ${CMAKE_INSTALL_DATADIR}/${bash} COMPONENT client
        PATTERN oned EXCLUDE)
install(FILES ${share}/${zsh}/_onecc DESTINATION ${CMAKE_INSTALL_DATADIR}/${zsh} COMPONENT client)
install(DIRECTORY ${share}/man/man8 DESTINATION ${CMAKE_INSTALL_MANDIR} COMPONENT daemon)
install(FILES ${share}/${bash}/oned DESTINATION ${CMAKE_INSTALL_DATADIR}/${bash} COMPONENT daemon)
install(FILES ${share}/${zsh}/_oned DESTINATION ${CMAKE_INSTALL_DATADIR}/${zsh} COMPONENT daemon)
