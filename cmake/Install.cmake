# The installed tree can be copied to another host: libraries that a base system lacks go beside the binary.
option(GPUWHY_BUNDLE "Install the shared libraries that gpuwhy needs beside it" ON)
if(GPUWHY_BUNDLE)
  set_target_properties(gpuwhy PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/gpuwhy")
  # DT_RPATH, unlike DT_RUNPATH, also serves the dependencies of those libraries.
  target_link_options(gpuwhy PRIVATE -Wl,--disable-new-dtags)
  set_target_properties(gpuwhy_curl PROPERTIES INSTALL_RPATH "$ORIGIN")
  target_link_options(gpuwhy_curl PRIVATE -Wl,--disable-new-dtags)
  install(TARGETS gpuwhy gpuwhy_curl RUNTIME_DEPENDENCY_SET bundled RUNTIME DESTINATION bin LIBRARY DESTINATION lib/gpuwhy)
  install(RUNTIME_DEPENDENCY_SET bundled
    PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\\+\\+)\\.so"
    DESTINATION lib/gpuwhy)
else()
  install(TARGETS gpuwhy gpuwhy_curl RUNTIME DESTINATION bin LIBRARY DESTINATION lib/gpuwhy)
endif()

set(GPUWHY_LICENSES "" CACHE PATH "A folder with the licences of the libraries, for a build that is distributed")
if(GPUWHY_LICENSES)
  install(DIRECTORY ${GPUWHY_LICENSES}/ DESTINATION share/licenses)
endif()

# The manual page and the completions come from the commands' own descriptions.
function(gpuwhy_install_output destination name)
  set(file ${PROJECT_BINARY_DIR}/share/${name})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share)
  list(JOIN ARGN " " arguments)
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:gpuwhy>\" ${arguments} OUTPUT_FILE \"${file}\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${file} DESTINATION share/${destination})
endfunction()
gpuwhy_install_output(man/man1 gpuwhy.1 man)
gpuwhy_install_output(bash-completion/completions gpuwhy completions bash)
gpuwhy_install_output(zsh/site-functions _gpuwhy completions zsh)
gpuwhy_install_output(fish/vendor_completions.d gpuwhy.fish completions fish)
