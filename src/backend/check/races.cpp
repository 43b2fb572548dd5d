#include "backend/check/races.hpp"

#include <algorithm>

namespace upsweep::check {
namespace {

bool conflict(const Touch& a, const Touch& b) {
  const bool both_atomic = a.atomic && b.atomic && (a.group == b.group || (!a.group_scope && !b.group_scope));
  return (a.writes || b.writes) && !both_atomic;
}

/// A lane's new access stands in for its last one of that kind. Looking only at recent ones keeps this cheap.
void keep(std::vector<Touch>& list, const Touch& touch) {
  const auto recent = list.end() - std::min<std::ptrdiff_t>(std::ssize(list), 64);
  const auto own = std::find_if(recent, list.end(), [&](const Touch& other) {
    return other.group == touch.group && other.lane == touch.lane && other.instruction == touch.instruction;
  });
  if (own == list.end()) {
    list.push_back(touch);
  } else {
    *own = touch;
  }
}

}  // namespace

u64 Knowledge::time_of(u64 key) const {
  if (!times_) return 0;
  const auto found = times_->find(key);
  return found == times_->end() ? 0 : found->second;
}

void Knowledge::learn(const std::map<u64, u64>& times) {
  auto merged = times_ ? std::make_shared<std::map<u64, u64>>(*times_) : std::make_shared<std::map<u64, u64>>();
  for (const auto& [key, time] : times) (*merged)[key] = std::max((*merged)[key], time);
  times_ = std::move(merged);
}

void Knowledge::learn(const Knowledge& other) {
  if (!times_) times_ = other.times_;
  if (other.times_ && other.times_ != times_) learn(*other.times_);
}

bool Viewpoint::comes_after(const Touch& earlier) const {
  const u32 subgroup = earlier.lane / subgroup_size;
  if (earlier.group == group) {
    if (earlier.lane == lane || earlier.time <= last_barrier) return true;
    if (subgroup == lane / subgroup_size && earlier.time <= last_subgroup_barrier) return true;
  }
  return earlier.time <= std::max({knowledge.time_of(Knowledge::group_key(earlier.group)),
                                   knowledge.time_of(Knowledge::subgroup_key(earlier.group, subgroup)),
                                   knowledge.time_of(Knowledge::lane_key(earlier.group, earlier.lane))});
}

Knowledge Viewpoint::released_at(u64 time) const {
  Knowledge released = knowledge;
  released.learn({{Knowledge::group_key(group), last_barrier},
                  {Knowledge::subgroup_key(group, lane / subgroup_size), last_subgroup_barrier},
                  {Knowledge::lane_key(group, lane), time}});
  return released;
}

const Touch* History::add(const Touch& touch, const Viewpoint& viewpoint) {
  const auto races = [&](const Touch& earlier) { return conflict(earlier, touch) && !viewpoint.comes_after(earlier); };
  if (write_.time != 0 && races(write_)) return &write_;
  if (touch.writes) {
    if (const auto found = std::ranges::find_if(reads_, races); found != reads_.end()) return &*found;
  }
  any_group_scope_ |= touch.group_scope;
  if (!touch.atomic || any_group_scope_) {
    if (const auto found = std::ranges::find_if(atomics_, races); found != atomics_.end()) return &*found;
  }

  if (touch.atomic || !touch.writes) {
    keep(touch.atomic ? atomics_ : reads_, touch);
  } else {
    write_ = touch;
    reads_.clear();
    atomics_.clear();
  }
  return nullptr;
}

}  // namespace upsweep::check
