# Declares the toggles of configure.cmake, and builds and installs the modules that they turn on.
include(CheckLanguage)
include(${CMAKE_CURRENT_LIST_DIR}/packages.cmake)

set(STOKER_USE_DEFAULT AUTO CACHE STRING "What a toggle is until it is set: ON, OFF or AUTO")
set(STOKER_MODULES "")
set(STOKER_MODULES_WANTING "")

# stoker_toggle(NAME DESCRIPTION [LANGUAGES CXX...]
#               [PKG_CONFIG MODULE...] [FIND_PACKAGE ARGUMENT... TARGETS TARGET...]
#               [HEADER FILE [SUBFOLDERS NAME...] LIBRARY NAME...])
#
# Declares USE_NAME. If it is on, or is AUTO and all that it needs is found, src/modules/name is
# built. A macro, because a language can only be enabled at file scope.
macro(stoker_toggle name description)
  set(USE_${name} ${STOKER_USE_DEFAULT} CACHE STRING "${description}: ON, OFF or AUTO")
  set_property(CACHE USE_${name} PROPERTY STRINGS ON OFF AUTO)
  string(TOLOWER ${name} toggle_module)
  string(TOUPPER "${USE_${name}}" toggle_value)
  if(NOT toggle_value MATCHES "^(AUTO|ON|OFF|YES|NO|TRUE|FALSE|1|0)$")
    message(FATAL_ERROR "USE_${name} must be ON, OFF or AUTO, not \"${USE_${name}}\"")
  endif()

  if(NOT toggle_value)
    message(STATUS "Module ${toggle_module}: off")
  else()
    stoker_find_needs(${toggle_module} ${ARGN})
    if(NOT toggle_missing)
      message(STATUS "Module ${toggle_module}: on")
      list(APPEND STOKER_MODULES ${toggle_module})
    elseif(toggle_value STREQUAL "AUTO")
      message(STATUS "Module ${toggle_module}: off, for want of ${toggle_missing}")
      list(APPEND STOKER_MODULES_WANTING ${name})
    else()
      stoker_install_commands(${name} toggle_commands)
      message(FATAL_ERROR "USE_${name} is ON, but ${toggle_missing} was not found. "
                          "Install it, or configure with -DUSE_${name}=OFF.\n${toggle_commands}")
    endif()
  endif()
endmacro()

# Says which modules are built, and what each of those that AUTO left out is for and needs.
function(stoker_report_modules)
  list(JOIN STOKER_MODULES ", " built)
  if(NOT built)
    set(built none)
  endif()
  set(report "Stoker's modules in this build: ${built}")
  foreach(name IN LISTS STOKER_MODULES_WANTING)
    get_property(help CACHE USE_${name} PROPERTY HELPSTRING)
    string(REPLACE ": ON, OFF or AUTO" "" description "${help}")
    string(TOLOWER ${name} module)
    stoker_system_packages(${name} packages)
    string(APPEND report "\n  left out: ${module} (${description}), which needs ${packages}")
  endforeach()
  message(STATUS "${report}")
  # pip hides all that a build prints unless it fails, so this also goes to the terminal, if any.
  if(STOKER_PACKAGING STREQUAL "pip")
    execute_process(COMMAND sh -c [[printf '\n%s\n' "$0" >/dev/tty]] "${report}" ERROR_QUIET)
  endif()
endfunction()

# Sets MODULE_libraries, and toggle_missing to the first thing that is not there.
macro(stoker_find_needs module)
  cmake_parse_arguments(needs "" "HEADER"
                        "LANGUAGES;PKG_CONFIG;FIND_PACKAGE;TARGETS;LIBRARY;SUBFOLDERS" ${ARGN})
  set(toggle_missing "")
  set(${module}_libraries ${needs_TARGETS})
  foreach(language IN LISTS needs_LANGUAGES)
    # check_language() remembers a failure, and would miss a compiler that was installed since.
    if(NOT CMAKE_${language}_COMPILER)
      unset(CMAKE_${language}_COMPILER)
      unset(CMAKE_${language}_COMPILER CACHE)
    endif()
    check_language(${language})
    if(CMAKE_${language}_COMPILER)
      enable_language(${language})
    else()
      set(toggle_missing "a ${language} compiler")
    endif()
  endforeach()
  if(needs_PKG_CONFIG AND NOT toggle_missing)
    pkg_check_modules(${module}_pc QUIET IMPORTED_TARGET ${needs_PKG_CONFIG})
    list(APPEND ${module}_libraries PkgConfig::${module}_pc)
    if(NOT ${module}_pc_FOUND)
      list(JOIN needs_PKG_CONFIG " or " toggle_missing)
      set(toggle_missing "the pkg-config module ${toggle_missing}")
    endif()
  endif()
  if(needs_FIND_PACKAGE AND NOT toggle_missing)
    find_package(${needs_FIND_PACKAGE} QUIET)
    list(GET needs_FIND_PACKAGE 0 needs_package)
    if(NOT ${needs_package}_FOUND)
      set(toggle_missing "the CMake package ${needs_package}")
    endif()
  endif()
  if(needs_LIBRARY AND NOT toggle_missing)
    find_path(${module}_include_folder ${needs_HEADER} PATH_SUFFIXES ${needs_SUBFOLDERS})
    set(needs_files "")
    foreach(needs_name IN LISTS needs_LIBRARY)
      find_library(${module}_${needs_name}_library ${needs_name})
      list(APPEND needs_files ${${module}_${needs_name}_library})
      if(NOT ${module}_include_folder OR NOT ${module}_${needs_name}_library)
        set(toggle_missing "${needs_HEADER} or the library ${needs_name}")
      endif()
    endforeach()
    if(NOT toggle_missing)
      add_library(${module}_found INTERFACE IMPORTED)
      target_include_directories(${module}_found INTERFACE ${${module}_include_folder})
      target_link_libraries(${module}_found INTERFACE ${needs_files})
      list(APPEND ${module}_libraries ${module}_found)
    endif()
  endif()
endmacro()

# stoker_add_module(NAME SOURCE...)
#
# Builds the target NAME_module against its toggle's libraries, as lib/stoker-0/NAME.so with the
# manifest NAME.json. The two are the install component module-NAME.
function(stoker_add_module name)
  set(target ${name}_module)
  set(folder ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${STOKER_MODULE_FOLDER})
  set(version_script ${PROJECT_SOURCE_DIR}/src/modules/module.map)
  add_library(${target} MODULE ${ARGN})
  target_link_libraries(${target} PRIVATE stoker::stoker ${${name}_libraries})
  target_link_options(${target} PRIVATE LINKER:--version-script=${version_script} LINKER:--as-needed)
  # A module needs no path to libstoker, which is what loads it.
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${folder} LINK_DEPENDS ${version_script}
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
  stoker_add_manifest(${name} ${folder}/${name}.json)
  install(TARGETS ${target} DESTINATION ${CMAKE_INSTALL_LIBDIR}/${STOKER_MODULE_FOLDER}
          COMPONENT module-${name})
  install(FILES ${folder}/${name}.json DESTINATION ${CMAKE_INSTALL_LIBDIR}/${STOKER_MODULE_FOLDER}
          COMPONENT module-${name})
endfunction()

# The module itself is asked for its manifest. A build that cannot run what it makes takes the
# copy beside the sources, which the target update_manifests writes and a test keeps current.
function(stoker_add_manifest name manifest)
  set(copy ${CMAKE_CURRENT_SOURCE_DIR}/manifest.json)
  if(CMAKE_CROSSCOMPILING OR CMAKE_SKIP_RPATH)
    add_custom_command(OUTPUT ${manifest} DEPENDS ${copy} VERBATIM
      COMMAND ${CMAKE_COMMAND} -E copy ${copy} ${manifest})
  else()
    add_custom_command(OUTPUT ${manifest} DEPENDS ${name}_module stoker_command VERBATIM
      COMMAND stoker_command ops --json --module $<TARGET_FILE:${name}_module> > ${name}.json
      COMMAND ${CMAKE_COMMAND} -E copy ${name}.json ${manifest})
  endif()
  add_custom_target(${name}_manifest ALL DEPENDS ${manifest})
  add_custom_target(update_${name}_manifest VERBATIM
    COMMAND ${CMAKE_COMMAND} -E copy_if_different ${manifest} ${copy})
  add_dependencies(update_${name}_manifest ${name}_manifest)
  add_dependencies(update_manifests update_${name}_manifest)
endfunction()
