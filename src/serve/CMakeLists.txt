file(GLOB sources CONFIGURE_DEPENDS *.c)
target_sources(stoker_core PRIVATE ${sources})
