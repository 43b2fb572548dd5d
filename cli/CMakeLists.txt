add_library(upsweep-formats STATIC columns.cpp npy.cpp text.cpp)
target_link_libraries(upsweep-formats PUBLIC upsweep-catalog)

add_executable(upsweep-cli main.cpp devices.cpp emit.cpp files.cpp flags.cpp large.cpp operation.cpp output.cpp plot.cpp
                           progress.cpp)
target_link_libraries(upsweep-cli PRIVATE upsweep-formats)
target_include_directories(upsweep-cli SYSTEM PRIVATE ${CLI11_INCLUDE_DIR})
# Parsing flags takes no time, and optimising CLI11 takes a lot.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0 COMPILE_DEFINITIONS UPSWEEP_VERSION="${PROJECT_VERSION}")
file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(upsweep-cli PROPERTIES OUTPUT_NAME upsweep INSTALL_RPATH $ORIGIN/${to_libraries})
install(TARGETS upsweep-cli)
