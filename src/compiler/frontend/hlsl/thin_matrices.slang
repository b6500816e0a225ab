// Matrices of floats with one row or one column, which Slang refuses for SPIR-V. They are stored as the file's
// other matrices are by default.

#define EACH_OF(R, C, ...) [ForceUnroll] for (int r = 0; r < R; ++r) [ForceUnroll] for (int c = 0; c < C; ++c) __VA_ARGS__;
#define EACH(...) EACH_OF(R, C, __VA_ARGS__)
#define ELEMENT(name, r, c) property T name { get { return CELL(r, c); } set { CELL(r, c) = newValue; } }

struct __Thin<T : __BuiltinFloatingPointType, let R : int, let C : int> {
#ifdef __ROW_MAJOR
#define CELL(r, c) lines[r][c]
  vector<T, C> lines[R];
#else
#define CELL(r, c) lines[c][r]
  vector<T, R> lines[C];
#endif

  __implicit_conversion(200) __init(T x) { EACH(CELL(r, c) = x) }
  __init(vector<T, R * C> v) { EACH(CELL(r, c) = v[r + c]) }
  __init(T a, T b) { T v[] = {a, b}; static_assert(R * C == 2, "too few numbers"); EACH(CELL(r, c) = v[r + c]) }
  __init(T a, T b, T x) { T v[] = {a, b, x}; static_assert(R * C == 3, "wrong count"); EACH(CELL(r, c) = v[r + c]) }
  __init(T a, T b, T x, T y) { T v[] = {a, b, x, y}; static_assert(R * C == 4, "wrong count"); EACH(CELL(r, c) = v[r + c]) }

  __subscript(int r) -> vector<T, C> {
    get { vector<T, C> row; [ForceUnroll] for (int c = 0; c < C; ++c) row[c] = CELL(r, c); return row; }
    set { [ForceUnroll] for (int c = 0; c < C; ++c) CELL(r, c) = newValue[c]; }
  }
  ELEMENT(_m00, 0, 0) ELEMENT(_m01, 0, 1) ELEMENT(_m02, 0, 2) ELEMENT(_m03, 0, 3)
  ELEMENT(_m10, 1, 0) ELEMENT(_m20, 2, 0) ELEMENT(_m30, 3, 0)
  ELEMENT(_11, 0, 0) ELEMENT(_12, 0, 1) ELEMENT(_13, 0, 2) ELEMENT(_14, 0, 3)
  ELEMENT(_21, 1, 0) ELEMENT(_31, 2, 0) ELEMENT(_41, 3, 0)
}

#define SHAPE(name, R, C) typealias name##R##x##C = __Thin<name, R, C>;
#define SHAPES(name) SHAPE(name, 1, 1) SHAPE(name, 1, 2) SHAPE(name, 1, 3) SHAPE(name, 1, 4) \
  SHAPE(name, 2, 1) SHAPE(name, 3, 1) SHAPE(name, 4, 1)
SHAPES(half) SHAPES(float) SHAPES(double) SHAPES(float16_t) SHAPES(float32_t) SHAPES(float64_t)

#define GENERIC __generic<T : __BuiltinFloatingPointType, let R : int, let C : int>
#define THIN __Thin<T, R, C>
#define AT(m) m.CELL(r, c)
#define MAP(...) { THIN result = T(0); EACH(AT(result) = __VA_ARGS__) return result; }
#define UNARY(f) GENERIC THIN f(THIN x) MAP(f(AT(x)))
#define BINARY(f) GENERIC THIN f(THIN x, THIN y) MAP(f(AT(x), AT(y)))
#define TERNARY(f) GENERIC THIN f(THIN x, THIN y, THIN z) MAP(f(AT(x), AT(y), AT(z)))
#define OPERATOR(op) \
  GENERIC THIN operator op(THIN x, THIN y) MAP(AT(x) op AT(y)) \
  GENERIC THIN operator op(THIN x, T y) MAP(AT(x) op y) \
  GENERIC THIN operator op(T x, THIN y) MAP(x op AT(y))
OPERATOR(+) OPERATOR(-) OPERATOR(*) OPERATOR(/)
UNARY(abs) UNARY(floor) UNARY(ceil) UNARY(round) UNARY(trunc) UNARY(frac) UNARY(saturate) UNARY(sqrt) UNARY(rsqrt)
UNARY(exp) UNARY(exp2) UNARY(log) UNARY(log2) UNARY(sin) UNARY(cos) UNARY(tan) UNARY(asin) UNARY(acos) UNARY(atan)
BINARY(min) BINARY(max) BINARY(pow) BINARY(step) BINARY(atan2) BINARY(fmod)
TERNARY(clamp) TERNARY(lerp) TERNARY(smoothstep) TERNARY(mad) TERNARY(fma)

GENERIC __Thin<T, C, R> transpose(THIN x) { __Thin<T, C, R> result = T(0); EACH(result.CELL(c, r) = AT(x)) return result; }
GENERIC vector<T, R> mul(THIN x, vector<T, C> v) { vector<T, R> sum = T(0); EACH(sum[r] += AT(x) * v[c]) return sum; }
GENERIC vector<T, C> mul(vector<T, R> v, THIN x) { vector<T, C> sum = T(0); EACH(sum[c] += v[r] * AT(x)) return sum; }

// Bit casts name each shape, so that they come before those that give Slang's own matrices.
#define CASTS_OF(name, R, C) \
  float##R##x##C asfloat(matrix<name, R, C> x) { float##R##x##C y = 0.0; EACH_OF(R, C, AT(y) = asfloat(x[r][c])) return y; } \
  matrix<name, R, C> as##name(float##R##x##C x) { matrix<name, R, C> y = name(0); EACH_OF(R, C, y[r][c] = as##name(AT(x))) return y; }
#define CASTS(R, C) CASTS_OF(int, R, C) CASTS_OF(uint, R, C)
CASTS(1, 1) CASTS(1, 2) CASTS(1, 3) CASTS(1, 4) CASTS(2, 1) CASTS(3, 1) CASTS(4, 1)
__Thin<float, R, C> asfloat<let R : int, let C : int>(__Thin<float, R, C> x) { return x; }
void asuint<let R : int, let C : int>(__Thin<double, R, C> x, out matrix<uint, R, C> low, out matrix<uint, R, C> high) {
  low = high = uint(0);
  EACH(asuint(AT(x), low[r][c], high[r][c]))
}

// A swizzle of N elements, given the row and column of each. The compiler adds those that the shader uses.
#define SWIZZLE(name, N, ...) \
  extension<T : __BuiltinFloatingPointType, let R : int, let C : int> THIN { \
    property vector<T, N> name { \
      get { int at[] = {__VA_ARGS__}; vector<T, N> v; EACH_OF(N, 1, v[r] = CELL(at[2 * r], at[2 * r + 1])) return v; } \
      set { int at[] = {__VA_ARGS__}; EACH_OF(N, 1, CELL(at[2 * r], at[2 * r + 1]) = newValue[r]) } \
    } \
  }
