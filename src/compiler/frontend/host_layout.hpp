// Text for a generated header that keeps a type the same on a host whose compiler has other sizes or rules.
#pragma once

#include <clang/AST/DeclCXX.h>

#include <string>

namespace treadle::compiler {

/// The full name of a canonical type, with `long` as `int64_t`.
std::string host_name(const clang::ASTContext& ast, clang::QualType type);

/// Assertions that the host lays out a type, which it takes from a header, as the kernel does.
std::string assert_layout(const clang::ASTContext& ast, clang::QualType type);

/// An assertion that the host packs a record's bit-fields as the kernel does; empty where every host does.
std::string assert_bit_fields(const clang::CXXRecordDecl& record);

}  // namespace treadle::compiler
