# What `cmake --install` installs, in three components: program, client and shared.
# scripts/package puts the last beside the static binary.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS watchkv COMPONENT program)

# Installs what `watchkv ARGUMENT...` prints as `path`, so that it is never out of date.
function(watchkv_install_output path)
  cmake_path(GET path FILENAME name)
  cmake_path(GET path PARENT_PATH folder)
  list(JOIN ARGN " " arguments)
  # Root may be the one who installs, so leave nothing in the build folder.
  set(file ${PROJECT_BINARY_DIR}/${name})
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:watchkv>\" ${arguments}
                                OUTPUT_FILE \"${file}.txt\" COMMAND_ERROR_IS_FATAL ANY)"
          COMPONENT shared)
  install(FILES ${file}.txt DESTINATION ${folder} RENAME ${name} COMPONENT shared)
  install(CODE "file(REMOVE \"${file}.txt\")" COMPONENT shared)
endfunction()

set(share ${CMAKE_INSTALL_DATADIR})
watchkv_install_output(${CMAKE_INSTALL_MANDIR}/man1/watchkv.1 man)
watchkv_install_output(${share}/bash-completion/completions/watchkv completion bash)
watchkv_install_output(${share}/fish/vendor_completions.d/watchkv.fish completion fish)
watchkv_install_output(${share}/zsh/site-functions/_watchkv completion zsh)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC COMPONENT shared)
install(DIRECTORY docs TYPE DOC COMPONENT shared)
set(proto_folder ${share}/watchkv/proto)
install(DIRECTORY proto/etcd proto/watchkv DESTINATION ${proto_folder} COMPONENT shared)

set_target_properties(watchkv_client PROPERTIES EXPORT_NAME client)
set_target_properties(watchkv_proto PROPERTIES EXPORT_NAME messages)
install(TARGETS watchkv_client watchkv_proto EXPORT watchkv-targets COMPONENT client
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY src/client/include/ TYPE INCLUDE COMPONENT client)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/watchkv)
set(package_files ${PROJECT_BINARY_DIR}/package/watchkv-config)
configure_package_config_file(cmake/watchkv-config.cmake.in ${package_files}.cmake
                              INSTALL_DESTINATION ${package_folder} PATH_VARS proto_folder)
write_basic_package_version_file(${package_files}-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${package_files}.cmake ${package_files}-version.cmake
        DESTINATION ${package_folder} COMPONENT client)
install(EXPORT watchkv-targets NAMESPACE watchkv:: DESTINATION ${package_folder} COMPONENT client)
