// Products of vectors and matrices, and the functions of GLSL.std.450 that take a vector or a matrix whole.
#include <spirv/unified1/GLSL.std.450.h>

#include "compiler/frontend/spirv/reader.hpp"

namespace treadle::compiler::spirv {

namespace {

// Numbers a column after another.
struct Matrix {
  Scalars numbers;
  size_t rows;

  size_t columns() const { return numbers.size() / rows; }
  Value* at(size_t row, size_t column) const { return numbers[column * rows + row]; }

  Matrix transposed() const {
    Matrix result{{}, columns()};
    for (size_t row = 0; row < rows; ++row)
      for (size_t column = 0; column < columns(); ++column) result.numbers.push_back(at(row, column));
    return result;
  }

  Matrix without(size_t row, size_t column) const {
    Matrix result{{}, rows - 1};
    for (auto [index, number] : llvm::enumerate(numbers))
      if (index % rows != row && index / rows != column) result.numbers.push_back(number);
    return result;
  }
};

class Geometry {
 public:
  explicit Geometry(Reader& r) : r_(r), b_(r.builder) {}

  // A scalar or a vector is one column.
  Matrix matrix(Id id) {
    const Type& type = *r_[id].type;
    Scalars numbers = r_.numbers(id);
    if (numbers.empty() || !type.held) throw Invalid("a vector or matrix is not of numbers");
    return {numbers, type.kind == Type::Kind::matrix ? type.element->count : numbers.size()};
  }

  Scalars product(const Matrix& x, const Matrix& y) {
    if (x.columns() != y.rows) throw Invalid("the factors of a product do not fit");
    Scalars result;
    for (size_t column = 0; column < y.columns(); ++column)
      for (size_t row = 0; row < x.rows; ++row) {
        Value* sum = multiply(x.at(row, 0), y.at(0, column));
        for (size_t k = 1; k < y.rows; ++k) sum = add(sum, multiply(x.at(row, k), y.at(k, column)));
        result.push_back(sum);
      }
    return result;
  }

  Value* dot(const Scalars& x, const Scalars& y) { return product({x, 1}, {y, y.size()})[0]; }
  Value* length(const Scalars& x) { return x.size() == 1 ? r_.library("abs", x[0]) : r_.library("sqrt", dot(x, x)); }
  Scalars times(const Scalars& x, const Scalars& y) {
    return each([&](Value* p, Value* q) { return multiply(p, q); }, x, y);
  }
  Scalars minus(const Scalars& x, const Scalars& y) {
    return each([&](Value* p, Value* q) { return b_.CreateFSub(p, q); }, x, y);
  }

  Scalars cross(const Scalars& x, const Scalars& y) {
    if (x.size() != 3 || y.size() != 3) throw Invalid("a cross product is not of three elements");
    return minus(times({x[1], x[2], x[0]}, {y[2], y[0], y[1]}), times({x[2], x[0], x[1]}, {y[1], y[2], y[0]}));
  }

  Scalars face_forward(const Scalars& normal, const Scalars& incident, const Scalars& reference) {
    Value* along = dot(reference, incident);
    Value* faces = b_.CreateFCmpOLT(along, real(along, 0));
    return each([&](Value* x) { return b_.CreateSelect(faces, x, b_.CreateFNeg(x)); }, normal);
  }

  Scalars reflect(const Scalars& incident, const Scalars& normal) {
    Value* along = dot(normal, incident);
    return minus(incident, times({b_.CreateFAdd(along, along)}, normal));
  }

  Scalars refract(const Scalars& incident, const Scalars& normal, Value* ratio) {
    Value *along = dot(normal, incident), *one = real(along, 1), *zero = real(along, 0);
    ratio = b_.CreateFPCast(ratio, along->getType());
    Value* k =
        b_.CreateFSub(one, b_.CreateFMul(b_.CreateFMul(ratio, ratio), b_.CreateFSub(one, b_.CreateFMul(along, along))));
    Scalars bent = minus(times({ratio}, incident),
                         times({b_.CreateFAdd(b_.CreateFMul(ratio, along), r_.library("sqrt", k))}, normal));
    return each([&](Value* x) { return b_.CreateSelect(b_.CreateFCmpOLT(k, zero), zero, x); }, bent);
  }

  // By expansion along the first column. LLVM finds the minors that the cofactors share.
  Value* determinant(const Matrix& m) {
    if (m.rows != m.columns() || m.rows > 4) throw Invalid("a matrix is not square");
    if (m.rows == 1) return m.numbers[0];
    Scalars cofactors;
    for (size_t row = 0; row < m.rows; ++row) cofactors.push_back(cofactor(m, row, 0));
    return dot({m.numbers.begin(), m.numbers.begin() + m.rows}, cofactors);
  }

  Scalars inverse(const Matrix& m) {
    Value* scale = b_.CreateFDiv(real(m.numbers[0], 1), determinant(m));
    if (m.rows == 1) return {scale};
    Scalars adjugate;
    for (size_t i = 0; i < m.numbers.size(); ++i) adjugate.push_back(cofactor(m, i / m.rows, i % m.rows));
    return times(adjugate, {scale});
  }

 private:
  // Slang also has matrices of integers.
  Value* add(Value* x, Value* y) { return x->getType()->isIntegerTy() ? b_.CreateAdd(x, y) : b_.CreateFAdd(x, y); }
  Value* multiply(Value* x, Value* y) { return x->getType()->isIntegerTy() ? b_.CreateMul(x, y) : b_.CreateFMul(x, y); }

  static Value* real(const Value* like, double value) { return llvm::ConstantFP::get(like->getType(), value); }

  Value* cofactor(const Matrix& m, size_t row, size_t column) {
    Value* minor = determinant(m.without(row, column));
    return (row + column) % 2 ? b_.CreateFNeg(minor) : minor;
  }

  Reader& r_;
  llvm::IRBuilder<>& b_;
};

}  // namespace

Result read_geometry(Reader& r, const Instruction& in) {
  Geometry g(r);
  auto matrix = [&](size_t operand) { return g.matrix(in[operand]); };
  auto vector = [&](size_t operand) { return matrix(operand).numbers; };
  switch (in.op) {
    case Op::OpTranspose: return matrix(0).transposed().numbers;
    case Op::OpDot: return g.dot(vector(0), vector(1));
    case Op::OpVectorTimesScalar:
    case Op::OpMatrixTimesScalar: return g.times(vector(0), vector(1));
    case Op::OpVectorTimesMatrix: return g.product(matrix(0).transposed(), matrix(1));
    case Op::OpOuterProduct: return g.product(matrix(0), matrix(1).transposed());
    case Op::OpMatrixTimesVector:
    case Op::OpMatrixTimesMatrix: return g.product(matrix(0), matrix(1));
    default: break;
  }
  switch (standard_instruction(r, in)) {
    case GLSLstd450Length: return g.length(vector(2));
    case GLSLstd450Distance: return g.length(g.minus(vector(2), vector(3)));
    case GLSLstd450Normalize: return g.times(vector(2), {r.library("rsqrt", g.dot(vector(2), vector(2)))});
    case GLSLstd450Cross: return g.cross(vector(2), vector(3));
    case GLSLstd450FaceForward: return g.face_forward(vector(2), vector(3), vector(4));
    case GLSLstd450Reflect: return g.reflect(vector(2), vector(3));
    case GLSLstd450Refract: return g.refract(vector(2), vector(3), vector(4)[0]);
    case GLSLstd450Determinant: return g.determinant(matrix(2));
    case GLSLstd450MatrixInverse: return g.inverse(matrix(2));
    default: return std::nullopt;
  }
}

}  // namespace treadle::compiler::spirv
