// Builds a schema by binding each option to its member of a request.
#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "core/option_ranges.h"
#include "subpix/workflow/cameras.h"
#include "subpix/workflow/offsets.h"
#include "subpix/workflow/resample.h"
#include "workflow/schema/values.h"

namespace subpix::workflow {

/// Each method returns the option that it added, so that the caller can adjust it before adding the next.
/// What a member holds when it is bound becomes the option's default.
class SchemaBuilder {
 public:
  using Type = Option::Type;

  /// Sets the heading of the options that follow.
  void group(std::string heading) { group_ = std::move(heading); }

  /// Adds an option that is not simply one member. `assign` throws BadValue.
  Option& add_custom(const std::string& name, const std::string& placeholder, std::vector<Type> types,
                     const std::string& help, std::function<void(const Value&)> assign,
                     std::function<Value()> value);

  template <class T>
  Option& add(const std::string& name, const std::string& placeholder, T& target, const std::string& help) {
    return add_custom(
        name, placeholder, {kTypeOf<T>}, help, [&target](const Value& value) { read(value, target); },
        [&target] { return value_of(target); });
  }

  /// Adds an option whose word "auto" stands for `automatic`. That number itself is refused.
  template <class T>
  Option& add_or_auto(const std::string& name, const std::string& placeholder, T& target,
                      std::type_identity_t<T> automatic, const std::string& help) {
    const auto assign = [&target, automatic](const Value& value) {
      target = is_word(value, "auto") ? automatic : as<T>(value);
      require(is_word(value, "auto") || target != automatic, "in range; to leave it open, write auto");
    };
    Option& option =
        add_custom(name, placeholder + "|auto", {kTypeOf<T>}, help, assign,
                   [&target, automatic] { return target == automatic ? word("auto") : value_of(target); });
    option.words = {"auto"};
    return option;
  }

  /// Adds an option that takes the name of one of the choices. The target holds one of them, or is optional.
  template <class Choice, class T>
  Option& add_choice(const std::string& name, const std::vector<Choice>& choices, T& target,
                     const std::string& help) {
    std::vector<std::string> names;
    names.reserve(choices.size());
    for (const Choice choice : choices) names.emplace_back(to_string(choice));
    return add_words(
        name, names, help, [&target, choices](std::size_t index) { target = choices[index]; },
        [&target] {
          const std::optional<Choice> chosen = target;
          return chosen ? word(to_string(*chosen)) : Value{};
        });
  }

  /// Adds an option that takes one of the words, whose index `choose` is given.
  Option& add_words(const std::string& name, const std::vector<std::string>& words, const std::string& help,
                    std::function<void(std::size_t)> choose, std::function<Value()> value);

  /// Adds an option with no value, which sets the target to `when_on`.
  Option& add_switch(const std::string& name, bool& target, const std::string& help, bool when_on = true);

  /// Adds the name of a file or a folder that is neither a raster nor held in memory.
  Option& add_path(const std::string& name, const std::string& placeholder, std::string& target, Type type,
                   const std::string& help);

  /// Adds an option that must be given, and that a command line gives by its position.
  template <class T>
  Option& add_positional(const std::string& name, const std::string& placeholder, T& target,
                         const std::string& help) {
    Option& option = add(name, placeholder, target, help);
    option.positional = option.required = true;
    return option;
  }

  /// Adds a positional option that takes any number of images.
  Option& add_images(std::vector<io::Input>& target, const std::string& help);
  /// Adds the main output, which must be given.
  Option& add_output(io::Output& target, const std::string& help);

  /// Gives each range to the option that it names, which must have been added.
  void add_ranges(std::initializer_list<OptionRange> ranges);

  [[nodiscard]] Schema finish() { return std::move(schema_); }

 private:
  std::string group_ = "Outputs";
  Schema schema_;
};

// Each of these adds a part that several requests have.
void add_resources(SchemaBuilder& schema, Device& device, int& threads, Index& memory);
void add_common(SchemaBuilder& schema, Request& request);
void add_report(SchemaBuilder& schema, ReportNames& names, const std::string& main_picture);
void add_resume(SchemaBuilder& schema, bool& resume);
/// The prefix is empty, or such as "secondary-".
void add_image(
    SchemaBuilder& schema, ImageOptions& image, const std::string& prefix = "",
    const std::string& band_help = "From 1; by default colour becomes grey, and others give band 1");
void add_pair(SchemaBuilder& schema, ImagePair& pair);
void add_shot(SchemaBuilder& schema, ShotOptions& shot);
void add_matching(SchemaBuilder& schema, MatchingRequest& matching);
void add_motion(SchemaBuilder& schema, MotionRequest& motion);
void add_kernel(SchemaBuilder& schema, KernelOptions& kernel, io::Input& sinc_table);
void add_interpolation(SchemaBuilder& schema, InterpolationRequest& interpolation);

/// Returns every kernel, in the order in which help lists them.
[[nodiscard]] std::vector<KernelType> kernel_types();

inline constexpr const char* kMotionGroup = "Velocities, stable ground and strain";

// Stitching refuses whole groups of options where they can have no effect.
inline constexpr const char* kLayoutGroup = "Reading the layout";
inline constexpr const char* kPatternGroup = "When the layout is a file pattern";
inline constexpr const char* kRegistrationGroup = "Registration (the defaults need no tuning)";
inline constexpr const char* kMosaicGroup = "Mosaic";

/// Throws OptionError, with the reason, if the option is not at its default.
void refuse_option(const Schema& schema, std::string_view name, const std::string& reason);
/// Does the same for every option of a group, but for those that are spared.
void refuse_group(const Schema& schema, std::string_view group, const std::string& reason,
                  const std::vector<std::string>& spared = {});

/// Returns the default schema of the workflow that records its job under this name, or null if there is none.
[[nodiscard]] const Schema* schema_of_job(std::string_view job);

}  // namespace subpix::workflow
