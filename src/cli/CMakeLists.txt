file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(stoker_command ${sources})
target_link_libraries(stoker_command PRIVATE stoker::stoker PkgConfig::JANSSON Threads::Threads)
set_target_properties(stoker_command PROPERTIES OUTPUT_NAME stoker)
