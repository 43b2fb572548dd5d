// How a Runtime turns a Program into a Plan.
#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "base/refuse.hpp"
#include "ir/facts.hpp"
#include "runtime/log.hpp"
#include "runtime/runtime.hpp"
#include "upsweep/base/threads.hpp"

namespace upsweep::detail {
namespace {

void check_fits(const ir::Kernel& kernel, const Target& target, const std::string& device) {
  const auto refuse = [&](const std::string& what, const std::string& fix) {
    throw Error(ErrorKind::kernel, fmt::format("kernel '{}' cannot run on {}: {}", kernel.name, device, what), fix);
  };
  if (kernel.subgroup_size != target.subgroup_size) {
    refuse(fmt::format("it was built for subgroups of {}, not {}", kernel.subgroup_size, target.subgroup_size),
           "build the program with this device's target().");
  }
  if (kernel.group_size > target.max_group_size) {
    refuse(fmt::format("its groups have {} lanes, and {} is the most", kernel.group_size, target.max_group_size),
           "use more groups of fewer lanes.");
  }
  if (const u64 bytes = ir::shared_bytes(kernel); bytes > target.shared_bytes) {
    refuse(fmt::format("it takes {} bytes of shared memory, and there are {}", bytes, target.shared_bytes),
           "use smaller shared buffers or narrower elements.");
  }
  if (!target.vector_atomics && ir::uses(kernel, ir::Opcode::atomic_add_words))
    refuse("it was built for a device that adds vectors atomically", "build the program with this device's target().");
  if (target.serial && kernel.group_size > 1 && ir::uses(kernel, ir::Opcode::barrier)) {
    refuse(fmt::format("its {} lanes meet at a barrier, but here they run one after another", kernel.group_size),
           "run it on a GPU or on check, or give it groups of one lane.");
  }
}

/// Gives the plan without its kernels.
Plan lay_out(const Program& program, std::vector<ir::BufferId> arguments, std::vector<Size> parameters) {
  Plan plan{.arguments = std::move(arguments), .parameters = std::move(parameters)};
  plan.sizes = SizeTable(plan.parameters);
  std::vector<ir::BufferId> scratch;
  Size state_words = 0;
  for (const ir::BufferId& buffer : program.buffers()) {
    if (buffer->storage == ir::Storage::scratch) scratch.push_back(buffer);
    if (buffer->storage == ir::Storage::state) state_words = maximum(ir::needed_size(program, buffer), state_words);
  }
  for (const ir::BufferId& buffer : scratch)
    plan.scratch.push_back({plan.sizes.add(ir::needed_size(program, buffer)), buffer->layout.size});
  plan.state_words = plan.sizes.add(state_words);

  for (const auto& [kernel, groups] : program.launches) {
    Plan::Launch launch{.name = kernel.name, .groups = plan.sizes.add(groups)};
    for (const Size& scalar : kernel.arguments) launch.scalars.push_back(plan.sizes.add(scalar));
    for (const ir::BufferId& buffer : kernel.buffers) {
      if (buffer->storage == ir::Storage::shared) continue;
      const auto& list = buffer->storage == ir::Storage::scratch ? scratch : plan.arguments;
      const auto position = static_cast<std::size_t>(std::ranges::find(list, buffer) - list.begin());
      if (buffer->storage == ir::Storage::argument && position == list.size()) {
        refuse(fmt::format("the buffer '{}' has no array", buffer->name),
               "pass arrays to an operation as its inputs, not inside its lambdas.");
      }
      launch.buffers.push_back({buffer->storage, position});
    }
    plan.launches.push_back(std::move(launch));
  }
  return plan;
}

}  // namespace

std::launch compiling_policy() {
  return get_num_threads() == 1 ? std::launch::deferred : std::launch::async | std::launch::deferred;
}

Plan Runtime::compile(std::string_view operation, const Program& program, std::vector<ir::BufferId> arguments,
                      std::vector<Size> parameters, std::optional<std::span<const u64>> values, const Plan* earlier) {
  verify(program);
  for (const ir::Launch& launch : program.launches) check_fits(launch.kernel, target_, name_);
  Plan plan = lay_out(program, std::move(arguments), std::move(parameters));
  plan.name = fmt::format("upsweep::{}", operation);
  std::vector<u64> sizes;
  if (values) plan.sizes.evaluate(*values, sizes);

  const auto compile_one = [&](std::size_t i) {
    const ir::Kernel& kernel = program.launches[i].kernel;
    const auto start = std::chrono::steady_clock::now();
    plan.launches[i].kernel = backend_->compile(kernel);
    const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;
    if (log_settings().compiles)
      fmt::print(stderr, "upsweep: {}: compile {}: {:.1f} ms\n", name_, kernel.name, taken.count());
    plans_->remember_traps(kernel);
  };
  // Compilers are slow enough that a program's kernels are worth a thread each.
  std::vector<std::future<void>> compiling;
  for (std::size_t i = 0; i < plan.launches.size(); ++i) {
    Plan::Launch& launch = plan.launches[i];
    if (earlier != nullptr) launch.kernel = earlier->launches.at(i).kernel;
    if (launch.kernel || (values && sizes[launch.groups] == 0)) continue;
    compiling.push_back(std::async(compiling.empty() ? std::launch::deferred : compiling_policy(), compile_one, i));
  }
  for (std::future<void>& each : compiling) each.get();
  return plan;
}

}  // namespace upsweep::detail
