include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/upsweep)
install(TARGETS upsweep EXPORT upsweep)
install(DIRECTORY include/upsweep TYPE INCLUDE)
install(EXPORT upsweep NAMESPACE upsweep:: FILE upsweep-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(upsweep-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/upsweep-config-version.cmake DESTINATION ${package_dir})
