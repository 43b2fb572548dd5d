add_executable(upsweep-bench main.cpp harness.cpp limits.cpp vulkan_suite.cpp)
target_link_libraries(upsweep-bench PRIVATE upsweep::upsweep fmt::fmt)
set_source_files_properties(limits.cpp PROPERTIES COMPILE_DEFINITIONS
                            "UPSWEEP_COMPILER=\"${CMAKE_CXX_COMPILER}\";UPSWEEP_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"")
add_dependencies(upsweep-bench tokenize)

# A target only so that it is linted.
add_library(five-operations OBJECT five_operations.cpp)
target_link_libraries(five-operations PRIVATE upsweep::upsweep)

if(TARGET upsweep-cpu)
  target_sources(upsweep-bench PRIVATE cpu_suite.cpp)
  set_source_files_properties(cpu_suite.cpp PROPERTIES COMPILE_OPTIONS "-O3;-march=native;-fopenmp-simd")
  target_compile_definitions(upsweep-bench PRIVATE UPSWEEP_BENCH_CPU)
  target_link_libraries(upsweep-bench PRIVATE TBB::tbb)
  find_package(hwy CONFIG QUIET)
  if(hwy_FOUND)
    target_compile_definitions(upsweep-bench PRIVATE UPSWEEP_BENCH_VQSORT)
    target_link_libraries(upsweep-bench PRIVATE hwy::hwy_contrib hwy::hwy)
  else()
    message(STATUS "Upsweep: the benchmark has no cpu/sort/keys. Its peer needs Highway (libhwy-dev).")
  endif()
endif()

if(has_nvcc)
  add_library(cub-peers STATIC cub_peers.cu cub_histograms.cu cub_chain.cu cub_keyed.cu cub_segments.cu cub_sort.cu cub_sweep.cu pinned_copy.cu plain_kernels.cu)
  set_target_properties(cub-peers PROPERTIES CUDA_STANDARD 20)
  target_compile_options(cub-peers PRIVATE -std=c++20 --expt-relaxed-constexpr --extended-lambda) # CMake before 3.25.2 lacks the flag.
  target_sources(upsweep-bench PRIVATE cuda_suite.cpp cuda_chain.cpp cuda_histograms.cpp cuda_keyed.cpp cuda_scatter.cpp cuda_segments.cpp cuda_sort.cpp cuda_streamed.cpp cuda_sweep.cpp)
  target_compile_definitions(upsweep-bench PRIVATE UPSWEEP_BENCH_CUDA)
  target_link_libraries(upsweep-bench PRIVATE cub-peers)
endif()

foreach(module cpu cuda vulkan)
  if(TARGET upsweep-${module})
    add_dependencies(upsweep-bench upsweep-${module})
  endif()
endforeach()
