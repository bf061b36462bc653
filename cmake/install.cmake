# Installs the library, its headers, the command, and the files that pkg-config and CMake look for.
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/stoker)
set(generated ${PROJECT_BINARY_DIR}/package)

# Under /usr the system finds the library. Any other installation can be moved as a whole.
set(pc_prefix ${CMAKE_INSTALL_PREFIX})
if(NOT CMAKE_INSTALL_PREFIX STREQUAL "/usr" AND NOT IS_ABSOLUTE "${CMAKE_INSTALL_LIBDIR}")
  cmake_path(RELATIVE_PATH pc_prefix BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
  set(pc_prefix "\${pcfiledir}/${pc_prefix}")
endif()
cmake_path(APPEND pc_libdir "\${prefix}" ${CMAKE_INSTALL_LIBDIR})
cmake_path(APPEND pc_includedir "\${prefix}" ${CMAKE_INSTALL_INCLUDEDIR})

if(NOT CMAKE_INSTALL_PREFIX STREQUAL "/usr" AND NOT DEFINED CMAKE_INSTALL_RPATH)
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(stoker_command PROPERTIES
    INSTALL_RPATH "$ORIGIN/${bin_to_lib}" INSTALL_RPATH_USE_LINK_PATH ON)
  # To rewrite the path when installing, CMake pads it with an empty entry, which would make the
  # uninstalled command look for libraries in the working directory.
  if(bin_to_lib STREQUAL "../lib" AND NOT CMAKE_CONFIGURATION_TYPES)
    set_target_properties(stoker_command PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
  endif()
endif()

configure_file(${CMAKE_CURRENT_LIST_DIR}/stoker.pc.in ${generated}/stoker.pc @ONLY)
configure_file(${CMAKE_CURRENT_LIST_DIR}/stoker-config.cmake.in
               ${generated}/stoker-config.cmake @ONLY)
write_basic_package_version_file(${generated}/stoker-config-version.cmake
                                 COMPATIBILITY SameMajorVersion)

install(TARGETS stoker EXPORT stoker-targets
        LIBRARY COMPONENT library NAMELINK_COMPONENT development)
install(TARGETS stoker_command COMPONENT command)
install(FILES src/cli/completion.bash RENAME stoker COMPONENT command
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES src/cli/completion.zsh RENAME _stoker COMPONENT command
        DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
install(DIRECTORY include/stoker TYPE INCLUDE COMPONENT development)
install(FILES ${generated}/stoker.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
        COMPONENT development)
install(EXPORT stoker-targets NAMESPACE stoker:: DESTINATION ${package_folder}
        COMPONENT development)
install(FILES ${generated}/stoker-config.cmake ${generated}/stoker-config-version.cmake
        DESTINATION ${package_folder} COMPONENT development)

# So that pip and importlib.metadata see the package. Without a RECORD, pip leaves its removal to
# whatever installed it. A wheel has metadata of its own.
if(STOKER_PYTHON AND NOT SKBUILD)
  configure_file(${CMAKE_CURRENT_LIST_DIR}/METADATA.in ${generated}/METADATA @ONLY)
  install(FILES ${generated}/METADATA COMPONENT python
          DESTINATION ${STOKER_PYTHON_INSTALL_DIR}/stoker-${PROJECT_VERSION}.dist-info)
endif()
