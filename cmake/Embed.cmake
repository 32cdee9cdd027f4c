# Script mode: writes OUTPUT, which defines embedded_files() with the FILES under ROOT.
set(entries "")
list(LENGTH FILES count)
foreach(path IN LISTS FILES)
  file(READ ${ROOT}/${path} text)
  string(APPEND entries "{\"${path}\", R\"embedded(${text})embedded\"sv},\n")
endforeach()
file(WRITE ${OUTPUT} "#include <array>
#include \"base/embedded.hpp\"
std::span<const clpipe::EmbeddedFile> clpipe::embedded_files() {
using namespace std::string_view_literals;
static constexpr std::array<EmbeddedFile, ${count}> files{{
${entries}}};
return files;
}
")
