cmake_minimum_required(VERSION 3.20)
project(gpuvar LANGUAGES CXX)

# The kernels are built once for each instruction set; gpuvar.device picks one at run time.
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS kernels/*.cu)
set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX)
find_package(Threads REQUIRED)

function(build_kernels name)
  add_library(${name} MODULE ${kernels} kernels/block/host.cpp)
  set_target_properties(${name} PROPERTIES PREFIX "" SUFFIX ".so" CXX_VISIBILITY_PRESET hidden)
  target_include_directories(${name} PRIVATE kernels)
  target_compile_features(${name} PRIVATE cxx_std_17)
  target_compile_options(${name} PRIVATE
    -O3 -fopenmp-simd -fno-math-errno -fno-trapping-math -fno-strict-aliasing -ffp-contract=fast
    -Wall -Wno-psabi ${ARGN})
  target_link_libraries(${name} PRIVATE Threads::Threads)
  install(TARGETS ${name} DESTINATION gpuvar_kernels)
endfunction()

build_kernels(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  build_kernels(avx2 -mavx2 -mfma)
  build_kernels(avx512 -mfma -mavx512f -mavx512dq -mavx512bw -mavx512vl)
endif()

# NVRTC compiles the same files on the user's GPU.
install(DIRECTORY kernels/ DESTINATION gpuvar_kernels)
