// A GPU's limits, and what Upsweep makes of them.
#include <algorithm>
#include <cstdio>

#include "backend/vulkan/context.hpp"

namespace upsweep::vulkan {
namespace {

constexpr int oldest_lavapipe = 26;

/// Where the driver does not count its processors. Too many cost a small GPU little.
constexpr u32 discrete_processors = 64, other_processors = 8;

}  // namespace

Adapter::Adapter(VkPhysicalDevice physical)
    : handle(physical),
      extensions(list_of<VkExtensionProperties>(vkEnumerateDeviceExtensionProperties, physical, nullptr)) {
  vkGetPhysicalDeviceProperties(handle, &properties);
  vkGetPhysicalDeviceMemoryProperties(handle, &memory);
  if (properties.apiVersion < VK_API_VERSION_1_2) return;

  const auto read = [&](auto& part) {
    VkPhysicalDeviceProperties2 chain{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &part};
    vkGetPhysicalDeviceProperties2(handle, &chain);
  };
  VkPhysicalDeviceMaintenance4Properties buffers{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES, nullptr,
                                                 ~u64{0}};
  VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV};
  VkPhysicalDeviceShaderCoreProperties2AMD amd{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD};
  read(core11), read(core12);
  if (properties.apiVersion >= VK_API_VERSION_1_3 || has_extension(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME))
    read(subgroups);
  if (has_extension(VK_KHR_MAINTENANCE_4_EXTENSION_NAME)) read(buffers);
  if (has_extension(VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME)) read(nvidia);
  if (has_extension(VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME)) read(amd);
  largest_allocation = std::min(core11.maxMemoryAllocationSize, buffers.maxBufferSize);
  processors = std::max(nvidia.shaderSMCount, amd.activeComputeUnitCount);
  resident_subgroups = nvidia.shaderWarpsPerSM;
}

bool Adapter::has_extension(std::string_view name) const {
  return std::ranges::any_of(extensions, [&](const VkExtensionProperties& each) { return each.extensionName == name; });
}

void Adapter::refuse(std::string_view what) const {
  throw Error(ErrorKind::device, fmt::format("no vulkan device: {} lacks {}", properties.deviceName, what),
              "update its driver, or use another device. On a VkDevice of your own, enable what is named.");
}

void Adapter::require_usable() const {
  if (properties.apiVersion < VK_API_VERSION_1_2) refuse("Vulkan 1.2");
  int mesa = 0;
  std::sscanf(core12.driverInfo, "Mesa %d", &mesa);  // Old versions all give 0.0.1 as their driverVersion.
  if (core12.driverID == VK_DRIVER_ID_MESA_LLVMPIPE && mesa < oldest_lavapipe) {
    throw Error(
        ErrorKind::device,
        fmt::format("no vulkan device: the lavapipe of {} is not trusted, because old ones end long loops early "
                    "and so give wrong answers",
                    core12.driverInfo),
        fmt::format("use the cpu device, or the lavapipe of Mesa {} or newer.", oldest_lavapipe));
  }
  constexpr u32 operations =
      VK_SUBGROUP_FEATURE_ARITHMETIC_BIT | VK_SUBGROUP_FEATURE_BALLOT_BIT | VK_SUBGROUP_FEATURE_SHUFFLE_BIT;
  if ((core11.subgroupSupportedOperations & operations) != operations) refuse("subgroup arithmetic, ballot or shuffle");
  const bool pins = (subgroups.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0;
  if (subgroups.minSubgroupSize == 0 || (!pins && subgroups.minSubgroupSize != subgroups.maxSubgroupSize))
    refuse("subgroupSizeControl for compute shaders");
  if (subgroups.minSubgroupSize > 64) refuse("subgroups of 64 lanes or fewer");
}

Target Adapter::target() const {
  const VkPhysicalDeviceLimits& limits = properties.limits;
  const bool discrete = properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  const u32 subgroup_size = std::clamp(32U, subgroups.minSubgroupSize, subgroups.maxSubgroupSize);
  // Vulkan does not say. A CPU has few, and its driver compiles the loads of each lane apart, so short rounds pay
  // twice.
  const u32 register_kibibytes = discrete ? 256 : is_software() ? 8 : 64;
  const bool is_nvidia = core12.driverID == VK_DRIVER_ID_NVIDIA_PROPRIETARY;
  // Nor does it say how much shared memory a processor has. On NVIDIA's, that is 64 KiB in Turing, which alone holds
  // just 32 subgroups, and at least 96 KiB in the others.
  const u32 shared_kibibytes = !is_nvidia ? 0 : resident_subgroups == 32 ? 64 : 96;
  return {.subgroup_size = subgroup_size,
          .max_group_size = std::min({limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0],
                                      std::min(subgroups.maxComputeWorkgroupSubgroups, 1024U) * subgroup_size}),
          .processors = processors > 0 ? processors
                        : discrete     ? discrete_processors
                                       : other_processors,
          .shared_bytes = limits.maxComputeSharedMemorySize,
          .register_bytes = register_kibibytes * 1024,
          // Vulkan promises none. NVIDIA's driver schedules groups as it does for CUDA.
          .forward_progress = is_nvidia,
          .resident_lanes = resident_subgroups > 0 ? resident_subgroups * subgroup_size : Target().resident_lanes,
          .processor_shared_bytes = shared_kibibytes * 1024};
}

std::string Adapter::description() const {
  return fmt::format("{}, {} {}, subgroups of {}, {}{}", properties.deviceName, core12.driverName, core12.driverInfo,
                     target().subgroup_size, is_software() ? "software, " : "",
                     target().forward_progress ? "chained schedules" : "schedules that never wait");
}

}  // namespace upsweep::vulkan
