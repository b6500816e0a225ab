#include <treadle/cluster/recipe.hpp>

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <filesystem>
#include <map>
#include <mutex>

namespace treadle {
namespace {

struct Recipes {
  std::mutex mutex;
  std::multimap<std::string, const AnyRecipe*> by_name;
};

Recipes& recipes() {
  static Recipes all;
  return all;
}

}  // namespace

AnyRecipe::AnyRecipe(std::string name, const void* code) : name_(std::move(name)), code_(code) {
  std::lock_guard lock(recipes().mutex);
  recipes().by_name.emplace(name_, this);
}

AnyRecipe::~AnyRecipe() {
  std::lock_guard lock(recipes().mutex);
  std::erase_if(recipes().by_name, [&](const auto& entry) { return entry.second == this; });
}

const AnyRecipe& AnyRecipe::named(const std::string& name) {
  std::lock_guard lock(recipes().mutex);
  const size_t count = recipes().by_name.count(name);
  if (count == 0) throw Error(fmt::format("no recipe is called {}; define it at namespace scope", name));
  if (count > 1) throw Error(fmt::format("{} recipes are called {}", count, name));
  return *recipes().by_name.find(name)->second;
}

std::string AnyRecipe::library() const {
  Dl_info symbol{};
  link_map* object = nullptr;
  if (!dladdr1(code_, &symbol, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) || !*object->l_name)
    throw Error("the recipe " + name_ + " is not in a shared library, so workers cannot load it; " +
                "build the program with treadle_add_cluster_program");
  return std::filesystem::absolute(object->l_name);
}

}  // namespace treadle
