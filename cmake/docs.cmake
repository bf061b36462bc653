# Makes the HTML manual and the man page from the Markdown pages and the headers, and installs them.
find_program(LOWDOWN lowdown REQUIRED)
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

set(folder ${PROJECT_BINARY_DIR}/docs)
set(python ${Python3_EXECUTABLE} -B)
set(scripts ${PROJECT_SOURCE_DIR}/scripts/docs)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS docs/* include/stoker/*.h scripts/docs/*)
list(APPEND sources README.md CHANGELOG.md)

add_custom_command(OUTPUT ${folder}/html/index.html ${folder}/stoker.1 DEPENDS ${sources} VERBATIM
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${folder}/html
  COMMAND ${python} ${scripts}/manual.py ${LOWDOWN} ${folder}/html
  COMMAND ${python} ${scripts}/man_page.py ${LOWDOWN} ${PROJECT_VERSION} ${folder}/stoker.1)
add_custom_target(docs ALL DEPENDS ${folder}/html/index.html ${folder}/stoker.1)

install(DIRECTORY ${folder}/html TYPE DOC COMPONENT documentation)
install(DIRECTORY examples TYPE DOC USE_SOURCE_PERMISSIONS COMPONENT documentation)
install(FILES ${folder}/stoker.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT command)
