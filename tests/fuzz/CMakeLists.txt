# Each NAME_fuzz.cc is a target. Its line "// Needs: ..." names what it is linked with: rooms,
# libraries and single source files.
file(GLOB targets CONFIGURE_DEPENDS *_fuzz.cc)

function(watchkv_link_needs program file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(STRINGS ${file} line REGEX "^// Needs: ")
  string(REPLACE "// Needs: " "" line "${line}")
  separate_arguments(needs UNIX_COMMAND "${line}")
  target_sources(${program} PRIVATE ${file})
  foreach(need base ${needs})
    if(need MATCHES "\\.cc$")
      target_sources(${program} PRIVATE ${PROJECT_SOURCE_DIR}/${need})
    elseif(TARGET watchkv_${need})
      target_link_libraries(${program} PRIVATE watchkv_${need})
    else()
      target_link_libraries(${program} PRIVATE ${need})
    endif()
  endforeach()
endfunction()

add_executable(watchkv_fuzz_test replay_test.cc target.cc)
target_link_libraries(watchkv_fuzz_test PRIVATE GTest::gtest_main)
target_compile_definitions(watchkv_fuzz_test PRIVATE
                           WATCHKV_FUZZ_FINDINGS="${CMAKE_CURRENT_SOURCE_DIR}/findings")
foreach(file ${targets})
  watchkv_link_needs(watchkv_fuzz_test ${file})
endforeach()

add_library(fuzz_entry OBJECT libfuzzer.cc)
target_link_libraries(fuzz_entry PRIVATE watchkv_base)

# The preset's -fclang-abi-compat makes clang name Abseil's templates as Debian's library does.
if(WATCHKV_FUZZ)
  target_sources(fuzz_entry PRIVATE target.cc)
  foreach(file ${targets})
    get_filename_component(program ${file} NAME_WE)
    add_executable(${program})
    target_link_libraries(${program} PRIVATE fuzz_entry -fsanitize=fuzzer)
    watchkv_link_needs(${program} ${file})
  endforeach()
endif()
