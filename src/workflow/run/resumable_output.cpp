#include "workflow/run/resumable_output.h"

namespace subpix::workflow {

ResumableOutput::ResumableOutput(Run& run, io::Output output, const std::vector<io::Frame>& inputs,
                                 bool resume, bool overwrite)
    : run_(run), output_(std::move(output)) {
  io::RunDescription description;
  bool in_memory = output_.path().empty();
  for (const auto& [option, value] : run.given()) {
    const auto* input = std::get_if<io::Input>(&value.content);
    in_memory = in_memory || (input != nullptr && (input->array || input->field));
    if (option->effect == Option::Effect::none) continue;
    // The key is how a message will mention the option, if it turns out to have changed.
    description.options[option->positional ? option->placeholder : '`' + option->name + '`'] =
        option->takes(Option::Type::on_off) ? "" : to_string(value);
  }
  if (in_memory) {
    if (resume) throw OptionError("resume", "needs `output` to name a file, and inputs that are files");
    return;
  }
  for (const io::Frame& frame : inputs)
    description.inputs.insert(description.inputs.end(), frame.files.begin(), frame.files.end());
  output_.folder = std::make_shared<io::WorkFolder>(output_.name, overwrite, description, resume);
}

ResumableOutput::~ResumableOutput() {
  if (output_.folder && output_.folder->holds_work()) run_.leftovers.resumable = true;
}

Journal* ResumableOutput::journal(const std::string& name) const {
  return output_.folder ? output_.folder->journal(name) : nullptr;
}

void ResumableOutput::finish(SummaryDraft& summary) const {
  summary.json["resumed"] = output_.folder && output_.folder->resumed();
  if (!output_.folder) return;
  discard();
  if (output_.folder->resumed()) summary.add_line("resumed", "the time covers only the rest");
  if (const std::vector<std::string> changed = output_.folder->changed_inputs(); !changed.empty())
    summary.warn_of_inputs(
        {changed.front() + " changed during the run, so the result may be of neither version"});
}

void ResumableOutput::discard() const {
  if (output_.folder) output_.folder->finish();
}

}  // namespace subpix::workflow
