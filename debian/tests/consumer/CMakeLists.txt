cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C CXX)
find_package(stoker 0.1 REQUIRED)

add_executable(cmake-c main.c)
target_link_libraries(cmake-c PRIVATE stoker::stoker)
add_executable(cmake-cxx main.cc)
target_link_libraries(cmake-cxx PRIVATE stoker::stoker)
