// Puts the numbered dumps of a folder in the order in which each graph went through its passes.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace copyproof::cli {

// One compilation of one graph. It has at least two dumps.
struct DumpSeries {
  struct Dump {
    std::filesystem::path path;
    std::string number;
    std::string pass;  // The pass or the stage that the file is named for. May be empty.
  };

  std::string title;  // "graph 3", and the folder if it is a nested one.
  std::vector<Dump> dumps;
};

struct NumberedDumps {
  struct LeftOut {
    std::filesystem::path path;
    std::string why;  // A clause.
  };

  // Each file of the folder is in one of these three.
  std::vector<DumpSeries> series;
  std::vector<LeftOut> passed_over;
  std::vector<LeftOut> misplaced;  // Dumps that need judging, but have no place in a series.
  std::vector<std::string> warnings;
};

// A dump that is damaged keeps its place, so that reading it fails.
NumberedDumps FindNumberedDumps(const std::filesystem::path& folder);

}  // namespace copyproof::cli
