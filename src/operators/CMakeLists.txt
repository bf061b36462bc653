add_subdirectory(read)
file(GLOB operators CONFIGURE_DEPENDS decode/*.c fields/*.c geometry/*.c sampling/*.c values/*.c)
target_sources(stoker_core PRIVATE builtin.c picture_field.c ${operators})
