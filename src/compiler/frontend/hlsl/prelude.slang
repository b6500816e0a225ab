// What HLSL has and Slang lacks, or lacks for SPIR-V. Every shader imports this, so its own names come first.

// Slang drops [WaveSize], and reflects an attribute of ours.
[__AttributeUsage(_AttributeTargets.Function)]
struct __WaveSizeAttribute { int least; int most; }

// A type of minimum precision takes 32 bits in a buffer, and may keep them all.
#define ROWS(name, T, R) \
  typealias name##R = vector<T, R>; \
  typealias name##R##x1 = matrix<T, R, 1>; typealias name##R##x2 = matrix<T, R, 2>; \
  typealias name##R##x3 = matrix<T, R, 3>; typealias name##R##x4 = matrix<T, R, 4>;
#define NUMBER(name, T) typealias name = T; ROWS(name, T, 1) ROWS(name, T, 2) ROWS(name, T, 3) ROWS(name, T, 4)
NUMBER(min16float, float) NUMBER(min10float, float)
NUMBER(min16int, int) NUMBER(min12int, int) NUMBER(min16uint, uint) NUMBER(dword, uint)

// A matrix is made of any vectors that fill it, a row after another.
#define PUT(v, N, C) [ForceUnroll] for (int i = 0; i < N; ++i) this[(at + i) / C][(at + i) % C] = v[i]; at += N;
#define FILLED(count) static_assert(count == R * C, "the vectors do not fill the matrix"); this = This(a[0]); int at = 0;
extension<T, let R : int, let C : int, let L : int> matrix<T, R, C, L> {
  [OverloadRank(-2)] __init<let M : int, let N : int>(vector<T, M> a, vector<T, N> b) {
    FILLED(M + N) PUT(a, M, C) PUT(b, N, C)
  }
  [OverloadRank(-2)] __init<let M : int, let N : int, let O : int>(vector<T, M> a, vector<T, N> b, vector<T, O> c) {
    FILLED(M + N + O) PUT(a, M, C) PUT(b, N, C) PUT(c, O, C)
  }
  [OverloadRank(-2)]
  __init<let M : int, let N : int, let O : int, let P : int>(vector<T, M> a, vector<T, N> b, vector<T, O> c, vector<T, P> d) {
    FILLED(M + N + O + P) PUT(a, M, C) PUT(b, N, C) PUT(c, O, C) PUT(d, P, C)
  }
}

// Matrices of one row or one column.
#define LINE(R, C, values, ...) \
  extension<T, let L : int> matrix<T, R, C, L> { \
    __init(vector<T, R * C> v) { this = This(v[0]); int at = 0; PUT(v, R * C, C) } \
    [OverloadRank(1)] __init(__VA_ARGS__) { this = This(vector<T, R * C> values); } \
  }
#define LINES(N, ...) LINE(N, 1, __VA_ARGS__) LINE(1, N, __VA_ARGS__)
LINES(2, (a, b), T a, T b)
LINES(3, (a, b, c), T a, T b, T c)
LINES(4, (a, b, c, d), T a, T b, T c, T d)

// Functions that Slang has for fewer shapes.
#define EACH(N, ...) [ForceUnroll] for (int i = 0; i < N; ++i) __VA_ARGS__;
#define ON_MATRICES(name, To, From) \
  matrix<To, R, C> name<let R : int, let C : int>(matrix<From, R, C> x, matrix<From, R, C> y) { \
    matrix<To, R, C> result = To(0); EACH(R, result[i] = name(x[i], y[i])) return result; \
  }
vector<double, N> asdouble<let N : int>(vector<uint, N> low, vector<uint, N> high) {
  vector<double, N> result = double(0);
  EACH(N, result[i] = asdouble(low[i], high[i]))
  return result;
}
void asuint<let N : int>(vector<double, N> x, out vector<uint, N> low, out vector<uint, N> high) {
  vector<uint64_t, N> bits = bit_cast<vector<uint64_t, N>>(x);
  low = vector<uint, N>(bits);
  high = vector<uint, N>(bits >> 32);
}
void asuint<let R : int, let C : int>(matrix<double, R, C> x, out matrix<uint, R, C> low, out matrix<uint, R, C> high) {
  low = high = uint(0);
  EACH(R, asuint(x[i], low[i], high[i]))
}
ON_MATRICES(asdouble, double, uint)
ON_MATRICES(and, bool, bool)
ON_MATRICES(or, bool, bool)

// Slang takes the `abs` of an unsigned number as that of a signed one.
#define UNSIGNED(T) \
  T abs(T x) { return x; } \
  vector<T, N> abs<let N : int>(vector<T, N> x) { return x; } \
  int sign(T x) { return int(x != 0); } \
  vector<int, N> sign<let N : int>(vector<T, N> x) { return vector<int, N>(x != 0); }
UNSIGNED(uint16_t) UNSIGNED(uint) UNSIGNED(uint64_t)

// Slang makes a floating-point instruction of these.
#define MAD(T) \
  T mad(T x, T y, T z) { return x * y + z; } \
  vector<T, N> mad<let N : int>(vector<T, N> x, vector<T, N> y, vector<T, N> z) { return x * y + z; }
MAD(int16_t) MAD(uint16_t) MAD(int) MAD(uint) MAD(int64_t) MAD(uint64_t)

// Slang would count the bits that widening a negative number adds.
uint countbits(int16_t x) { return countbits(uint16_t(x)); }
vector<uint, N> countbits<let N : int>(vector<int16_t, N> x) { return countbits(vector<uint16_t, N>(x)); }

// Slang gives one answer for all the elements, and HLSL one for each.
[OverloadRank(1)] vector<bool, N> WaveActiveAllEqual<T : __BuiltinType, let N : int>(vector<T, N> x) {
  vector<bool, N> result = false;
  EACH(N, result[i] = WaveActiveAllEqual(x[i]))
  return result;
}
[OverloadRank(1)] matrix<bool, R, C> WaveActiveAllEqual<T : __BuiltinType, let R : int, let C : int>(matrix<T, R, C> x) {
  matrix<bool, R, C> result = false;
  EACH(R * C, result[i / C][i % C] = WaveActiveAllEqual(x[i / C][i % C]))
  return result;
}

// Slang's own is wrong unless the matrix is square.
matrix<bool, C, R> transpose<let R : int, let C : int>(matrix<bool, R, C> x) {
  matrix<bool, C, R> result = false;
  EACH(R * C, result[i % C][i / C] = x[i / C][i % C])
  return result;
}

// Without the third argument, Slang compares these as signed.
extension RWByteAddressBuffer {
  [OverloadRank(1)] void InterlockedMin64(uint at, uint64_t x) { uint64_t earlier; InterlockedMin64(at, x, earlier); }
  [OverloadRank(1)] void InterlockedMax64(uint at, uint64_t x) { uint64_t earlier; InterlockedMax64(at, x, earlier); }
}

uint2 AddUint64(uint2 a, uint2 b) { return a + b + uint2(0, uint(a.x + b.x < a.x)); }
uint4 AddUint64(uint4 a, uint4 b) { return uint4(AddUint64(a.xy, b.xy), AddUint64(a.zw, b.zw)); }
