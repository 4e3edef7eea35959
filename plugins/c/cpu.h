#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace tflpipe::c {

/// The instructions that the weights are laid out for. The code compiles for any CPU, and is only slower on another.
enum class Family : std::uint8_t { Portable, Dsp, Helium };

struct Cpu {
  std::string_view name;
  Family family = Family::Portable;
};

inline constexpr auto cpus = std::to_array<Cpu>({{"portable", Family::Portable},
                                                 {"cortex-m4", Family::Dsp},
                                                 {"cortex-m7", Family::Dsp},
                                                 {"cortex-m33", Family::Dsp},
                                                 {"cortex-m55", Family::Helium},
                                                 {"cortex-m85", Family::Helium}});

/// `name` is one of `cpus`.
inline Cpu cpu_named(std::string_view name) { return *std::ranges::find(cpus, name, &Cpu::name); }

}  // namespace tflpipe::c
