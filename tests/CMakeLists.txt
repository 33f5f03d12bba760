find_package(GTest QUIET)
if(NOT TARGET GTest::gmock)
  tircheck_fetch(googletest google/googletest v1.18.0)
endif()
tircheck_headers(eigen Eigen/Core eigen-mirror/eigen 5.0.1 .)

# What the tests share with the tools.
set(support generator.cc mutator.cc second_opinion.cc)
add_library(tircheck_test_support STATIC ${support})
tircheck_group_by_folder(tircheck_test_support ${support})
target_compile_options(tircheck_test_support PRIVATE -O1)
target_link_libraries(tircheck_test_support PUBLIC tircheck_fuzz)

add_executable(tircheck_mutants tools/mutants.cc ${PROJECT_SOURCE_DIR}/cli/pair_lists.cc)
target_compile_options(tircheck_mutants PRIVATE -O1)
target_link_libraries(tircheck_mutants PRIVATE tircheck_test_support tircheck::cli11 tircheck::rapidjson Threads::Threads)

# Only Clang links it, but clang-tidy needs to know how it is compiled.
add_executable(tircheck_reader_fuzzer EXCLUDE_FROM_ALL tools/reader_fuzzer.cc)
target_link_libraries(tircheck_reader_fuzzer PRIVATE tircheck_ir)
target_link_options(tircheck_reader_fuzzer PRIVATE -fsanitize=fuzzer)

file(GLOB sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *.cc)
list(REMOVE_ITEM sources ${support})
add_executable(tircheck_tests ${sources})
tircheck_group_by_folder(tircheck_tests ${sources})
set_property(SOURCE fuzz_test.cc PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_options(tircheck_tests PRIVATE -O1)
target_compile_definitions(tircheck_tests PRIVATE TIRCHECK_TESTS="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(tircheck_tests PRIVATE tircheck_test_support tircheck::eigen
                      $<TARGET_NAME_IF_EXISTS:rapidcheck_gtest> GTest::gmock GTest::gtest_main)
