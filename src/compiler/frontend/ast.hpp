// The steps of the C++ front end that read clang's syntax tree. They report errors through clang's diagnostics.
#pragma once

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclCXX.h>

#include <string>
#include <vector>

#include "compiler/frontend/frontend.hpp"

namespace clang {
class CodeGenerator;
class Sema;
}  // namespace clang

namespace treadle::compiler {

/// What becomes one name in the generated header.
struct Handle {
  /// The kernel itself, or the variable of a `TREADLE_INSTANTIATE`.
  const clang::NamedDecl* declaration;
  /// One kernel, or an array's, of which some may be null.
  std::vector<const clang::FunctionDecl*> kernels;
  bool is_array = false;

  /// The name of member `index`, as `KernelInfo::name` has it.
  std::string name(size_t index) const;
};

/// What a file declares that the compiler must know of.
struct Declared {
  std::vector<Handle> handles;
  /// The portable definitions of C library functions.
  std::vector<const clang::FunctionDecl*> library;
};

/// Finds the kernels of a file and of its headers.
Declared find_kernels(clang::ASTContext& ast);

/// The named namespaces round a declaration, each followed by "::".
std::string namespaces_of(const clang::Decl& declaration);

/// Reports an error at `where`.
void report(const clang::ASTContext& ast, clang::SourceLocation where, const std::string& message);

/// The `std::span`, `std::array` or `treadle::mdspan` that `type` is, if it is an instance of the template `name`.
const clang::TemplateArgumentList* instance_of(clang::QualType type, llvm::StringRef name);

/// Lays out a kernel's argument block and reads its attributes. Leaves `Entry::function` null.
Entry reflect(const clang::FunctionDecl& kernel, std::string name);

/// Describes a type that `reflect` has accepted.
TypeInfo reflect(const clang::ASTContext& ast, clang::QualType type);

/// Builds `entry.function`, which unpacks the argument block into a call of `kernel` by the host's convention.
void build_entry(clang::CodeGenerator& generator, const clang::FunctionDecl& kernel, Entry& entry);

/// The text of a member's default, for the host, which calls the member's type, less any array bounds, `element`.
std::string default_value(clang::Sema& sema, clang::FieldDecl& field, const std::string& element);

/// Writes `output.declarations` and `output.includes`. Kernels are numbered in order, nulls left out.
void write_declarations(clang::Sema& sema, const std::vector<Handle>& handles, const Options& options, Output& output);

}  // namespace treadle::compiler
