#include "io/metadata/valid_text.h"

#include <nlohmann/json.hpp>

namespace subpix::io {

std::string valid_utf8(const std::string& bytes) {
  using nlohmann::json;
  return json::parse(json(bytes).dump(-1, ' ', false, json::error_handler_t::replace)).get<std::string>();
}

std::string valid_xml(const std::string& bytes) {
  const std::string valid = valid_utf8(bytes);
  std::string text;
  for (std::string_view rest = valid; !rest.empty();) {
    const unsigned char first = rest.front();
    const bool control = first < ' ' && first != '\t' && first != '\n' && first != '\r';
    const bool non_character = rest.starts_with("\uFFFE") || rest.starts_with("\uFFFF");
    text += control || non_character ? "\uFFFD" : rest.substr(0, 1);
    rest.remove_prefix(non_character ? 3 : 1);
  }
  return text;
}

}  // namespace subpix::io
