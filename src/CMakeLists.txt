file(GLOB core_sources CONFIGURE_DEPENDS
     base/*.cpp ir/*.cpp dsl/*.cpp collective/*.cpp ops/*.cpp emit/*.cpp runtime/*.cpp backend/check/*.cpp array/*.cpp
     dynamic/*.cpp)
add_library(upsweep SHARED ${core_sources})
add_library(upsweep::upsweep ALIAS upsweep)
target_compile_features(upsweep PUBLIC cxx_std_20)
target_include_directories(upsweep PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                          $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}> PRIVATE .)
target_include_directories(upsweep SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_compile_definitions(upsweep PRIVATE UPSWEEP_VERSION="${PROJECT_VERSION}")
target_compile_options(upsweep PRIVATE -fno-semantic-interposition)
target_link_libraries(upsweep PRIVATE fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(upsweep PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

# For the modules and the tests, which see the library's private headers.
add_library(upsweep-internal INTERFACE)
target_include_directories(upsweep-internal INTERFACE .)
target_link_libraries(upsweep-internal INTERFACE upsweep fmt::fmt)

# What the command and the tests hold every operation to.
file(GLOB catalog_sources CONFIGURE_DEPENDS catalog/*.cpp)
add_library(upsweep-catalog STATIC EXCLUDE_FROM_ALL ${catalog_sources})
target_compile_options(upsweep-catalog PRIVATE -O1)
target_link_libraries(upsweep-catalog PUBLIC upsweep-internal Threads::Threads)

# A module is installed with a path to the library folders given after its name.
function(add_device_module name)
  add_library(upsweep-${name} MODULE backend/${name}/backend.cpp)
  target_link_libraries(upsweep-${name} PRIVATE upsweep-internal)
  set_target_properties(upsweep-${name} PROPERTIES INSTALL_RPATH "$ORIGIN;${ARGN}")
  install(TARGETS upsweep-${name} DESTINATION ${CMAKE_INSTALL_LIBDIR})
endfunction()

if(LLVM_LIBRARY AND TBB_FOUND)
  add_device_module(cpu ${llvm_library_dir})
  target_sources(upsweep-cpu PRIVATE backend/cpu/jit.cpp)
  target_include_directories(upsweep-cpu SYSTEM PRIVATE ${llvm_include_dir})
  target_link_libraries(upsweep-cpu PRIVATE ${LLVM_LIBRARY} TBB::tbb)
  message(STATUS "Upsweep: the cpu device uses LLVM ${llvm_version}")
else()
  message(STATUS "Upsweep: no cpu device. It needs LLVM 15 or newer and oneTBB (llvm-19-dev, libtbb-dev).")
endif()

if(NVRTC_INCLUDE_DIR AND NVRTC_LIBRARY)
  add_library(upsweep-nvrtc OBJECT backend/cuda/nvrtc.cpp)
  set_target_properties(upsweep-nvrtc PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_include_directories(upsweep-nvrtc SYSTEM PRIVATE ${NVRTC_INCLUDE_DIR})
  target_link_libraries(upsweep-nvrtc PUBLIC upsweep-internal ${NVRTC_LIBRARY})
  # NVRTC opens its built-ins by name alone, which finds nothing in a wheel's folder unless they are loaded already.
  cmake_path(GET NVRTC_LIBRARY PARENT_PATH nvrtc_library_dir)
  file(GLOB nvrtc_builtins ${nvrtc_library_dir}/libnvrtc-builtins.so.*)
  list(POP_FRONT nvrtc_builtins nvrtc_builtin)
  target_link_libraries(upsweep-nvrtc PUBLIC -Wl,--push-state,--no-as-needed ${nvrtc_builtin} -Wl,--pop-state)
endif()
if(TARGET upsweep-nvrtc AND CUDA_INCLUDE_DIR AND CUDA_DRIVER_LIBRARY)
  add_device_module(cuda ${nvrtc_library_dir})
  target_include_directories(upsweep-cuda SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
  target_link_libraries(upsweep-cuda PRIVATE upsweep-nvrtc ${CUDA_DRIVER_LIBRARY})
  message(STATUS "Upsweep: the cuda device uses ${NVRTC_LIBRARY}")
else()
  message(STATUS "Upsweep: no cuda device. It needs NVRTC, cuda.h, and NVIDIA's driver or its stub.")
endif()
