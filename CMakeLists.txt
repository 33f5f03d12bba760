cmake_minimum_required(VERSION 3.25)
project(tircheck VERSION 0.1.0 LANGUAGES CXX)

option(TIRCHECK_DEVELOP "Build the tests and benchmarks, and treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
find_program(CMAKE_CXX_COMPILER_LAUNCHER ccache)
if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER "")
endif()

include(cmake/Dependencies.cmake)

# The interpreter must round each operation by itself, so the compiler may not fuse any.
add_library(tircheck_options INTERFACE)
target_compile_options(tircheck_options INTERFACE -Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off
                       -fno-math-errno -fno-trapping-math $<$<BOOL:${TIRCHECK_DEVELOP}>:-Werror>)
target_include_directories(tircheck_options INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(tircheck_options INTERFACE fmt::fmt)

# One library for each folder, which may use only the folders named after it.
function(tircheck_layer folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  add_library(tircheck_${folder} STATIC ${sources})
  list(TRANSFORM ARGN PREPEND tircheck_)
  target_link_libraries(tircheck_${folder} PUBLIC tircheck_options ${ARGN})
endfunction()

tircheck_layer(ir)
target_link_libraries(tircheck_ir PRIVATE tircheck::rapidjson)
tircheck_layer(interpreter ir)
target_link_libraries(tircheck_interpreter PRIVATE tircheck_minizip)
