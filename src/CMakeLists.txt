# The core is compiled once: for the shared library, and for the tests of its insides.
add_library(stoker_core OBJECT)
target_include_directories(stoker_core PUBLIC ${PROJECT_SOURCE_DIR}/include .)
target_compile_definitions(stoker_core PRIVATE MODULE_FOLDER="${STOKER_MODULE_FOLDER}")
target_link_libraries(stoker_core PUBLIC
  PkgConfig::CODECS PkgConfig::JANSSON Threads::Threads m ${ICONV_LIBRARY} ${CMAKE_DL_LIBS})

# Each folder uses only those before it.
foreach(folder base io kernels codecs datasets pipeline device engine operators loader serving tools)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  else()
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
    target_sources(stoker_core PRIVATE ${sources})
  endif()
endforeach()

add_library(stoker SHARED)
add_library(stoker::stoker ALIAS stoker)
target_link_libraries(stoker PRIVATE stoker_core)
target_include_directories(stoker INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# nodelete: a thread stuck in a read may outlive its loader, and so its code must stay mapped.
target_link_options(stoker PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/libstoker.map
  LINKER:-z,nodelete LINKER:--as-needed)
set_target_properties(stoker PROPERTIES
  VERSION ${STOKER_ABI}.${PROJECT_VERSION_MINOR}.${PROJECT_VERSION_PATCH}
  SOVERSION ${STOKER_ABI}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/libstoker.map)

add_subdirectory(cli)
add_subdirectory(modules)
if(STOKER_PYTHON)
  add_subdirectory(python)
endif()
