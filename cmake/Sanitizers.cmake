# ASan and UBSan, for the `sanitize` preset. That names Clang, whose instrumented kernels run several times as fast as
# GCC's. GCC works too.

set(sanitizers -fsanitize=address,undefined,vptr -fno-sanitize-recover=all)
add_compile_options(${sanitizers} -fno-omit-frame-pointer)
add_link_options(${sanitizers})
add_compile_definitions(_GLIBCXX_ASSERTIONS)

if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  # Both compilers then make the same checks. Warnings are left to the release build.
  add_compile_options(-fno-sanitize=float-cast-overflow,function -fsanitize-address-use-after-return=never -w)
  # ccache 4.7 reads the list only under this older name of the flag.
  add_compile_options(-fsanitize-blacklist=${CMAKE_CURRENT_LIST_DIR}/sanitizer_ignorelist.txt)
  # The portable kernels then have one lane, as they do from Debian 12's GCC. Four emulated lanes take minutes to compile.
  add_compile_definitions(HWY_BROKEN_EMU128=1)
endif()
