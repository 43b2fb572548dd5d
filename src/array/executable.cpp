#include "upsweep/array/executable.hpp"

#include <fmt/format.h>

#include "array/memory.hpp"
#include "base/refuse.hpp"
#include "ir/facts.hpp"
#include "runtime/runtime.hpp"

namespace upsweep {
namespace {

using detail::Region;

bool writes_to(const Program& program, const ir::BufferId& buffer) {
  return std::ranges::any_of(program.launches, [&](const ir::Launch& launch) {
    const auto& buffers = launch.kernel.buffers;
    return is_written(launch.kernel, static_cast<std::size_t>(std::ranges::find(buffers, buffer) - buffers.begin()));
  });
}

void check_array(const ir::BufferInfo& buffer, const detail::Memory& memory) {
  if (*memory.layout != buffer.layout) {
    throw Error(ErrorKind::type,
                fmt::format("the buffer '{}' holds {}, but its array holds {}{}", buffer.name,
                            name_of(buffer.layout.types), name_of(memory.layout->types),
                            memory.layout->types == buffer.layout.types ? " at other offsets" : ""),
                "declare the buffer with layout_of<T>() for the array's T.");
  }
  if (!is_aligned(region_of(memory), buffer.alignment)) {
    refuse(fmt::format("the array for '{}' does not start at a multiple of {} bytes", buffer.name, buffer.alignment),
           "pass a whole array, or declare the buffer with no alignment.");
  }
}

void check_value(const Size& parameter, u64 value) {
  const SizeFacts facts = parameter.facts();
  if (value <= facts.most && value % facts.multiple_of == 0) return;
  refuse(fmt::format("the parameter '{}' is {}, but was declared a multiple of {} up to {}", parameter.to_string(),
                     value, facts.multiple_of, facts.most),
         "build the program with facts that hold.");
}

}  // namespace

Argument::Argument(const Parameter& parameter, Type type, u64 bits)
    : Argument(parameter.bits(), cast_bits(parameter.type(), type, bits)) {}

Executable::Executable(const Device& device, const Program& program)
    : device_(device), requirements_(program.requirements) {
  std::vector<ir::BufferId> buffers = program.buffers();
  std::erase_if(buffers, [](const ir::BufferId& buffer) { return buffer->storage != ir::Storage::argument; });
  for (const ir::BufferId& buffer : buffers) written_.push_back(writes_to(program, buffer));
  plan_ = std::make_shared<detail::Plan>(runtime_of(device).compile("program", program, buffers, program.parameters()));
}

void Executable::run(const std::vector<Argument>& arguments) const {
  const std::vector<ir::BufferId>& buffers = plan_->arguments;
  std::vector<Region> regions;
  for (const ir::BufferId& buffer : buffers) {
    const auto given = std::ranges::find(arguments, buffer, &Argument::buffer_);
    if (given == arguments.end()) {
      refuse(fmt::format("the buffer '{}' has no array", buffer->name),
             "pass {buffer, array}, with the very Buffer that the program was built from.");
    }
    const detail::Memory& memory = given->memory_.value();
    use_on(memory, device_);
    check_array(*buffer, memory);
    regions.push_back(region_of(memory));
  }

  std::vector<u64> values;
  for (const Size& parameter : plan_->parameters) {
    auto given = std::ranges::find_if(
        arguments, [&](const Argument& each) { return each.parameter_ && each.parameter_->same_as(parameter); });
    if (given == arguments.end()) {
      given = std::ranges::find_if(
          arguments, [&](const Argument& each) { return each.buffer_ && each.buffer_->size.same_as(parameter); });
    }
    if (given == arguments.end()) {
      refuse(fmt::format("the parameter '{}' has no value", parameter.to_string()), "pass {parameter, value}.");
    }
    values.push_back(given->memory_ ? given->memory_->size : given->value_);
    check_value(parameter, values.back());
  }

  for (std::size_t i = 0; i < buffers.size(); ++i) {
    if (const u64 size = buffers[i]->size.evaluate(plan_->parameters, values); size != regions[i].count) {
      refuse(fmt::format("the buffer '{}' has {} = {} elements, but its array has {}", buffers[i]->name,
                         buffers[i]->size.to_string(), size, regions[i].count),
             "pass an array of that length, or a slice() of a longer one.");
    }
    for (std::size_t j = 0; written_[i] && j < buffers.size(); ++j) {
      if (j == i || !overlap(regions[i], buffers[i]->layout, regions[j], buffers[j]->layout)) continue;
      refuse(fmt::format("the array for '{}', which is written, overlaps that for '{}'", buffers[i]->name,
                         buffers[j]->name),
             "to work in place, build the program with one buffer for both.");
    }
  }
  for (const auto& [what, needed, available] : requirements_) {
    const u64 wanted = needed.evaluate(plan_->parameters, values), room = available.evaluate(plan_->parameters, values);
    if (room < wanted)
      refuse(fmt::format("{} has room for {} of its {} element(s)", what, room, wanted),
             "declare a longer buffer for it.");
  }
  runtime_of(device_).run(*plan_, regions, values);
}

}  // namespace upsweep
