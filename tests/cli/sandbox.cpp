#include "sandbox.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>
#include <thread>

#include "subpix/io/field_file.h"

namespace subpix::cli {
namespace {

namespace fs = std::filesystem;

fs::path make_temporary_folder() {
  std::string name = fs::temp_directory_path() / "subpix-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::system_error(errno, std::generic_category(), name);
  return name;
}

std::string output_of(const Outcome& outcome, const std::string& command_line) {
  if (outcome.status != 0) throw std::runtime_error(command_line + " failed: " + outcome.err);
  return outcome.out;
}

bool is_running(pid_t process) {
  siginfo_t info{};
  waitid(P_PID, process, &info, WEXITED | WNOHANG | WNOWAIT);
  return info.si_pid == 0;
}

}  // namespace

Sandbox::Sandbox() : root_(make_temporary_folder()), folder_(root_ / "work") {
  fs::create_directory(folder_);
}

Sandbox::~Sandbox() {
  std::error_code ignored;
  fs::remove_all(root_, ignored);
}

pid_t Sandbox::start(const std::string& program, const std::string& arguments) const {
  std::vector<std::string> words = {program};
  std::istringstream stream(arguments);
  for (std::string word; stream >> word;) words.push_back(word);
  std::vector<char*> argv(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, folder_.c_str());
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "../out", O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "../err", O_WRONLY | O_CREAT | O_TRUNC, 0600);
  // A runner in the background ignores SIGINT, and its children would too.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);

  pid_t process = 0;
  const int error = posix_spawnp(&process, program.c_str(), &actions, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), program);
  return process;
}

Outcome Sandbox::finish(pid_t process) const {
  int status = 0;
  waitpid(process, &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, WIFSIGNALED(status) ? WTERMSIG(status) : 0,
          contents("../out"), contents("../err")};
}

Outcome Sandbox::run(const std::string& arguments) const {
  return finish(start(SUBPIX_COMMAND, arguments));
}

std::string Sandbox::subpix(const std::string& arguments) const {
  return output_of(run(arguments), arguments);
}

std::string Sandbox::tool(const std::string& command_line) const {
  const std::size_t split = command_line.find(' ');
  return output_of(finish(start(command_line.substr(0, split), command_line.substr(split))), command_line);
}

nlohmann::json Sandbox::summary(const std::string& arguments) const {
  return nlohmann::json::parse(subpix(arguments + " --json"));
}

Outcome Sandbox::interrupt(const std::string& arguments, int signal) const {
  const auto before = files();
  const pid_t process = start(SUBPIX_COMMAND, arguments);
  while (files() == before && is_running(process)) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  kill(process, signal);
  return finish(process);
}

void Sandbox::make_pair(const std::string& flags) const {
  subpix("simulate a.tif b.tif --overwrite --size 400 --shift 3.3,-2.6 " + flags);
}

void Sandbox::expect_refused(const std::string& arguments, std::initializer_list<std::string> words) const {
  SCOPED_TRACE(arguments);
  const auto before = files();
  const Outcome outcome = run(arguments);
  EXPECT_EQ(outcome.status, 2);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, testing::StartsWith("subpix: error: "));
  EXPECT_EQ(outcome.err.find('\n'), outcome.err.size() - 1) << outcome.err;
  for (const std::string& word : words) EXPECT_THAT(outcome.err, testing::HasSubstr(word));
  EXPECT_EQ(files(), before);
}

std::set<std::string> Sandbox::files() const {
  std::set<std::string> names;
  for (const auto& entry : fs::directory_iterator(folder_)) names.insert(entry.path().filename());
  return names;
}

std::string Sandbox::contents(const std::string& name) const {
  const std::ifstream file(path(name), std::ios::binary);
  if (!file) throw std::runtime_error(name + " cannot be read");
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return bytes.str();
}

void Sandbox::write(const std::string& name, const std::string& bytes) const {
  std::ofstream(path(name), std::ios::binary) << bytes;
}

Field Sandbox::field(const std::string& name) const {
  return io::read_field(path(name)).field;
}

void expect_shift(const Field& field, Offset shift, double measured) {
  double count = 0;
  for (const Match& match : field.matches) {
    if (match.status != Status::measured) continue;
    ++count;
    ASSERT_NEAR(match.down, shift.down, 0.1);
    ASSERT_NEAR(match.across, shift.across, 0.1);
  }
  EXPECT_GE(count / static_cast<double>(field.matches.size()), measured);
}

}  // namespace subpix::cli
