#include "workflow/schema/builder.h"

#include <algorithm>

namespace subpix::workflow {

Option& SchemaBuilder::add_custom(const std::string& name, const std::string& placeholder,
                                  std::vector<Type> types, const std::string& help,
                                  std::function<void(const Value&)> assign, std::function<Value()> value) {
  Option& option = schema_.emplace_back(Option{name, placeholder, help, group_, std::move(types)});
  option.default_value = value();
  option.shown_default = to_string(option.default_value);
  option.assign = std::move(assign);
  option.value = std::move(value);
  return option;
}

Option& SchemaBuilder::add_words(const std::string& name, const std::vector<std::string>& words,
                                 const std::string& help, std::function<void(std::size_t)> choose,
                                 std::function<Value()> value) {
  std::string listed;
  for (const std::string& one : words) listed += (listed.empty() ? "" : "|") + one;
  const auto assign = [words, listed, choose = std::move(choose)](const Value& given) {
    const auto found = std::ranges::find(words, to_string(given));
    require(found != words.end(), "one of " + listed);
    choose(found - words.begin());
  };
  Option& option = add_custom(name, listed, {}, help, assign, std::move(value));
  option.words = words;
  return option;
}

Option& SchemaBuilder::add_switch(const std::string& name, bool& target, const std::string& help,
                                  bool when_on) {
  const auto assign = [&target, when_on](const Value& value) {
    require(std::holds_alternative<bool>(value.content), "true or false");
    target = std::get<bool>(value.content) == when_on;
  };
  Option& option = add_custom(name, "", {Type::on_off}, help, assign,
                              [&target, when_on] { return Value{target == when_on}; });
  option.shown_default.clear();
  return option;
}

Option& SchemaBuilder::add_path(const std::string& name, const std::string& placeholder, std::string& target,
                                Type type, const std::string& help) {
  Option& option = add(name, placeholder, target, help);
  option.types = {type};
  return option;
}

Option& SchemaBuilder::add_images(std::vector<io::Input>& target, const std::string& help) {
  Option& option = add_custom(
      "image", "IMAGE", {Type::raster}, help,
      [&target](const Value& value) { target.push_back(as<io::Input>(value)); },
      [&target] { return value_of(target); });
  option.positional = option.required = option.repeats = true;
  return option;
}

Option& SchemaBuilder::add_output(io::Output& target, const std::string& help) {
  Option& option = add("output", "FILE", target, help);
  option.letter = 'o';
  option.required = true;
  option.effect = Option::Effect::none;
  return option;
}

void SchemaBuilder::add_ranges(std::initializer_list<OptionRange> ranges) {
  for (const OptionRange& range : ranges)
    schema_.at(std::ranges::find(schema_, range.option, &Option::name) - schema_.begin()).range =
        range.words();
}

}  // namespace subpix::workflow
