#include "unfinished.h"

#include "provenance.h"
#include "summary.h"

namespace subpix::cli {

void declare_resume(Flags& flags, bool& resume) {
  flags.add_switch("--resume", resume, "Go on where the same command stopped, if it did");
}

Unfinished::Unfinished(const Common& common, bool resume, io::Output output,
                       const std::vector<io::Frame>& inputs)
    : common_(common), output_(std::move(output)) {
  if (output_.path().empty() || common.given->in_memory) {
    if (resume) throw OptionError("resume", "needs -o to name a file, and inputs that are files");
    return;
  }
  io::RunDescription run{common.given->texts, {}};
  std::erase_if(run.options, [](const auto& option) { return is_incidental(option.first); });
  for (const io::Frame& frame : inputs)
    run.inputs.insert(run.inputs.end(), frame.files.begin(), frame.files.end());
  output_.folder = std::make_shared<io::WorkFolder>(output_.name, common.overwrite, run, resume);
}

Unfinished::~Unfinished() {
  if (output_.folder && output_.folder->holds_work()) common_.left_work = true;
}

Journal* Unfinished::journal(const std::string& name) const {
  return output_.folder ? output_.folder->journal(name) : nullptr;
}

void Unfinished::finish(Summary& summary) const {
  summary.json["resumed"] = output_.folder && output_.folder->resumed();
  if (!output_.folder) return;
  discard();
  if (output_.folder->resumed()) summary.add_line("resumed", "the time covers only the rest");
  if (const std::vector<std::string> changed = output_.folder->changed_inputs(); !changed.empty())
    summary.warn_first(
        {changed.front() + " changed during the run, so the result may be of neither version"});
}

void Unfinished::discard() const {
  if (output_.folder) output_.folder->finish();
}

}  // namespace subpix::cli
