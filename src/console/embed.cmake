# Writes the definitions for files.h. Usage: cmake -DFILES=LIST -DOUTPUT=FILE -P embed.cmake
foreach(path ${FILES})
  file(SHA256 ${path} digest)
  string(SHA256 edition "${edition}${digest}")
endforeach()
string(SUBSTRING ${edition} 0 16 edition)

foreach(path ${FILES})
  cmake_path(GET path FILENAME name)
  file(READ ${path} text)
  string(REPLACE "@EDITION@" ${edition} text "${text}")
  string(APPEND rows "    {\"${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()

file(WRITE ${OUTPUT} "#include \"console/files.h\"

namespace watchkv::console {

constexpr File kFiles[] = {
${rows}};

std::span<const File> Files() { return kFiles; }
std::string_view Edition() { return \"${edition}\"; }

}  // namespace watchkv::console
")
