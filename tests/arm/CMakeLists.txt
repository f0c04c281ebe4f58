# The x86 side of `./dev test --arm`, which alone builds it.
add_executable(mki_golden_cases EXCLUDE_FROM_ALL golden_cases.cpp)
mki_configure_target(mki_golden_cases)
target_link_libraries(mki_golden_cases PRIVATE mki_test_utils)
add_dependencies(mki_golden_cases mki_goldens)
