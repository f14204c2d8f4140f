find_package(benchmark REQUIRED)

add_library(benchmark_shapes STATIC model_shapes.cc shapes.cc)
target_link_libraries(benchmark_shapes PUBLIC copyproof::formats fmt::fmt)

add_executable(write_shape write_shape.cc)
target_link_libraries(write_shape PRIVATE benchmark_shapes)

add_executable(benchmarks benchmarks.cc)
target_link_libraries(benchmarks PRIVATE benchmark_shapes copyproof::fuzz benchmark::benchmark)

foreach(target benchmark_shapes write_shape benchmarks)
  copyproof_warnings(${target})
endforeach()
