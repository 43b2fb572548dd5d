# The tokenizer's default input: the compiler's own standard headers, preprocessed.
set(standard_headers ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/standard_headers.ii)
file(CONFIGURE OUTPUT standard_headers.cpp CONTENT "#include <bits/stdc++.h>\n")
file(MAKE_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
add_custom_command(OUTPUT ${standard_headers} COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -E -P standard_headers.cpp -o ${standard_headers})

add_executable(tokenize tokenize/main.cpp ${standard_headers})
target_link_libraries(tokenize PRIVATE upsweep::upsweep)

add_executable(label-cdf label_cdf.cpp)
target_link_libraries(label-cdf PRIVATE upsweep::upsweep)

add_executable(node-sums node_sums.cpp)
target_link_libraries(node-sums PRIVATE upsweep::upsweep)

add_executable(breadth-first breadth_first.cpp)
target_link_libraries(breadth-first PRIVATE upsweep::upsweep)

add_executable(bvh bvh.cpp)
target_link_libraries(bvh PRIVATE upsweep::upsweep)

add_executable(top-customers top_customers.cpp)
target_link_libraries(top-customers PRIVATE upsweep::upsweep)

if(TARGET upsweep-vulkan)
  add_executable(vulkan-culling vulkan/main.cpp)
  target_link_libraries(vulkan-culling PRIVATE upsweep::upsweep Vulkan::Vulkan)
endif()

if(has_nvcc)
  add_executable(cuda-pipeline cuda_pipeline.cu)
  target_compile_options(cuda-pipeline PRIVATE -std=c++20) # CMake before 3.25.2 lacks the flag.
  target_link_libraries(cuda-pipeline PRIVATE upsweep::upsweep)
endif()
