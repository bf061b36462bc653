# The Python package: build/python for PYTHONPATH, and the installed or wheel form.
set(package ${PROJECT_BINARY_DIR}/python/stoker)

add_library(stoker_python_objects OBJECT
  extension/batch.c extension/call.c extension/columns.c extension/custom.c extension/dlpack.c
  extension/interpreter.c extension/loader.c extension/loader_inspect.c extension/messages.c
  extension/module.c extension/pipeline.c extension/server.c extension/setup.c
  extension/tensor.c extension/writing.c)
# With the stable ABI, one extension serves every Python from 3.11 on that has a GIL. A
# free-threaded Python has no stable ABI, and its extension is for its own version.
execute_process(OUTPUT_VARIABLE suffix COMMAND_ERROR_IS_FATAL ANY COMMAND ${Python3_EXECUTABLE} -c
  "from sysconfig import get_config_var as get
print(get('EXT_SUFFIX') if get('Py_GIL_DISABLED') else '.abi3.so', end='')")
if(suffix STREQUAL ".abi3.so")
  target_compile_definitions(stoker_python_objects PRIVATE Py_LIMITED_API=0x030B0000)
endif()
target_include_directories(stoker_python_objects SYSTEM PRIVATE ${Python3_INCLUDE_DIRS})
target_link_libraries(stoker_python_objects PUBLIC stoker::stoker Threads::Threads m)

# Linked twice. To rewrite one module's run path when installing, CMake would pad it with an empty
# entry, which makes the uninstalled module look for libraries in the working directory.
foreach(target stoker_python stoker_python_installed)
  add_library(${target} MODULE)
  target_link_libraries(${target} PRIVATE stoker_python_objects)
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME _native SUFFIX ${suffix})
endforeach()
set_target_properties(stoker_python PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
set_target_properties(stoker_python_installed PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} BUILD_WITH_INSTALL_RPATH ON)

file(GLOB sources CONFIGURE_DEPENDS stoker/*.py stoker/*.pyi stoker/py.typed)
set(copies)
foreach(source IN LISTS sources)
  cmake_path(GET source FILENAME name)
  add_custom_command(OUTPUT ${package}/${name} DEPENDS ${source}
                     COMMAND ${CMAKE_COMMAND} -E copy ${source} ${package}/${name} VERBATIM)
  list(APPEND copies ${package}/${name})
endforeach()

# The stubs come from the command, so that building needs no NumPy. Every build writes them, as
# any module may have added an operator.
set(stubs ${package}/_operators.pyi)
add_custom_target(stoker_python_package ALL DEPENDS ${copies})
if(NOT CMAKE_CROSSCOMPILING)
  if(CMAKE_SKIP_RPATH)
    set(library_path LD_LIBRARY_PATH=$<TARGET_FILE_DIR:stoker>)
  endif()
  add_custom_target(stoker_python_stubs ALL
    COMMAND ${CMAKE_COMMAND} -E env --unset=STOKER_MODULE_PATH
            ${library_path}
            ${Python3_EXECUTABLE} -I ${package}/_descriptors.py $<TARGET_FILE:stoker_command> ${stubs}
    BYPRODUCTS ${stubs} VERBATIM)
  list(TRANSFORM STOKER_MODULES APPEND _manifest OUTPUT_VARIABLE manifests)
  add_dependencies(stoker_python_stubs stoker_python_package stoker_command ${manifests})
endif()

if(SKBUILD)
  # The package is the whole prefix. A wheel cannot hold links, so the library has one name.
  set(destination .)
  set_target_properties(stoker PROPERTIES VERSION ${STOKER_ABI})
else()
  set(destination ${STOKER_PYTHON_INSTALL_DIR}/stoker)
endif()
if(NOT CMAKE_INSTALL_PREFIX STREQUAL "/usr" AND NOT DEFINED CMAKE_INSTALL_RPATH)
  cmake_path(ABSOLUTE_PATH destination BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} NORMALIZE
             OUTPUT_VARIABLE installed_package)
  file(RELATIVE_PATH package_to_lib ${installed_package} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(stoker_python_installed PROPERTIES INSTALL_RPATH "$ORIGIN/${package_to_lib}")
endif()
install(TARGETS stoker_python_installed DESTINATION ${destination} COMPONENT python)
install(FILES ${sources} DESTINATION ${destination} COMPONENT python)
install(FILES ${stubs} DESTINATION ${destination} COMPONENT python OPTIONAL)
