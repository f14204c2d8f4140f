function(copyproof_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wno-missing-field-initializers
                         $<$<BOOL:${COPYPROOF_WERROR}>:-Werror>)
endfunction()

# Speeds up the further builds that CI makes. The release build goes without, so that it shows a missing #include.
function(copyproof_precompile target)
  if(COPYPROOF_PRECOMPILE)
    target_precompile_headers(${target} PRIVATE <algorithm> <array> <chrono> <filesystem> <functional> <map> <memory>
                              <numeric> <optional> <ranges> <set> <span> <sstream> <string> <unordered_map> <variant>
                              <vector> <fmt/format.h> <fmt/ranges.h> ${ARGN})
  endif()
endfunction()

# Makes the .cc files of the current folder the library copyproof::<name>.
function(copyproof_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  add_library(copyproof_${name} STATIC ${sources})
  add_library(copyproof::${name} ALIAS copyproof_${name})
  set_target_properties(copyproof_${name} PROPERTIES EXPORT_NAME ${name})
  target_compile_features(copyproof_${name} PUBLIC cxx_std_20)
  target_include_directories(copyproof_${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
  target_link_libraries(copyproof_${name} PRIVATE fmt::fmt)
  copyproof_warnings(copyproof_${name})
  copyproof_precompile(copyproof_${name})
endfunction()
