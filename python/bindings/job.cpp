// Carries options, and their descriptions, between Python and a schema.
#include "job.h"

#include <algorithm>

#include "subpix/io/field_file.h"

namespace subpix::python {
namespace {

using namespace nb::literals;
using workflow::Option;
using workflow::Value;

/// These are in the order of Option::Type.
constexpr std::array kTypeNames = {"on_off", "integer",  "number",      "text",  "size",
                                   "sizes",  "numbers",  "number_rows", "names", "sample_type",
                                   "dates",  "duration", "raster",      "path",  "output"};

/// Text comes as bytes, since file names need not be UTF-8.
Value value_from(nb::handle object) {
  if (nb::isinstance<nb::bool_>(object)) return {nb::cast<bool>(object)};
  if (nb::isinstance<nb::float_>(object)) return {nb::cast<double>(object)};
  if (nb::isinstance<nb::bytes>(object)) return {text_of(nb::cast<nb::bytes>(object))};
  if (nb::isinstance<nb::list>(object)) {
    Value::List list;
    for (const nb::handle item : object) list.items.push_back(value_from(item));
    return {list};
  }
  // An integer that is too long for 64 bits goes as its digits, and the option says whether it fits.
  if (Index integer = 0; nb::try_cast(object, integer, false)) return {integer};
  return {std::string(nb::str(object).c_str())};
}

nb::object default_in_python(const Value& value) {
  if (const auto* on = std::get_if<bool>(&value.content)) return nb::bool_(*on);
  if (const auto* integer = std::get_if<Index>(&value.content)) return nb::int_(*integer);
  if (const auto* real = std::get_if<double>(&value.content)) return nb::float_(*real);
  if (const auto* text = std::get_if<std::string>(&value.content)) return nb::cast(*text);
  const auto* list = std::get_if<Value::List>(&value.content);
  if (list == nullptr) return nb::none();
  nb::list items;
  for (const Value& item : list->items) items.append(default_in_python(item));
  return nb::tuple(items);
}

/// Each tuple has the fields of Python's Option.
nb::list describe_options(const Job& job) {
  nb::list all;
  for (const Option& option : job.schema) {
    nb::list types;
    for (const Option::Type type : option.types) types.append(kTypeNames.at(static_cast<std::size_t>(type)));
    all.append(nb::make_tuple(option.name, types, option.words, default_in_python(option.default_value),
                              option.positional, option.placeholder));
  }
  return all;
}

/// Returns an option's help, its default as help shows it, and its group's heading.
std::array<std::string, 3> help_of(const Job& job, const std::string& name, bool in_flags) {
  const Option& option = job.option(name);
  const Diagnostic::Spelling spelling = in_flags ? workflow::as_flag : as_keyword;
  return {workflow::respelt(option.meaning(), spelling), workflow::respelt(option.shown_default, spelling),
          workflow::respelt(option.group, spelling)};
}

/// Returns the name, the text and whether that names a file, for each value that bears on the result.
nb::list given_options(const Job& job) {
  nb::list all;
  for (const Option& option : job.schema) {
    if (option.effect != Option::Effect::result) continue;
    for (const Value& value : option.given()) {
      const std::string text = to_string(value);
      const bool file =
          std::holds_alternative<io::Input>(value.content) || option.takes(Option::Type::output);
      all.append(nb::make_tuple(option.name, nb::bytes(text.data(), text.size()), file));
    }
  }
  return all;
}

void lend(const Job& job, const std::string& name, const std::string& label, std::shared_ptr<io::Array> array,
          std::shared_ptr<io::FieldFile> field) {
  io::Input input(label);
  input.array = std::move(array);
  input.field = std::move(field);
  job.option(name).set({input});
}

}  // namespace

const Option& Job::option(const std::string& name) const {
  const Option* found = workflow::find_option(schema, name);
  if (found == nullptr) throw InputError("there is no option " + name);
  return *found;
}

std::string as_keyword(std::string_view option, std::string_view value) {
  std::string keyword(option);
  std::ranges::replace(keyword, '-', '_');
  if (value.empty()) return keyword;
  const char* quote = value.find_first_not_of("0123456789.") == std::string_view::npos ? "" : "\"";
  return keyword.append("=").append(quote).append(value).append(quote);
}

void bind_job(nb::module_& module) {
  nb::class_<Job>(module, "Job")
      .def("options", describe_options)
      .def("help", help_of, "name"_a, "in_flags"_a = false)
      .def("given", given_options)
      .def(
          "set",
          [](const Job& job, const std::string& name, nb::handle value) {
            job.option(name).set(value_from(value));
          },
          "name"_a, "value"_a)
      .def("lend", lend, "name"_a, "label"_a, "array"_a = nb::none(), "field"_a = nb::none())
      .def("cancel", [](Job& job) { job.cancelled = true; })
      .def_prop_ro("done", [](const Job& job) { return job.done.load(); });
}

}  // namespace subpix::python
