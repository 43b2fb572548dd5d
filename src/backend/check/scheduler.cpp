#include "backend/check/scheduler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "ir/facts.hpp"

namespace upsweep::check {
namespace {

constexpr u32 most_resident_groups = 24;
constexpr u32 most_resident_lanes = 1024;
constexpr u32 longest_stall = 100;
/// Lanes that keep changing their variables, but touch nothing, get this many sweeps before they count as waiting.
constexpr u64 most_private_sweeps = 200'000;

struct Resident {
  Group group;
  u32 stalled_sweeps = 0;
  bool starved = false;
};

class Scheduler {
 public:
  Scheduler(Interpreter& interpreter, const Target& target, std::mt19937_64& random)
      : interpreter_(interpreter),
        random_(random),
        unstarted_(interpreter.groups()),
        starve_one_at_start_(!target.forward_progress),
        starve_one_midway_(!target.forward_progress) {
    std::iota(unstarted_.begin(), unstarted_.end(), 0);
    std::ranges::shuffle(unstarted_, random_);
    const u32 fit =
        std::min({2 * target.processors, most_resident_groups, most_resident_lanes / interpreter.kernel().group_size});
    residents_.resize(std::min(std::max(fit, 3U), interpreter.groups()));
  }

  void run() {
    // In this many sweeps every lane that can move gets round any loop, however it was stalled.
    const u64 patience = 4 * interpreter_.kernel().instructions.size() + u64{20} * longest_stall;
    u64 idle_sweeps = 0, private_sweeps = 0;
    for (;;) {
      const u64 progress = interpreter_.progress(), visible_progress = interpreter_.visible_progress();
      if (!sweep()) return;
      idle_sweeps = interpreter_.progress() == progress ? idle_sweeps + 1 : 0;
      private_sweeps = interpreter_.visible_progress() == visible_progress ? private_sweeps + 1 : 0;
      if (idle_sweeps > patience || private_sweeps > most_private_sweeps) report_endless_wait();
    }
  }

 private:
  /// Gives every lane that can move one slice, and returns whether any group is left.
  bool sweep() {
    for (Resident& resident : residents_) {
      if (resident.group.live_lanes > 0 || unstarted_.empty()) continue;
      interpreter_.start(resident.group, unstarted_.back());
      unstarted_.pop_back();
      resident.starved = std::exchange(starve_one_at_start_, false);
    }
    const auto is_fed = [](const Resident& resident) { return resident.group.live_lanes > 0 && !resident.starved; };
    const auto fed = std::ranges::count_if(residents_, is_fed);
    if (fed == 0) {
      const auto starved = std::ranges::find_if(residents_, &Resident::starved);
      if (starved == residents_.end()) return false;
      starved->starved = false;
    }
    const std::size_t first = random_() % residents_.size();
    for (std::size_t i = 0; i < residents_.size(); ++i) {
      Resident& resident = residents_[(first + i) % residents_.size()];
      if (!is_fed(resident) || (fed > 1 && stalls(resident))) continue;
      move(resident.group);
      if (resident.group.has_used_atomics && resident.group.live_lanes > 0) {
        resident.starved = std::exchange(starve_one_midway_, false);
      }
    }
    return true;
  }

  bool stalls(Resident& resident) {
    if (resident.stalled_sweeps > 0) {
      --resident.stalled_sweeps;
    } else if (random_() % longest_stall == 0) {
      resident.stalled_sweeps = static_cast<u32>(random_() % longest_stall);
    }
    return resident.stalled_sweeps > 0;
  }

  void move(Group& group) {
    const std::size_t count = group.lanes.size(), first = random_() % count;
    const std::size_t step = random_() % 2 == 0 ? 1 : count - 1;
    for (std::size_t i = 0, at = first; i < count; ++i, at = at + step < count ? at + step : at + step - count) {
      if (group.lanes[at].state == Lane::State::running) interpreter_.run_slice(group, group.lanes[at]);
    }
  }

  [[noreturn]] void report_endless_wait() const {
    std::string spinner, cause;
    std::string fix = "see that some lane stores what the loop waits for, or that its condition changes.";
    for (const Resident& resident : residents_) {
      for (const Lane& lane : resident.group.lanes) {
        if (resident.starved || lane.state != Lane::State::running || !lane.last_loop) continue;
        spinner = fmt::format("\n  {} spins at {}", name_lane(resident.group.index, lane.viewpoint.lane),
                              place_of(interpreter_.kernel().instructions[*lane.last_loop]));
      }
      if (!resident.starved) continue;
      cause = fmt::format("\n  group {} is starved, which this target allows", resident.group.index);
      fix = "do not wait for another group on a target without forward progress; use two launches.";
    }
    if (cause.empty() && !unstarted_.empty()) {
      cause = fmt::format("\n  group {} cannot start until another ends", unstarted_.back());
      fix = "groups start in any order, so wait only for one that drew an earlier ticket from an atomic counter.";
    }
    throw Error(ErrorKind::check,
                fmt::format("endless wait in kernel '{}'{}{}", interpreter_.kernel().name, spinner, cause), fix);
  }

  Interpreter& interpreter_;
  std::mt19937_64& random_;
  std::vector<u32> unstarted_;
  std::vector<Resident> residents_;
  bool starve_one_at_start_;
  bool starve_one_midway_;  ///< After its first atomic, when others may have come to depend on it.
};

}  // namespace

void schedule(Interpreter& interpreter, const Target& target, std::mt19937_64& random) {
  Scheduler(interpreter, target, random).run();
}

}  // namespace upsweep::check
