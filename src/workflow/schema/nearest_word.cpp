#include <algorithm>
#include <cctype>

#include "subpix/workflow/schema.h"

namespace subpix::workflow {
namespace {

/// Returns the word in lower case, with dashes for underscores and none in front.
std::string folded(std::string_view typed) {
  std::string text(typed.substr(std::min(typed.find_first_not_of('-'), typed.size())));
  for (char& letter : text)
    letter = letter == '_' ? '-' : static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return text;
}

/// Counts the letters that must be added, dropped, changed or swapped with a neighbour to turn `a` into `b`.
std::size_t slips(const std::string& a, const std::string& b) {
  std::vector cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      cost[i][j] = i == 0 || j == 0 ? i + j
                                    : std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                                                cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
    }
  }
  return cost.back().back();
}

}  // namespace

std::string nearest_word(std::string_view typed, const std::vector<std::string>& known) {
  constexpr std::size_t kLongest = 40;
  if (typed.size() > kLongest || std::ranges::count(known, typed) > 0) return "";
  const std::string wanted = folded(typed);
  const std::size_t allowed = std::min<std::size_t>(wanted.size() / 3, 3);
  std::size_t fewest = allowed + 1;
  std::string best;
  for (const std::string& candidate : known) {
    const std::string other = folded(candidate);
    const bool begins = wanted.size() >= 3 && other.starts_with(wanted);
    const std::size_t count = std::min(slips(wanted, other), begins ? allowed : fewest);
    if (count >= fewest) continue;
    best = candidate;
    fewest = count;
  }
  return best;
}

}  // namespace subpix::workflow
