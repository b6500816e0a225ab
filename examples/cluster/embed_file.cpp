// Embeds each line of a file, on as many workers as a cluster has room for.
#include <fstream>

#include <treadle/cluster.hpp>

#include "../models/bert.hpp"
#include "../models/support/program.hpp"
#include "../models/support/progress.hpp"
#include "../models/support/tokenizers.hpp"

namespace {

/// Text to embedding. Each worker has one, and keeps the weights on its device.
class Embed final : public treadle::Operation<std::string, std::vector<float>> {
 public:
  Embed(treadle::Device device, std::string model, std::string type)
      : Operation("embed"), device_(std::move(device)), model_(std::move(model)), type_(std::move(type)) {}
  ~Embed() override { close(); }

  std::string backend() const override { return device_.info().backend; }

 private:
  void on_initialize(std::stop_token) override {
    tokenizer_.emplace(models::read_json(model_, "tokenizer.json"));
    bert_.emplace(*models::open_weights(model_, device_, type_), models::read_json(model_, "config.json"));
  }
  void on_warm_up(std::stop_token stop) override { on_execute("A first text loads the kernels.", stop); }
  std::vector<float> on_execute(const std::string& text, std::stop_token) override {
    return bert_->embed(tokenizer_->encode(text));
  }

  treadle::Device device_;
  std::string model_, type_;
  std::optional<models::WordPieces> tokenizer_;
  std::optional<models::Bert> bert_;
};

const treadle::Recipe<Embed, std::string, std::string> embed("embed");

// The tokenizer drops a byte order mark and carriage returns.
std::generator<std::string> lines_of(std::filesystem::path path) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) co_yield line;
  if (!file.eof()) throw treadle::Error("cannot read " + path.string());
}

}  // namespace

int main(int argc, char** argv) {
  models::Program program("Embeds each line of a file", "sentence-transformers/all-MiniLM-L6-v2");
  std::string texts, vectors, address;
  int workers = 0;
  program.add("texts", texts, "A file with a text on each line");
  program.add("vectors", vectors, "The file to write, with a line of JSON for each: null if it failed");
  program.add("--address", address, "A cluster's HOST:PORT; by default one is started on this machine");
  program.add("--workers", workers, "By default one for each GPU, or else for each core");
  return program.run(argc, argv, [&] {
    namespace fs = std::filesystem;
    if (!fs::is_regular_file(texts)) throw treadle::Error(texts + " is not a file");
    if (fs::exists(vectors) && fs::equivalent(texts, vectors)) throw treadle::Error(vectors + " is the file of texts");
    if (program.device().contains(':'))
      throw treadle::Error("--device takes a back end here, since Ray picks the GPUs");
    const auto total = static_cast<size_t>(std::ranges::distance(lines_of(texts)));
    // Downloads once for this machine's workers.
    for (const char* file : {"config.json", "tokenizer.json", "model.safetensors"})
      models::find_file(program.model(), file);
    const std::string model =
        fs::is_directory(program.model()) ? fs::absolute(program.model()).string() : program.model();

    const auto cluster = address.empty() ? treadle::Cluster::local() : treadle::Cluster::connect(address);
    treadle::WorkerOptions options{.backend = program.device()};
    if (workers > 0) options.count = workers;
    const auto pool = cluster.workers(embed, options, model, program.type());

    std::ofstream out(vectors);
    size_t done = 0, failed = 0;
    models::Progress progress("Embedding");
    for (const auto& vector : pool.stream(lines_of(texts))) {
      if (!vector) ++failed, std::cerr << "\rline " << vector.error().index + 1 << ": " << vector.error().cause << '\n';
      out << (vector ? nlohmann::json(*vector) : nlohmann::json()) << '\n';
      if (!out) break;
      progress.show(++done, total);
    }
    if (!out.flush()) throw treadle::Error("cannot write " + vectors);
    if (failed > 0) throw treadle::Error(std::to_string(failed) + " of " + std::to_string(total) + " texts failed");
  });
}
