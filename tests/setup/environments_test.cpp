// How ./dev gets a package manager on a machine with none, against releases that are files in a folder.
#include <gmock/gmock.h>

#include "support/scratch.hpp"

namespace treadle::test {
namespace {

using testing::FieldsAre;
using testing::HasSubstr;

struct Releases : Scratch {
  // The stand-in notes its arguments, and makes the folder that follows --prefix.
  Releases() { write("program", "#!/bin/sh\necho \"$1 $2\" >>calls\nmkdir -p \"$6\"\n"); }

  // Publishes the program with the checksum of `checked`, then asks twice for the build environment.
  Result set_up(const std::string& checked) const {
    write("script", "set -euo pipefail\nroot='" SOURCE_DIR
                    "' home=$PWD/home\n"
                    R"sh(
      source "$root/scripts/environments.sh"
      command() { false; }
      for platform in linux-64 linux-aarch64; do
        install -D program releases/$micromamba_version/micromamba-$platform
        sha256sum <$1 | cut -c1-64 >releases/$micromamba_version/micromamba-$platform.sha256
      done
      TREADLE_MICROMAMBA_RELEASES=file://${PWD// /%20}/releases
      ensure_environment build
      ensure_environment build)sh");
    return run("bash script " + checked);
  }
};

TEST(Environments, AreMadeOnceByAMicromambaThatMatchesItsChecksum) {
  Releases releases;
  EXPECT_THAT(releases.set_up("program"), FieldsAre(0, "", HasSubstr("Fetching micromamba")));
  EXPECT_EQ(releases.read("calls"), "env create\n");
}

TEST(Environments, AMicromambaThatDoesNotMatchNeverRuns) {
  Releases releases;
  EXPECT_THAT(releases.set_up("script"), FieldsAre(1, "", HasSubstr("does not match its published checksum")));
  EXPECT_EQ(releases.read("calls"), "");
}

}  // namespace
}  // namespace treadle::test
