cmake_minimum_required(VERSION 3.15)
project(segment C)

find_package(PkgConfig REQUIRED)
pkg_check_modules(texseg REQUIRED IMPORTED_TARGET texseg)

add_executable(segment segment.c)
target_link_libraries(segment PRIVATE PkgConfig::texseg)
