// How GLSL spells the IR's arithmetic. glsl_library.cpp has the functions that it lacks.
#pragma once

#include "emit/c_family.hpp"

namespace upsweep {

/// {T} is the type that holds the operands, {U} the unsigned one of its width, {wide} that width, and {bits} the
/// operands' own. {B} is the bits of the first operand. An integer result is wrapped to its type afterwards.
// clang-format off
inline constexpr auto glsl_spellings = [] {
  using enum ir::Opcode;
  return std::to_array<Spelling>({
      {group_index,    "first_group + gl_WorkGroupID.x", ""},
      {group_count,    "group_count", ""},
      {negate,         "-{0}", "-{0}"},
      {abs,            "{0} > 0 ? {0} : -{0}", "abs({0})"},
      {bit_not,        "~{0}", ""},
      {count_ones,     "count_ones_{U}({B})", ""},
      {leading_zeros,  "leading_zeros_{U}({B}) - ({wide} - {bits})", ""},
      {trailing_zeros, "min(trailing_zeros_{U}({B}), {bits})", ""},
      {sqrt,           "", "{T}(sqrt(exact({0})))"},
      {trunc,          "", "with_sign_{T}(floor(abs({0})), {0})"},
      {sin,            "", "sine_{T}({0}, 0)"},
      {cos,            "", "sine_{T}({0}, 1)"},
      {add,            "{0} + {1}", "{0} + {1}"},
      {sub,            "{0} - {1}", "{0} - {1}"},
      {mul,            "{0} * {1}", "{0} * {1}"},
      {div,            "quotient_{T}({0}, {1})", "{T}(exact({0}) / exact({1}))"},
      {rem,            "remainder_{T}({0}, {1})", "fmod_{T}({0}, {1})"},
      {min,            "min({0}, {1})", "minimum_{T}({0}, {1})"},
      {max,            "max({0}, {1})", "maximum_{T}({0}, {1})"},
      {shift_left,     "{0} << u32({1}) % {bits}", ""},
      {shift_right,    "{0} >> u32({1}) % {bits}", ""},
      {ballot,         "pack64(subgroupBallot({0}).xy) & ~0ul >> (64 - subgroup_size)", ""},
      {match,          "match_{U}({B})", ""},
  });
}();
// clang-format on

inline constexpr std::string_view glsl_prelude = R"(#version 460
#pragma use_vulkan_memory_model
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_atomic_float : require
#extension GL_EXT_shader_atomic_int64 : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_subgroup_uniform_control_flow : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require
#define i32 int
#define u32 uint
#define i64 int64_t
#define u64 uint64_t
#define f32 float
#define f64 double
#define any_storage (gl_StorageSemanticsBuffer | gl_StorageSemanticsShared)
#define acquire (gl_SemanticsAcquire | gl_SemanticsMakeVisible)
#define release (gl_SemanticsRelease | gl_SemanticsMakeAvailable)
#define acquire_release (gl_SemanticsAcquireRelease | gl_SemanticsMakeAvailable | gl_SemanticsMakeVisible)
)";

}  // namespace upsweep
