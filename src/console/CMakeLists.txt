# The web console: the files of page/, as bytes in the binary.
file(GLOB page CONFIGURE_DEPENDS page/*.html page/*.css page/*.js page/*.svg)
add_custom_command(OUTPUT files.cc
                   COMMAND ${CMAKE_COMMAND} "-DFILES=${page}" -DOUTPUT=files.cc
                           -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
                   DEPENDS ${page} embed.cmake
                   VERBATIM)
add_library(watchkv_console STATIC ${CMAKE_CURRENT_BINARY_DIR}/files.cc)
target_include_directories(watchkv_console PUBLIC ${PROJECT_SOURCE_DIR}/src)
