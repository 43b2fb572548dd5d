// What explain() collects: for each call, its launches, what they read and write, and what became of its views.
#pragma once

#include "array/lowering.hpp"

namespace upsweep::detail {

/// While one lives, the calls of its thread describe themselves to it.
class Explanation {
 public:
  Explanation();
  ~Explanation();
  Explanation(const Explanation&) = delete;
  Explanation& operator=(const Explanation&) = delete;

  static Explanation* current();

  void add(const CallGraph& graph, const LoweredProgram& lowered);
  std::string text() const;

 private:
  struct Traffic {
    u64 launches = 0;
    u64 read = 0;
    u64 written = 0;
    u64 scratch = 0;
  };

  Explanation* outer_;
  std::string calls_;
  Traffic all_;
};

}  // namespace upsweep::detail
