# The Python package. A build tree holds it in `python/`, beside the program.
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT nanobind_ROOT)
  tircheck_pip_install(nanobind 3.1.0)
  set(nanobind_ROOT ${CMAKE_BINARY_DIR}/nanobind/nanobind/cmake)
endif()
find_package(nanobind CONFIG REQUIRED)

set(package ${CMAKE_BINARY_DIR}/python/tircheck)
file(GLOB python_sources CONFIGURE_DEPENDS python/*.cc)
nanobind_add_module(_native NB_STATIC NB_SUPPRESS_WARNINGS NOSTRIP ${python_sources})
tircheck_group_by_folder(_native ${python_sources})
target_compile_definitions(_native PRIVATE TIRCHECK_VERSION="${PROJECT_VERSION}")
target_link_libraries(_native PRIVATE tircheck_backends tircheck_gate tircheck_opt tircheck_standalone)
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})

file(MAKE_DIRECTORY ${package})
file(GLOB package_files RELATIVE ${PROJECT_SOURCE_DIR}/python/tircheck CONFIGURE_DEPENDS python/tircheck/*.*)
foreach(name ${package_files})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/tircheck/${name} ${package}/${name} SYMBOLIC)
endforeach()

if(SKBUILD)
  # pip puts the package in lib/pythonX.Y/site-packages, and our copy of Z3 in lib/tircheck, or with --target both in
  # one folder.
  set_target_properties(_native PROPERTIES INSTALL_RPATH "$ORIGIN/../../../tircheck;$ORIGIN/../lib/tircheck")
  install(TARGETS _native LIBRARY DESTINATION tircheck)
endif()
