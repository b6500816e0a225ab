// Everything that a host program needs to run kernels.
#pragma once

#include <treadle/arguments.hpp>
#include <treadle/buffer.hpp>
#include <treadle/commands.hpp>
#include <treadle/compute_pass.hpp>
#include <treadle/debug.hpp>
#include <treadle/device.hpp>
#include <treadle/dtype.hpp>
#include <treadle/error.hpp>
#include <treadle/future.hpp>
#include <treadle/log.hpp>
#include <treadle/module.hpp>
#include <treadle/param.hpp>
#include <treadle/run.hpp>
#include <treadle/span.hpp>

// A program that uses little of the library compiles sooner if it defines this and includes the headers it needs.
#ifndef TREADLE_RUNTIME_ONLY
#include <treadle/cross_check.hpp>
#include <treadle/library.hpp>
#include <treadle/orchestrator.hpp>
#endif
