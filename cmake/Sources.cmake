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

  set(units)
  foreach(source ${sources})
    # Highway compiles a kernel for each instruction set by including its file in itself.
    file(STRINGS ${source} includes_itself REGEX "^#define HWY_TARGET_INCLUDE")
    if(includes_itself OR NOT SUBPIX_UNITY)
      target_sources(${target} PRIVATE ${source})
      continue()
    endif()
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET source EXTENSION extension)
    cmake_path(SET unit NORMALIZE ${CMAKE_CURRENT_BINARY_DIR}/unity/${folder}/all${extension})
    cmake_path(GET unit PARENT_PATH unit_folder)
    # A relative path lets ccache serve clones in other folders.
    file(RELATIVE_PATH path ${unit_folder} ${CMAKE_CURRENT_SOURCE_DIR}/${source})
    string(MAKE_C_IDENTIFIER ${unit} key)
    string(APPEND text_${key} "#include \"${path}\"\n")
    list(APPEND units ${unit})
  endforeach()

  list(REMOVE_DUPLICATES units)
  foreach(unit ${units})
    string(MAKE_C_IDENTIFIER ${unit} key)
    file(CONFIGURE OUTPUT ${unit} CONTENT "${text_${key}}")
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
