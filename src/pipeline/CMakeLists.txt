file(GLOB sources CONFIGURE_DEPENDS *.c)
target_sources(stoker_core PRIVATE ${sources})
string(TOUPPER ${STOKER_PACKAGING} packaging)
set_source_files_properties(known_modules.c TARGET_DIRECTORY stoker_core
                            PROPERTIES COMPILE_DEFINITIONS THIS_PACKAGING=PACKAGING_${packaging})

# Each recipes/NAME.json becomes a row of the table in recipes.c. Its "steps" must come last.
file(GLOB recipes CONFIGURE_DEPENDS recipes/*.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${recipes})
set(rows "")
foreach(recipe IN LISTS recipes)
  cmake_path(GET recipe STEM name)
  file(READ ${recipe} text)
  string(JSON doc GET "${text}" doc)
  string(JSON shuffle GET "${text}" shuffle)
  string(REPLACE ON true shuffle ${shuffle})
  string(REPLACE OFF false shuffle ${shuffle})
  string(JSON reader ERROR_VARIABLE absent GET "${text}" reader)
  string(REGEX REPLACE ".*NOTFOUND" "" reader ${reader})
  string(REGEX MATCH "\"steps\": (.*)}" steps "${text}")
  string(APPEND rows
         "{\"${name}\", \"${doc}\", ${shuffle}, \"${reader}\", JSON(${CMAKE_MATCH_1})},\n")
endforeach()
file(CONFIGURE OUTPUT recipe_rows.h CONTENT "@rows@" @ONLY)
set_source_files_properties(recipes.c TARGET_DIRECTORY stoker_core
                            PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
