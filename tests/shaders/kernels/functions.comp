// GLSL.std.450 and the other arithmetic, on values that the compiler cannot know.
#version 460
layout(local_size_x = 1) in;
layout(push_constant) uniform Inputs {
  mat3 m;
  vec3 u, v;
  float x, y;
  int i;
  uint bits;
};
layout(binding = 0) buffer Reals { float reals[]; };
layout(binding = 1) buffer Words { uint words[]; };

uint next_real = 0, next_word = 0;
void put(float value) { reals[next_real++] = value; }
void put(vec3 value) { put(value.x), put(value.y), put(value.z); }
void put_word(uint value) { words[next_word++] = value; }

void main() {
  put(sin(x)), put(cos(x)), put(tan(x)), put(asin(x)), put(acos(x)), put(atan(x)), put(atan(x, y));
  put(sinh(x)), put(cosh(x)), put(tanh(x)), put(asinh(x)), put(acosh(-y)), put(atanh(x));
  put(exp(x)), put(log(x)), put(exp2(x)), put(log2(x)), put(pow(x, y)), put(pow(y, 3)), put(sqrt(x)), put(inversesqrt(x));
  put(roundEven(y)), put(trunc(y)), put(floor(y)), put(ceil(y)), put(fract(y)), put(abs(y)), put(sign(y)), put(mod(y, x));
  put(radians(y)), put(degrees(y)), put(min(x, y)), put(max(x, y)), put(clamp(y, -1, 1)), put(mix(1, y, x));
  put(step(x, y)), put(smoothstep(0, 1, x)), put(fma(x, y, x)), put(ldexp(y, i));
  float whole;
  int exponent;
  put(modf(y, whole)), put(whole), put(frexp(y, exponent)), put(exponent);

  put(length(u)), put(distance(u, v)), put(dot(u, v)), put(determinant(m));
  put(normalize(u)), put(cross(u, v)), put(faceforward(u, v, u)), put(reflect(u, v)), put(refract(u / 3, v, x));
  put(m * u), put(u * m), put((m * transpose(m))[1]), put(outerProduct(u, v)[1]), put(inverse(m)[2]), put(u[i + 4]);
  put(unpackUnorm4x8(bits).z), put(unpackSnorm2x16(bits).y), put(unpackHalf2x16(bits).y);

  put_word(abs(i)), put_word(sign(i)), put_word(clamp(i, -2, 2)), put_word(min(uint(i), bits)), put_word(i % 5), put_word(i / 2);
  put_word(findLSB(bits)), put_word(findMSB(bits)), put_word(findMSB(i)), put_word(findLSB(i + 3));
  put_word(bitCount(bits)), put_word(bitfieldReverse(bits)), put_word(bitfieldExtract(bits, 4, i + 11));
  put_word(bitfieldExtract(int(bits), 24, i + 11)), put_word(bitfieldExtract(bits, 0, i + 35)), put_word(bitfieldInsert(bits, 0xff, 8, i + 7));
  uint high, low;
  put_word(uaddCarry(bits, bits, high)), put_word(high), put_word(usubBorrow(1, bits, high)), put_word(high);
  umulExtended(bits, 0x100, high, low), put_word(high), put_word(low);
  put_word(packUnorm4x8(vec4(x, y, 1, 2))), put_word(packSnorm2x16(vec2(x, y))), put_word(packHalf2x16(vec2(x, y)));
  put_word(uint(isnan(sqrt(y))) + 2 * uint(isinf(x / (i + 3))) + 4 * uint(any(lessThan(u, v))) + 8 * uint(all(lessThan(v, u))));
}
