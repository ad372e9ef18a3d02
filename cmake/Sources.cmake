# subpix_sources(TARGET FOLDER...) adds every source under each folder to the target.
#
# The sources of one folder are compiled as one unit, since most of a small file's time goes into the headers and
# templates that its neighbours use too. Two files of a folder therefore cannot give one name to different things,
# even in unnamed namespaces. -DSUBPIX_UNITY=OFF compiles each file alone, for quick edits and for editors.
#
# Sources under a `cuda` folder need nvcc, and `no_cuda.cpp` takes their place in a build without it.
option(SUBPIX_UNITY "Compile the sources of each folder as one unit" ON)

function(subpix_sources target)
  list(TRANSFORM ARGN REPLACE ".+" "\\0/*.cpp;\\0/*.cu" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${patterns})
  if(SUBPIX_HAS_CUDA)
    list(FILTER sources EXCLUDE REGEX "no_cuda\\.cpp$")
  else()
    list(FILTER sources EXCLUDE REGEX "(^|/)cuda/")
  endif()

  if(NOT SUBPIX_UNITY)
    target_sources(${target} PRIVATE ${sources})
    return()
  endif()

  set(units)
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET source EXTENSION extension)
    cmake_path(SET unit NORMALIZE ${CMAKE_CURRENT_BINARY_DIR}/unity/${folder}/all${extension})
    cmake_path(GET unit PARENT_PATH unit_folder)
    # A relative path lets ccache serve clones in other folders.
    file(RELATIVE_PATH path ${unit_folder} ${CMAKE_CURRENT_SOURCE_DIR}/${source})
    string(MAKE_C_IDENTIFIER ${unit} key)
    file(STRINGS ${source} includes_itself REGEX "^#define HWY_TARGET_INCLUDE")
    if(includes_itself)
      string(APPEND simd_${key} "#include \"${path}\"\n")
    else()
      string(APPEND text_${key} "#include \"${path}\"\n")
    endif()
    list(APPEND units ${unit})
  endforeach()

  list(REMOVE_DUPLICATES units)
  foreach(unit ${units})
    string(MAKE_C_IDENTIFIER ${unit} key)
    set(text "${text_${key}}")
    if(simd_${key})
      # Highway compiles kernels for each instruction set by including a file in itself. Here that file is the whole
      # unit, whose name is set again after the kernels' sources have each set their own.
      file(RELATIVE_PATH name ${CMAKE_CURRENT_BINARY_DIR} ${unit})
      set(self "#undef HWY_TARGET_INCLUDE\n#define HWY_TARGET_INCLUDE \"${name}\"\n")
      set(text "${self}#include <hwy/foreach_target.h>\n${simd_${key}}${self}#if HWY_ONCE\n${text}#endif\n")
      target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
    endif()
    file(CONFIGURE OUTPUT ${unit} CONTENT "${text}")
    target_sources(${target} PRIVATE ${unit})
  endforeach()
endfunction()

# subpix_optimise_only(TARGET FOLDER...) leaves the sources of those folders at the build's own level of
# optimisation. The target's other sources get -O1 in a release and -O0 under the sanitizers, to compile sooner.
function(subpix_optimise_only target)
  list(JOIN ARGN "|" folders)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources EXCLUDE REGEX "(^|/)(${folders})/[^/]+$")
  set_property(SOURCE ${sources} APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O1> $<$<CONFIG:Debug>:-O0>)
endfunction()
