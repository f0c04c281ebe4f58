# Jobs of several ranks. They keep every core busy, so they run alone.
if(NOT MKI_MPI OR NOT MKI_MPI_LIBRARY OR NOT MKI_MPI_INCLUDE_DIR)
  return()
endif()
cmake_path(GET MKI_MPI_LIBRARY PARENT_PATH mpi_folder)
find_program(MKI_MPIEXEC mpiexec HINTS ${mpi_folder}/../bin)
if(NOT MKI_MPIEXEC)
  return()
endif()

# Both are preloaded. The second passes for an MPI that is too old, since it has none of the functions.
foreach(name mki_patient_mpi mki_unusable_mpi)
  add_library(${name} SHARED patient_mpi.cpp)
  target_link_libraries(${name} PRIVATE ${CMAKE_DL_LIBS})
endforeach()
set_target_properties(mki_unusable_mpi PROPERTIES OUTPUT_NAME mpi SOVERSION 12
                                                  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

mki_add_test(ranks_test NO_REGISTER SOURCES ranks_test.cpp LIBRARIES ${MKI_MPI_LIBRARY})
target_include_directories(ranks_test SYSTEM PRIVATE ${MKI_MPI_INCLUDE_DIR})

find_package(Python3 REQUIRED COMPONENTS Interpreter)
set(tests ${CMAKE_CURRENT_SOURCE_DIR})
if(MKI_SANITIZE) # this one reaches every path of the kernels, and the others are slow
  string(APPEND tests /test_command_jobs.py::test_a_host_with_its_own_mpi)
endif()
add_test(NAME collectives_test COMMAND Python3::Interpreter -m pytest -q ${tests})
set_tests_properties(collectives_test PROPERTIES RUN_SERIAL ON
                     ENVIRONMENT "MKI_BUILD=${PROJECT_BINARY_DIR};MKI_MPIEXEC=${MKI_MPIEXEC}")
if(MKI_SANITIZE)
  set_tests_properties(collectives_test PROPERTIES ENVIRONMENT_MODIFICATION MKI_TEST_FULL=unset:)
endif()
