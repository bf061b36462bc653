stoker_add_module(leveldb module.c store.cc tables.c view.c)
# LevelDB is often built without the type information that a subclass would refer to.
set_source_files_properties(store.cc PROPERTIES COMPILE_OPTIONS -fno-rtti)
target_include_directories(leveldb_module PRIVATE ${PROJECT_SOURCE_DIR}/src)

# LevelDB's package asks its users to link Snappy, which only a static library needs.
get_target_property(kind leveldb::leveldb TYPE)
if(kind STREQUAL "SHARED_LIBRARY")
  set_target_properties(leveldb::leveldb PROPERTIES INTERFACE_LINK_LIBRARIES "")
endif()
