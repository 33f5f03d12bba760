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
tircheck_layer(smt ir)
target_link_libraries(tircheck_smt PRIVATE tircheck::z3)
tircheck_layer(passes smt)
tircheck_layer(verifier interpreter smt)
tircheck_layer(report verifier)
target_link_libraries(tircheck_report PRIVATE tircheck::rapidjson)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cc)
add_executable(tircheck ${cli_sources})
target_compile_definitions(tircheck PRIVATE TIRCHECK_VERSION="${PROJECT_VERSION}")
target_link_libraries(tircheck PRIVATE tircheck_report tircheck_passes tircheck::cli11 tircheck::rapidjson Threads::Threads)

# The program gets a private copy of Z3, where nothing else will find it.
get_filename_component(z3_file ${Z3_LIBRARY} REALPATH)
get_filename_component(z3_name ${Z3_LIBRARY} NAME)
set(prefix .)
if(SKBUILD)
  set(prefix ${SKBUILD_DATA_DIR})
endif()
set_target_properties(tircheck PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/tircheck")
install(TARGETS tircheck RUNTIME DESTINATION ${prefix}/bin)
install(FILES ${z3_file} DESTINATION ${prefix}/lib/tircheck RENAME ${z3_name})

if(TIRCHECK_DEVELOP)
  add_subdirectory(tests)
endif()
