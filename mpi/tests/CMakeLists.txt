find_package(GTest REQUIRED)

add_executable(upsweep-mpi-tests errors_test.cpp main.cpp operations_test.cpp traffic_test.cpp
                                 ${PROJECT_SOURCE_DIR}/tests/support.cpp)
target_compile_options(upsweep-mpi-tests PRIVATE -O0 -Wno-sign-compare)
target_include_directories(upsweep-mpi-tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(upsweep-mpi-tests PRIVATE upsweep::mpi upsweep-catalog GTest::gtest)
target_link_options(upsweep-mpi-tests PRIVATE LINKER:--as-needed)

# Lets Open MPI run as root and on few cores, and keeps it to shared memory and the loopback interface.
set(environment
    UPSWEEP_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_mpi_yield_when_idle=1
    OMPI_MCA_plm=isolated OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader
    OMPI_MCA_btl_vader_single_copy_mechanism=none PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe)
set(launch ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG})

foreach(ranks 1 2 3 4)
  add_test(NAME mpi.ranks_${ranks} COMMAND ${launch} ${ranks} $<TARGET_FILE:upsweep-mpi-tests> --gtest_brief)
  # One at a time, so that each finds the kernels of the one before in the cache.
  set_tests_properties(mpi.ranks_${ranks} PROPERTIES ENVIRONMENT "${environment}" RESOURCE_LOCK mpi TIMEOUT 600)
endforeach()

add_test(NAME mpi.package COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/package.sh ${PROJECT_BINARY_DIR} ${launch} 3)
set_tests_properties(mpi.package PROPERTIES ENVIRONMENT "${environment};CXX=${CMAKE_CXX_COMPILER}" TIMEOUT 600)
