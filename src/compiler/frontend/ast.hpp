// The steps of the front ends that read clang's syntax tree. They report errors through clang's diagnostics.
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

namespace llvm {
class IRBuilderBase;
}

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

/// Visits what `scope` declares, and what its namespaces and classes do, apart from the standard library.
void visit_declarations(const clang::DeclContext& scope, llvm::function_ref<void(const clang::Decl&)> visit);

/// Whether a declaration has the attribute `annotate(annotation)`.
bool is_marked(const clang::Decl& declaration, llvm::StringRef annotation);

/// The arguments of a declaration's attribute `annotate(annotation, ...)`, which are integers; none if it has no such.
std::vector<int64_t> marked_values(const clang::Decl& declaration, llvm::StringRef annotation);

/// Finds the kernels of a C++ file and of its headers.
std::vector<Handle> find_kernels(clang::ASTContext& ast);

/// The named namespaces round a declaration, each followed by "::".
std::string namespaces_of(const clang::Decl& declaration);

/// Reports an error at `where`.
void report(const clang::ASTContext& ast, clang::SourceLocation where, const std::string& message);

/// The `std::span`, `std::array` or `treadle::mdspan` that `type` is, if it is an instance of the template `name`.
const clang::TemplateArgumentList* instance_of(clang::QualType type, llvm::StringRef name);

/// A kernel's name, place and attributes, with no parameters yet.
Entry begin_entry(const clang::FunctionDecl& kernel, std::string name);

/// The name of a kernel's parameter, made up if it has none of its own.
std::string parameter_name(const clang::FunctionDecl& kernel, const clang::ParmVarDecl& parameter);

/// Lays out a C++ kernel's argument block and reads its attributes. Leaves `Entry::function` null.
Entry reflect(const clang::FunctionDecl& kernel, std::string name);

/// Describes a type that `reflect` has accepted.
TypeInfo reflect(const clang::ASTContext& ast, clang::QualType type);

/// Describes an argument in a language whose raw pointers are buffers. Each is a span of a pointer's size.
TypeInfo reflect_pointers(const clang::ASTContext& ast, clang::QualType type, const std::string& name,
                          clang::SourceLocation where);

/// Calls `add_parameter`, and reports at `where` if there is no room.
void place_parameter(const clang::ASTContext& ast, clang::SourceLocation where, KernelInfo& info, std::string name,
                     TypeInfo type);

/// How a function takes a parameter.
struct Passing {
  bool by_reference = false, in_registers = false;
};

/// Gives the address of the value of a kernel's parameter: an `alloca`, unless it is passed by reference.
using AddressOf = llvm::function_ref<llvm::Value*(llvm::IRBuilderBase& builder, size_t parameter, Passing passing)>;

/// Builds `entry.function`, which calls `kernel` by the convention of clang's target.
void build_entry(clang::CodeGenerator& generator, const clang::FunctionDecl& kernel, Entry& entry,
                 AddressOf address_of);

/// The address of a parameter in the argument block or, where the kernel needs one, of a copy.
llvm::Value* parameter_address(llvm::IRBuilderBase& builder, const Entry& entry, const TypeInfo& parameter,
                               Passing passing);

/// The text of a member's default, for the host, which calls the member's type, less any array bounds, `element`.
std::string default_value(clang::Sema& sema, clang::FieldDecl& field, const std::string& element);

/// Writes `output.declarations` and `output.includes`. Kernels are numbered in order, nulls left out.
void write_declarations(clang::Sema& sema, const std::vector<Handle>& handles, const Options& options, Output& output);

}  // namespace treadle::compiler
