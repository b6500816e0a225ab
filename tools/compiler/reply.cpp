#include "bundle/reply.hpp"

#include <treadle/error.hpp>

#include "bundle/files.hpp"
#include "compiler/jobs.hpp"

namespace treadle::tools {

void reply(const Input& input) {
  bundle::Reply reply;
  try {
    compiler::Output compiled = compiler::compile({input.file, read_file("/dev/stdin"), input.language}, input.options);
    reply = {bundle::write(compiled.kernels), compiled.warnings, {}, compiled.dependencies};
    std::erase(reply.dependencies, std::filesystem::absolute(input.file).string());
  } catch (const Unsupported& error) {
    std::string text = error.what(), rest = Unsupported("", error.capability, error.expected, error.actual).what();
    reply.unsupported = {text.substr(0, text.size() - rest.size()), error.capability, error.expected, error.actual};
  } catch (const std::exception& error) {
    reply.messages = error.what();
  }
  write_file("-", bundle::write_reply(reply));
}

}  // namespace treadle::tools
