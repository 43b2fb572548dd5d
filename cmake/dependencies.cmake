# The core needs fmt and xxHash. Each device is built if what it needs is found.

find_package(fmt 8 QUIET)
find_path(XXHASH_INCLUDE_DIR xxhash.h)
if(NOT fmt_FOUND OR NOT XXHASH_INCLUDE_DIR)
  message(FATAL_ERROR "Upsweep needs fmt 8 or newer, and xxHash.\nFix: apt-get install libfmt-dev libxxhash-dev")
endif()
find_package(Threads REQUIRED)

find_path(CLI11_INCLUDE_DIR CLI/CLI.hpp)
if((UPSWEEP_CLI OR UPSWEEP_TESTS) AND NOT CLI11_INCLUDE_DIR)
  message(FATAL_ERROR "The upsweep command needs CLI11.\nFix: apt-get install libcli11-dev")
endif()

# llvm-config is asked, because LLVM's CMake package accepts one exact version and pulls in LLVM's own dependencies.
find_program(LLVM_CONFIG NAMES llvm-config-19 llvm-config-21 llvm-config-20 llvm-config-18 llvm-config-17
                               llvm-config-16 llvm-config-15 llvm-config NO_CACHE)
if(LLVM_CONFIG)
  execute_process(COMMAND ${LLVM_CONFIG} --version --includedir --libdir OUTPUT_VARIABLE llvm_facts)
  string(REPLACE "\n" ";" llvm_facts "${llvm_facts}")
  list(POP_FRONT llvm_facts llvm_version llvm_include_dir llvm_library_dir)
  if(llvm_version VERSION_GREATER_EQUAL 15 AND EXISTS ${llvm_include_dir}/llvm-c/LLJIT.h)
    find_library(LLVM_LIBRARY LLVM PATHS ${llvm_library_dir} NO_DEFAULT_PATH NO_CACHE)
  endif()
  if(LLVM_LIBRARY AND UPSWEEP_STATIC_LLVM)
    execute_process(COMMAND ${LLVM_CONFIG} --link-static --libfiles --system-libs orcjit passes irreader native
                    OUTPUT_VARIABLE llvm_archives COMMAND_ERROR_IS_FATAL ANY)
    separate_arguments(LLVM_LIBRARY UNIX_COMMAND "${llvm_archives}")
  endif()
endif()
find_package(TBB 2021 QUIET)

# A CUDA toolkit and NVIDIA's wheels lay their files out alike. CUDAToolkit_ROOT may name either.
set(cuda_roots ${CUDAToolkit_ROOT} $ENV{CUDAToolkit_ROOT} $ENV{CUDA_HOME} /usr/local/cuda)
if(SKBUILD) # The wheels that the build asked for match those of the extra `cuda`.
  list(TRANSFORM CMAKE_PREFIX_PATH APPEND /nvidia/cu13 OUTPUT_VARIABLE wheel_roots)
  list(PREPEND cuda_roots ${wheel_roots})
endif()
# These are not cached, so that a toolkit that is too old does not stand in the way of a later choice.
find_path(NVRTC_INCLUDE_DIR nvrtc.h HINTS ${cuda_roots} PATH_SUFFIXES include NO_CACHE)
find_path(CUDA_INCLUDE_DIR cuda.h HINTS ${cuda_roots} PATH_SUFFIXES include NO_CACHE)
find_path(NVTX_INCLUDE_DIR nvtx3/nvToolsExt.h HINTS ${cuda_roots} PATH_SUFFIXES include NO_CACHE)
find_library(NVRTC_LIBRARY NAMES libnvrtc.so.13 libnvrtc.so.12 NAMES_PER_DIR HINTS ${cuda_roots} PATH_SUFFIXES lib64 lib
             NO_CACHE)
set(cuda_version 0)
if(NVRTC_INCLUDE_DIR AND NVRTC_LIBRARY AND CUDA_INCLUDE_DIR)
  file(STRINGS ${CUDA_INCLUDE_DIR}/cuda.h cuda_version REGEX "^#define CUDA_VERSION ")
  string(REGEX MATCH "[0-9]+" cuda_version "${cuda_version}")
endif()

if(SKBUILD) # The Python package has no use for it.
  set(UPSWEEP_MPI OFF)
endif()
if(UPSWEEP_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI 3 QUIET COMPONENTS CXX)
endif()

find_package(Vulkan 1.3 QUIET)
# Debian's glslang package stops CMake unless the compiler that it lists is installed too.
if(Vulkan_FOUND AND Vulkan_GLSLANG_VALIDATOR_EXECUTABLE)
  find_package(SPIRV-Tools-opt CONFIG QUIET) # glslang's package links these without looking for them.
  find_package(SPIRV-Tools-link CONFIG QUIET)
  find_package(glslang CONFIG QUIET)
endif()
