# The other files here pin a released surface, and are never edited. They see only what a user sees.
add_executable(surface surface.cpp)
target_compile_options(surface PRIVATE -O0)
target_link_libraries(surface PRIVATE upsweep::upsweep)
if(TARGET upsweep-mpi)
  target_compile_definitions(surface PRIVATE SURFACE_HAS_MPI)
  target_link_libraries(surface PRIVATE upsweep::mpi)
endif()
if(TARGET upsweep-vulkan)
  target_compile_definitions(surface PRIVATE SURFACE_HAS_VULKAN)
  target_link_libraries(surface PRIVATE Vulkan::Headers)
endif()

add_test(NAME surface.cpp COMMAND surface)
# Open MPI runs as one process, with no daemon and no network.
set_property(TEST surface.cpp PROPERTY ENVIRONMENT ${own_cache} OMPI_MCA_ess_singleton_isolated=1 OMPI_MCA_pml=ob1
                                                   OMPI_MCA_btl=self)

add_test(NAME surface.command COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/surface.sh $<TARGET_FILE:upsweep-cli>)
set_property(TEST surface.command PROPERTY ENVIRONMENT ${own_cache})

if(UPSWEEP_PYTHON)
  add_test(NAME surface.python COMMAND ${Python_EXECUTABLE} -B -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/surface.py)
  set_property(TEST surface.python PROPERTY ENVIRONMENT ${own_cache} PYTHONPATH=${PROJECT_BINARY_DIR}/python)
endif()
